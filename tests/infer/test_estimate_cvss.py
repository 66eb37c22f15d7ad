import random
import re

import pytest

from made import CRITICAL, cpe, cve, days_ago, kev, match, nvd, osv
from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH
from threatloom.infer.knn import recent
from threatloom.infer.knn.bitsets import bitset, members, tiers
from threatloom.infer.knn.estimator import CvssEstimator, vote
from threatloom.infer.knn.neighbours import Neighbour, Neighbourhood
from threatloom.infer.knn.profiles import Profile, read_profiles
from threatloom.infer.knn.terms import read_terms
from threatloom.infer.stated import keys_of, read_stated

NEW = "CVE-2030-9000"
SCRIPTING = "CVSS:3.1/AV:N/AC:L/PR:L/UI:R/S:C/C:L/I:L/A:N"
XSS = "Stored cross-site scripting in the comment form."
OVERFLOW = "A buffer overflow in the packet parser lets remote peers execute code."


def flaws(first, count, **fields):
    return [cve(f"CVE-2030-{number}", **fields) for number in range(first, first + count)]


def ids(records):
    return {record["id"] for record in records}


def neighbours(found):
    return set(re.findall(r"CVE-[0-9-]+", found.reasons[0]))


@pytest.fixture
def estimate(loom):
    def estimate(*wanted):
        with reading(loom.db, GRAPH) as db:
            estimator, known = CvssEstimator(db), read_stated(db, keys_of(db, wanted)).values()
            return {flaw.id: found for flaw in known if (found := estimator.estimate(flaw))}

    return estimate


def test_flaws_described_alike_lend_their_vector(load, estimate):
    alike = flaws(1000, 4, text=XSS, vector=SCRIPTING)
    load(nvd(*alike, *flaws(2000, 9, text=OVERFLOW), cve(NEW, text="Stored XSS in a comment.", vector=None)))
    found = estimate(NEW)[NEW]
    assert (found.vector, found.score, found.severity) == (SCRIPTING, 5.4, "medium")
    assert (found.basis, neighbours(found)) == ("inferred", ids(alike))
    assert 0.5 < found.confidence < 1


def test_a_weakness_and_a_product_are_enough(load, estimate):
    def linked(number, product, **fields):
        return cve(f"CVE-2030-{number}", match(f"a:acme:{product}"), cwes=["CWE-20"], **fields)

    gates = [linked(1000 + n, "gate", vector=SCRIPTING) for n in range(3)]
    load(nvd(*gates, *(linked(2000 + n, "relay") for n in range(5)), linked(9000, "gate", text="", vector=None)))
    assert neighbours(estimate(NEW)[NEW]) == ids(gates)


def test_only_others_that_stand_and_have_a_v3_vector_vote(load, estimate):
    sound = flaws(1000, 3, text=XSS, vector=SCRIPTING.replace("3.1", "3.0") + "/E:P")
    old = {"cvssMetricV2": [{"cvssData": {"vectorString": "AV:N/AC:L/Au:N/C:P/I:P/A:P"}}]}
    broken = {"cvssMetricV31": [{"cvssData": {"vectorString": "CVSS:3.1/AV:N", "baseScore": 9.8}}]}
    rejection = {"cveId": "CVE-2030-4000", "state": "REJECTED", "dateUpdated": days_ago(0)}
    load(
        nvd(*sound, *flaws(2000, 2, text=XSS, metrics=old), *flaws(3000, 2, text=XSS, metrics=broken)),
        nvd(cve("CVE-2030-4000", text=XSS), cve(NEW, text=XSS, vector=CRITICAL)),
        {"dataType": "CVE_RECORD", "cveMetadata": rejection},
    )
    found = estimate(NEW, "CVE-2030-4000")
    assert list(found) == [NEW]
    assert (found[NEW].vector, neighbours(found[NEW])) == (SCRIPTING, ids(sound))


def test_an_advisory_and_its_cve_do_not_vote_for_each_other(load, estimate):
    others, advisory = flaws(1000, 3, text=XSS, vector=SCRIPTING), "GHSA-2222-3333-4444"
    stated = {"aliases": [NEW], "published": days_ago(5) + "Z", "severity": [{"type": "CVSS_V3", "score": CRITICAL}]}
    load(nvd(*others, cve(NEW, text=XSS)), osv(advisory, "npm", "form", ("0", None), details=XSS, **stated))
    found = estimate(NEW, advisory)
    assert neighbours(found[NEW]) == neighbours(found[advisory]) == ids(others)


def test_a_flood_of_unscored_flaws_does_not_hide_the_scored(load, estimate):
    scored = flaws(1000, 3, text=XSS, vector=SCRIPTING, published=days_ago(300))
    flood = [cve(f"CVE-2030-{9000 + n}", text=XSS, vector=None, published=days_ago(n)) for n in range(100)]
    load(nvd(*scored, *flood))
    assert neighbours(estimate(NEW)[NEW]) == ids(scored)


@pytest.mark.parametrize(
    "text",
    ["", "Unspecified vulnerability.", "Overflow.", "远程攻击者可以执行代码", '" OR * NEAR( AND', "lorem " * 50_000],
    ids=range(6),
)
def test_too_little_to_go_on(load, estimate, text):
    load(nvd(*flaws(1000, 5, text=OVERFLOW, cwes=["CWE-787"]), cve(NEW, text=text, vector=None)))
    assert estimate(NEW, "CWE-787", "CVE-1999-0001") == {}


def test_an_empty_graph_or_too_few_neighbours(load, estimate):
    assert estimate(NEW) == estimate() == {}
    load(nvd(*flaws(1000, 2, text=XSS), cve(NEW, text=XSS, vector=None)))
    assert estimate(NEW) == {}


def test_neither_company_nor_the_order_of_loading_changes_an_estimate(load, estimate, loom):
    chance = random.Random(0)
    records = [
        cve(
            f"CVE-2030-{1000 + n}",
            text=" ".join(chance.sample(f"{XSS} {OVERFLOW}".split(), 8)) if n % 2 else XSS,
            vector=chance.choice([CRITICAL, SCRIPTING, None]),
            published=days_ago(chance.randrange(2)),
        )
        for n in range(240)
    ]
    load(nvd(*records))
    together = estimate(*ids(records))
    assert len(together) > 200
    assert all(estimate(flaw) == {flaw: together[flaw]} for flaw in sorted(together)[::10])
    loom.db.unlink()
    load(*(nvd(*reversed(records[start::3])) for start in range(3)))
    assert estimate(*ids(records)) == together


def test_neighbours_come_from_the_newest_whole_days_before_the_limit(load, loom, monkeypatch):
    monkeypatch.setattr(recent, "RECORDS", 2)
    days = {age: flaws(age * 1000, 3, text=XSS, published=days_ago(age)) for age in (1, 2, 3)}
    load(nvd(*days[1], *days[2], *days[3]))
    with reading(loom.db, GRAPH) as db:
        (flaw,) = read_profiles(db, db.execute("SELECT id FROM node WHERE key = 'CVE-2030-1000'").fetchone()).values()
        near = Neighbourhood(db, before=flaw.published).nearest(flaw)
    assert {each.flaw.id for each in near} == ids(days[2])


def voters(*metrics):
    return [Neighbour(0.6, Profile(n, str(n), metrics=each)) for n, each in enumerate(metrics)]


def test_each_metric_is_voted_apart():
    assert vote(voters("NLNNUHHL", "NLNNUHLH", "NLNNULHH")).vector == CRITICAL


def test_a_split_over_the_impact_does_not_score_zero():
    assert vote(voters("NLNNUHNN", "NLNNUNHN", "NLNNUNNH")).score == 7.5


def test_disagreement_lowers_confidence():
    split = voters("NLNNUHHH", "NLNNUHNN", "NLNNULNN")
    assert vote(split).confidence < 0.5 < vote(voters(*["NLNNUHHH"] * 3)).confidence


def test_a_score_quoted_in_the_description_is_not_a_feature():
    assert read_terms(f"{XSS} CVSS 3.1 Base Score 9.8 (Confidentiality impacts). ({CRITICAL})") == read_terms(XSS)


def test_tiers_agree_with_adding_up():
    chance = random.Random(0)
    sets = [(set(chance.sample(range(200), 30)), chance.randint(1, 9)) for _ in range(12)]
    totals = {n: sum(weight for held, weight in sets if n in held) for n in range(0, 200, 2)}
    expected = [{n for n in totals if totals[n] == total} for total in sorted(set(totals.values()) - {0}, reverse=True)]
    found = tiers([(bitset(held, 200), weight) for held, weight in sets], bitset(totals, 200))
    assert [set(members(tier)) for tier in found] == expected


def test_users_see_the_estimate_as_inferred_and_only_without_a_score(load, loom, assess):
    unscored = cve(NEW, match("a:acme:gate", before="2"), text=XSS, vector=None)
    load(nvd(*flaws(1000, 4, text=XSS, vector=SCRIPTING), unscored), kev(NEW))
    page = loom.show(NEW)
    assert (page.scores, page.estimate.score, loom.show("CVE-2030-1000").estimate) == ([], 5.4, None)
    assert loom.infer(NEW, method="knn")[0].cvss.reasons[0].startswith("similar to CVE-2030-100")
    (finding,) = assess({"cpe": cpe("a:acme:gate:1")}).findings
    assert finding.cvss is None
    assert "inferred 5.4 medium" in finding.why_ranked
