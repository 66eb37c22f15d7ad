import pytest

from made import cna, cpe, cve, days_ago, kev, match, nvd

FLAW = "CVE-2099-0001"
A, P = "affected", "possible"


def versions(product, *numbers, **more):
    return [{"product": product, "version": number} | more for number in numbers]


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({"since": "2.0", "before": "2.4"}, [None, A, A, None, None]),
        ({"after": "2.0", "through": "2.4"}, [None, None, A, A, None]),
        ({"before": "2.4"}, [A, A, A, None, None]),
        ({"since": "2.4"}, [None, None, None, A, A]),
    ],
)
def test_each_kind_of_bound(load, verdicts, bounds, expected):
    load(nvd(cve(FLAW, match("a:acme:gate", **bounds))))
    assert verdicts(FLAW, *versions("Acme Gate", "1.9", "2.0", "2.3.10", "2.4", "2.4.1")) == expected


def test_openssls_letters_follow_their_release(load, verdicts):
    load(nvd(cve(FLAW, match("a:openssl:openssl", since="1.0.2", before="1.0.2zd"))))
    assert verdicts(FLAW, *versions("OpenSSL", "1.0.2k", "1.0.2z", "1.0.2zd")) == [A, A, None]


def test_a_jdks_update_counts(load, verdicts):
    load(nvd(cve(FLAW, match("a:oracle:jdk:1.8.0:update201"))))
    assert verdicts(FLAW, *versions("Oracle JDK", "8u201", "1.8.0_201", "8u332", "8u191")) == [A, A, None, P]


def test_an_update_in_the_cpe_or_in_the_version_is_the_same(load, verdicts):
    load(nvd(cve(FLAW, match("a:acme:ssh:7.4:p1"))))
    rows = [{"cpe": cpe("a:acme:ssh:7.4:p1")}, *versions("Acme SSH", "7.4p1", "7.4p2", "7.4")]
    assert verdicts(FLAW, *rows) == [A, A, None, P]


def test_running_on(load, assess):
    load(nvd(cve(FLAW, match("a:acme:app", before="2"), on=[match("o:microsoft:windows:-", False)])))
    app = {"product": "Acme App", "version": "1"}
    result = assess(
        app | {"asset": "windows", "os": "Windows Server 2019"},
        app | {"asset": "linux", "os": "Ubuntu 22.04"},
        {"asset": "bare", "os": "Windows 10"},
        app | {"asset": "unsaid"},
    )
    assert {f.asset: f.verdict for f in result.findings} == {"windows": A, "unsaid": P}
    assert "only with microsoft:windows" in result.findings[-1].why_matched
    assert [step.asset for step in result.plan] == ["windows"]


def test_a_condition_may_be_met_by_another_row_and_must_match_its_version(load, assess):
    load(nvd(cve(FLAW, match("a:acme:app:1"), on=[match("a:acme:tls", False, since="3")])))
    rows = [
        {"asset": asset, "cpe": cpe(name)}
        for asset, library in (("new", "3.1"), ("old", "2.0"))
        for name in ("a:acme:app:1", f"a:acme:tls:{library}")
    ]
    assert [(f.asset, f.verdict) for f in assess(*rows).findings] == [("new", A)]


def test_firmware_implies_its_own_hardware(load, verdicts):
    load(nvd(cve(FLAW, match("o:acme:r7_firmware", before="2"), on=[match("h:acme:r7:-", False)])))
    assert verdicts(FLAW, {"cpe": cpe("o:acme:r7_firmware:1")}, *versions("Acme R7", "1", "2")) == [A, A, None]


def test_a_program_open_on_every_desktop_needs_no_system_named(load, verdicts):
    desktops = [match("o:microsoft:windows:-", False), match("o:apple:macos:-", False)]
    load(nvd(cve(FLAW, match("a:acme:reader", before="2"), on=desktops)))
    assert verdicts(FLAW, *versions("Acme Reader", "1")) == [A]


def test_the_cna_decides_where_nvd_has_no_products(load, assess):
    stated = cna("Acme", "Gate", {"version": "2.0", "lessThan": "2.4"})
    load(nvd(cve(FLAW, affected=[stated], vulnStatus="Deferred")))
    (finding,) = assess(*versions("Acme Gate", "2.3", "2.4")).findings
    assert (finding.version, finding.verdict, finding.fixed_in) == ("2.3", A, "2.4")
    assert "cna" in finding.sources
    assert "the CNA says" in finding.why_matched


def test_nvds_range_stands_over_the_cnas_and_the_cnas_over_no_range(load, verdicts):
    stated = [cna("Acme", "Gate", {"version": "0", "lessThan": "3"})]
    load(nvd(cve(FLAW, match("a:acme:gate", since="2", before="3"), affected=stated)))
    load(nvd(cve("CVE-2099-0002", match("a:acme:gate"), affected=stated)))
    rows = versions("Acme Gate", "1", "2", "3")
    assert verdicts(FLAW, *rows) == [None, A, None]
    assert verdicts("CVE-2099-0002", *rows) == [A, A, None]


def test_the_cna_does_not_revive_what_nvds_platform_rules_out(load, verdicts):
    stated = [cna("Acme", "App", {"version": "0", "lessThan": "2"})]
    load(nvd(cve(FLAW, match("a:acme:app"), on=[match("o:microsoft:windows:-", False)], affected=stated)))
    assert verdicts(FLAW, *versions("Acme App", "1", os="Debian 12"), *versions("Acme App", "1")) == [None, P]


def test_prose_that_cannot_be_read_is_possible(load, verdicts):
    load(nvd(cve(FLAW, affected=[cna("Acme", "Gate", {"version": "builds made for the spring fair"})])))
    assert verdicts(FLAW, *versions("Acme Gate", "2")) == [P]


def test_a_rejected_flaw_is_no_finding(load, verdicts):
    load(nvd(cve(FLAW, match("a:acme:gate:1"), lastModified=days_ago(5))))
    assert verdicts(FLAW, *versions("Acme Gate", "1")) == [A]
    load(nvd(cve(FLAW, match("a:acme:gate:1"), vulnStatus="Rejected")))
    assert verdicts(FLAW, *versions("Acme Gate", "1")) == [None]


def test_a_branchs_own_fix_stands_over_a_wider_range(load, verdicts):
    load(
        nvd(
            cve(
                FLAW,
                match("a:acme:cms", since="8.8.0", before="8.8.12"),
                match("a:acme:cms", since="8.0", before="8.9.10"),
            )
        )
    )
    assert verdicts(FLAW, *versions("Acme CMS", "8.7.1", "8.8.11", "8.8.12", "8.9.9")) == [A, A, None, A]


def test_a_flaw_that_came_back_is_not_taken_as_backported(load, verdicts):
    load(nvd(cve(FLAW, match("a:acme:cms", before="2.4.1"), match("a:acme:cms", since="2.4.3", before="2.6"))))
    assert verdicts(FLAW, *versions("Acme CMS", "2.4.2", "2.4.5")) == [None, A]


def test_editions_have_their_own_ranges(load, verdicts):
    ordinary, extended = match("a:acme:web", before="118"), match("a:acme:web:*:*:*:*:esr", before="115.3")
    load(nvd(cve(FLAW, ordinary, extended)))
    assert verdicts(FLAW, *versions("Acme Web", "115.3", "115.3esr", "115.2esr", "118")) == [A, None, A, None]


def test_all_versions_is_only_possible_for_one_from_years_later(load, verdicts):
    old = cve(FLAW, match("a:acme:gate"), published=days_ago(4000))
    load(nvd(old, cve("CVE-2099-0002", match("a:acme:gate", before="9"))))
    assert verdicts(FLAW, *versions("Acme Gate", "1", "9")) == [A, P]


def test_without_a_version_a_product_is_unchecked_and_says_what_is_at_stake(load, assess):
    load(nvd(cve(FLAW, match("a:acme:gate", before="2"))), kev(FLAW))
    result = assess({"vendor": "Acme", "product": "Gate", "version": ""})
    (gap,) = (u for u in result.unchecked if u.component)
    assert (result.findings, gap.kind) == ([], "no-version")
    assert "1 exploited" in gap.reason


def test_a_kev_entry_that_no_feed_has_versions_for_is_possible(load, verdicts):
    load(nvd(cve("CVE-2099-0002", match("a:acme:gate", before="2"))), kev(FLAW, product="Gate"))
    assert verdicts(FLAW, *versions("Acme Gate", "3")) == [P]
    load(nvd(cve(FLAW, match("a:acme:gate", before="3"))))
    assert verdicts(FLAW, *versions("Acme Gate", "3")) == [None]


def test_a_range_with_no_end_yields_to_a_later_branchs_fix_and_leaves_a_trace(load, assess):
    load(nvd(cve(FLAW, match("a:acme:gate", since="10.0"), match("a:acme:gate", since="10.2", before="10.2.5"))))
    result = assess(*versions("Acme Gate", "10.0.9", "10.2.4", "10.2.9"))
    assert {f.version for f in result.findings} == {"10.0.9", "10.2.4"}
    assert [cleared.version for cleared in result.cleared] == ["10.2.9"]


def test_a_score_without_a_vector_counts(load, assess):
    scored = {"cvssMetricV31": [{"cvssData": {"baseScore": 9.8}}]}
    load(nvd(cve(FLAW, match("a:acme:gate:1"), metrics=scored)))
    assert assess(*versions("Acme Gate", "1")).findings[0].severity == "critical"


def test_vcenters_own_numbers_mean_its_updates(load, verdicts):
    load(nvd(cve(FLAW, match("a:vmware:vcenter_server:7.0:update1"))))
    assert verdicts(FLAW, *versions("VMware vCenter Server", "7.0 U1", "7.0.1.00100", "7.0.2")) == [A, P, None]
