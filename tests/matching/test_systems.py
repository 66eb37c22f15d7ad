import pytest

from made import cna, cpe, cve, days_ago, match, nvd

FLAW = "CVE-2099-0001"
A, P = "affected", "possible"
SERVER = "o:microsoft:windows_server_2019"


def microsoft(id, *matches, age=10, **more):
    return cve(id, *matches, sourceIdentifier="secure@microsoft.com", published=days_ago(age), **more)


@pytest.mark.parametrize(
    "row",
    [
        lambda build: {"os": f"Windows Server 2019 Standard 10.0.{build}"},
        lambda build: {"vendor": "Microsoft", "product": "Windows Server 2019", "version": build},
        lambda build: {"product": "Microsoft Windows Server", "version": f"10.0.{build}"},
        lambda build: {"os": f"Microsoft Windows [Version 10.0.{build}]"},
        lambda build: {"os": "Microsoft Windows NT Server 10.0", "build": f"10.0.{build}"},
        lambda build: {"os": "Windows Server 2019", "os version": "10.0.17763", "build": build[6:]},
        lambda build: {"cpe": cpe(f"{SERVER}:10.0.{build}")},
    ],
)
def test_the_cnas_build_decides_where_nvd_has_none(load, verdicts, row):
    stated = cna("Microsoft", "Windows Server 2019", {"version": "10.0.0", "lessThan": "10.0.17763.2029"})
    load(nvd(microsoft(FLAW, match(f"{SERVER}:-"), affected=[stated])))
    assert verdicts(FLAW, row("17763.999"), row("17763.2028"), row("17763.2029")) == [A, A, None]


def test_a_bound_speaks_only_of_its_own_release(load, verdicts):
    bounds = [match("o:microsoft:windows_10", before=fix) for fix in ("10.0.17763.2029", "10.0.19045.900")]
    load(nvd(microsoft(FLAW, *bounds)))
    rows = [{"os": f"Windows 10 10.0.{build}"} for build in ("17763.2029", "19045.899", "19044.899", "14393.5")]
    assert verdicts(FLAW, *rows) == [None, A, A, None]


def test_the_plan_is_one_cumulative_update(load, assess):
    load(nvd(*(microsoft(f"CVE-2099-{n}", match(SERVER, before=f"10.0.17763.{n}")) for n in (1000, 3000, 2000))))
    (step,) = assess({"asset": "dc", "os": "Windows Server 2019 10.0.17763.1500"}).plan
    assert (step.fixed_in, len(step.vulnerabilities)) == ("10.0.17763.3000", 2)
    assert "cumulative update" in step.action


def test_a_build_from_long_after_an_unbounded_flaw_has_its_fix(load, assess):
    dating = [microsoft(f"CVE-2099-010{n}", match(SERVER, before="10.0.17763.5000"), age=100) for n in range(3)]
    old, recent = (
        microsoft(FLAW, match(f"{SERVER}:-"), age=900),
        microsoft("CVE-2099-0002", match(f"{SERVER}:-"), age=90),
    )
    third_party = cve("CVE-2099-0003", match(f"{SERVER}:-"), published=days_ago(900))
    load(nvd(old, recent, third_party, *dating))
    result = assess({"asset": "dc", "os": "Windows Server 2019 10.0.17763.5000"})
    assert {f.vulnerability: f.verdict for f in result.findings} == {"CVE-2099-0002": P, "CVE-2099-0003": P}
    assert [cleared.vulnerability for cleared in result.cleared] == [FLAW]
    assert FLAW in {
        f.vulnerability for f in assess({"asset": "dc", "os": "Windows Server 2019 10.0.17763.4999"}).findings
    }


@pytest.mark.parametrize(
    ("system", "name", "other"),
    [
        ("Windows Server 2019", f"{SERVER}:-", "Windows Server 2022"),
        ("Windows Server 2012 R2", "o:microsoft:windows_server_2012:r2", "Windows Server 2012"),
        ("Windows 10 1809", "o:microsoft:windows_10:1809", "Windows 10 22H2"),
        ("Ubuntu 18.04.6 LTS", "o:canonical:ubuntu_linux:18.04:*:*:*:lts", "Ubuntu 22.04"),
        ("Debian GNU/Linux 10 (buster)", "o:debian:debian_linux:10.0", "Debian 12"),
        ("Red Hat Enterprise Linux 8.6", "o:redhat:enterprise_linux:8.0", "RHEL 9"),
    ],
)
def test_a_systems_name_alone_is_possible_on_one_line_and_out_of_the_plan(load, assess, system, name, other):
    load(nvd(cve(FLAW, match(name)), cve("CVE-2099-0002", match(name))))
    result = assess({"asset": "a", "os": system}, {"asset": "b", "os": system}, {"asset": "c", "os": other})
    assert {(f.asset, f.verdict) for f in result.findings} == {("a", P), ("b", P)}
    assert (result.plan, result.confirm) == ([], [])
    assert [(s.assets, len(s.vulnerabilities)) for s in result.systems] == [(["a", "b"], 2)]
    assert "patch-level" in {gap.kind for gap in result.unchecked if gap.asset == "a"}


def test_a_product_named_after_windows_is_not_windows(load, verdicts):
    load(nvd(cve(FLAW, match("a:microsoft:windows_admin_center", before="2"), match("o:microsoft:windows:-"))))
    assert verdicts(FLAW, {"vendor": "Microsoft", "product": "Windows Admin Center", "version": "1"}) == [A]
