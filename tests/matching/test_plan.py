import re

from hypothesis import given, settings
from hypothesis import strategies as st

from made import MEDIUM, cve, epss, kev, match, nvd, osv
from threatloom.assess.subject import Exposure
from threatloom.assess.upgrade import Planner
from threatloom.ontology.facts import Span
from threatloom.ontology.ranges import Ranges
from threatloom.ontology.versions import scheme_for

ONE, TWO, THREE, FOUR = (f"CVE-2099-000{n}" for n in range(1, 5))


def gate(version, **more):
    return {"product": "Acme Gate", "version": version} | more


def flaw(id, *spans, **more):
    return cve(id, *(match("a:acme:gate", since=since, before=before) for since, before in spans), **more)


def test_exploitation_comes_first_then_likelihood_and_severity(load, assess):
    span = ("1", "2")
    records = (
        flaw(ONE, span, vector=MEDIUM),
        flaw(TWO, span, vector=MEDIUM),
        flaw(THREE, span),
        flaw(FOUR, span, vector=MEDIUM),
    )
    load(nvd(*records), kev(ONE), epss({ONE: 0.001, TWO: 0.9, THREE: 0.01, FOUR: 0.01}))
    findings = assess(gate("1")).findings
    assert [f.vulnerability for f in findings] == [ONE, TWO, THREE, FOUR]
    assert findings[0].why_ranked.startswith("exploited (CISA KEV")
    assert re.fullmatch(r"EPSS 90%, forecast [\d.]+%, CVSS 5.3 medium", findings[1].why_ranked)


def test_the_more_valuable_asset_comes_first(load, assess):
    load(nvd(flaw(ONE, ("1", "2"))))
    result = assess(gate("1", asset="a", value="low"), gate("1", asset="b", value="critical"), gate("1", asset="c"))
    assert [f.asset for f in result.findings] == [s.asset for s in result.plan] == ["b", "c", "a"]


def test_a_missing_score_is_not_zero(load, assess):
    load(nvd(flaw(ONE, ("1", "2"), vector=None), flaw(TWO, ("1", "2"))), epss({TWO: 0.0001}))
    first, _ = assess(gate("1")).findings
    assert (first.vulnerability, first.epss, first.cvss) == (ONE, None, None)
    assert re.fullmatch(r"not scored by EPSS, forecast [\d.]+%, severity not scored", first.why_ranked)


def test_one_fix_may_land_in_another_flaws_later_range(load, assess):
    load(nvd(flaw(ONE, ("1.0", "1.5"), ("2.0", "2.3")), flaw(TWO, ("1.0", "2.1"))))
    result = assess(gate("1.2"))
    assert [step.fixed_in for step in result.plan] == ["2.3"]
    assert {f.vulnerability: f.fixed_in for f in result.findings} == {ONE: "1.5", TWO: "2.1"}


def test_a_product_stays_on_a_branch_that_gets_most_fixes(load, assess):
    branches = ("7.2.0", "7.2.5"), ("7.4.0", "7.4.2")
    load(nvd(flaw(ONE, *branches), flaw(TWO, ("7.2.0", "7.2.7")), flaw(THREE, ("7.0.0", "7.4.1"))))
    steps = {step.fixed_in: set(step.vulnerabilities) for step in assess(gate("7.2.4")).plan}
    assert steps == {"7.2.7": {ONE, TWO}, "7.4.2": {THREE}}


def test_a_package_gets_the_version_that_clears_all_and_its_branchs_best(load, assess):
    load(osv("ADV-1", "npm", "tar", ("0", "4.4.18"), ("5.0.0", "5.0.10")), osv("ADV-2", "npm", "tar", ("0", "6.2.1")))
    (step,) = assess({"purl": "pkg:npm/tar@4.4.13"}).plan
    assert (step.fixed_in, step.on_branch, step.on_branch_clears) == ("6.2.1", "4.4.18", 1)


def test_a_last_affected_version_is_cleared_by_the_next_known_release(load, assess):
    ended = cve(ONE, match("a:acme:gate", through="7.2.4"))
    load(nvd(ended))
    result = assess(gate("7.2.1"))
    assert (result.plan, result.no_fix[0].vulnerabilities) == ([], [ONE])
    assert "after 7.2.4" in result.findings[0].how_to_fix
    load(nvd(flaw(TWO, ("7.2.6", "7.2.8"))))
    (finding,) = assess(gate("7.2.1")).findings
    assert finding.fixed_in == "7.2.6"
    assert "first known release" in finding.how_to_fix


def test_a_flaw_without_a_fix_does_not_hold_up_the_others(load, assess):
    load(osv("ADV-1", "npm", "gate", ("0", "2.0.0")), osv("ADV-2", "npm", "gate", ("0", None)))
    result = assess({"purl": "pkg:npm/gate@1.0.0"})
    assert [(step.fixed_in, step.vulnerabilities) for step in result.plan] == [("2.0.0", ("ADV-1",))]
    assert result.no_fix[0].vulnerabilities == ["ADV-2"]


ends = st.lists(st.integers(6, 40), min_size=1, max_size=5, unique=True).filter(lambda each: len(each) % 2).map(sorted)


@settings(derandomize=True, max_examples=200)
@given(st.lists(ends, min_size=1, max_size=5))
def test_the_upgrade_is_the_lowest_version_clear_of_all(flaws):
    scheme = scheme_for("pkg:npm/x")
    spans = [list(zip([0, *each[1::2]], each[::2], strict=True)) for each in flaws]
    matches = []
    for each in spans:
        ranges = Ranges(scheme, [Span(since=f"{start}.0.0", before=f"{end}.0.0") for start, end in each])
        matches.append(Exposure([ranges], ranges.fixes))
    lowest = next(v for v in range(5, 42) if not any(start <= v < end for each in spans for start, end in each))
    assert (
        Planner(scheme, scheme.parse("5.0.0"), list, lambda _: ()).plan(matches).whole.version.text == f"{lowest}.0.0"
    )


def test_a_branch_that_ended_with_the_next_is_not_stayed_on(load, assess):
    load(nvd(*(flaw(id, ("1", fix)) for id, fix in ((ONE, "120.0.9"), (TWO, "121.0.5"), (THREE, "122.0.1")))))
    assert [(step.fixed_in, step.on_branch) for step in assess(gate("120.0.1")).plan] == [("122.0.1", None)]


def test_an_upgrade_does_not_land_on_an_exploited_flaw(load, assess):
    load(nvd(flaw(ONE, ("1", "2.13")), flaw(TWO, ("2.0", "2.15"))), kev(TWO))
    (step,) = assess(gate("1.2")).plan
    assert (step.fixed_in, step.vulnerabilities, step.brings) == ("2.15", (ONE,), ())


def test_an_exploited_flaw_that_cannot_be_passed_is_named(load, assess):
    load(nvd(flaw(ONE, ("1", "2.13")), cve(TWO, match("a:acme:gate", since="2.0"))), kev(TWO))
    assert [(step.fixed_in, step.brings) for step in assess(gate("1.2")).plan] == [("2.13", (TWO,))]
