import csv
import io

import pytest

import made
from made import cve, match, osv


def tomcat(asset, version, **more):
    return {"asset": asset, "vendor": "Apache", "product": "Tomcat", "version": version} | more


def actions(listed):
    return sorted((action.owner or "", action.upgrade_to or "", action.assets) for action in listed)


@pytest.fixture
def tomcats(load):
    """On 9.0 the later flaw begins at 9.0.50, so hosts on that branch need different versions."""

    def branch(since, before):
        return match("a:apache:tomcat", since=since, before=before)

    load(
        made.nvd(
            cve("CVE-2099-0001", branch("8.5.0", "8.5.60"), branch("9.0.0", "9.0.40")),
            cve("CVE-2099-0002", branch("9.0.50", "9.0.100")),
        ),
        made.kev("CVE-2099-0001", "CVE-2099-0002"),
    )


def test_one_action_for_each_owner_and_branch(tomcats, assess):
    result = assess(
        tomcat("a", "9.0.30", owner="web"),
        {"asset": "b", "product": "Apache Tomcat", "version": "9.0.70", "owner": "web"},
        tomcat("c", "8.5.10", owner="web"),
        tomcat("d", "9.0.30", owner="data"),
    )
    assert actions(result.actions) == [
        ("data", "9.0.40", ["d"]),
        ("web", "8.5.60", ["c"]),
        ("web", "9.0.100", ["a", "b"]),
    ]
    shared = result.actions[0]
    assert (shared.versions, shared.exploited, shared.action) == (["9.0.30", "9.0.70"], 2, "upgrade to 9.0.100")
    assert {(step.asset, step.fixed_in) for step in result.plan} >= {("a", "9.0.40"), ("b", "9.0.100")}


def test_windows_hosts_at_many_builds_need_one_update_for_each_release(load, assess):
    def fixed(number, release, build):
        return cve(f"CVE-2099-{number}", match(f"o:microsoft:windows_server_{release}", before=build))

    load(made.nvd(*(fixed(n, 2019, f"10.0.17763.{n}") for n in (1000, 2000)), fixed(3000, 2022, "10.0.20348.900")))
    rows = [{"asset": f"w{n}", "os": f"Windows Server 2019 10.0.17763.{900 + n % 200}"} for n in range(1200)]
    result = assess(*rows, {"asset": "new", "os": "Windows Server 2022 10.0.20348.100"})
    assert [(action.component, action.upgrade_to, len(action.assets)) for action in result.actions] == [
        ("Windows Server 2019", "10.0.17763.2000", 1200),
        ("Windows Server 2022", "10.0.20348.900", 1),
    ]


def test_one_name_in_two_ecosystems_is_two_actions(load, assess):
    load(osv("GHSA-2222-2222-2222", "npm", "pad", ("0", "2.0.0")), osv("PYSEC-2099-1", "PyPI", "pad", ("0", "2.0.0")))
    result = assess({"asset": "a", "purl": "pkg:npm/pad@1.0.0"}, {"asset": "b", "purl": "pkg:pypi/pad@1.0.0"})
    assert sorted(action.component_id for action in result.actions) == ["pkg:npm/pad", "pkg:pypi/pad"]


def test_a_source_packages_binaries_are_one_action_in_each_release(load, assess):
    load(*(osv(f"DSA-{n}-1", f"Debian:{n}", "zip", ("0", f"3.0-1+deb{n}u1")) for n in (11, 12)))
    rows = [
        {"asset": f"d{n}", "purl": f"pkg:deb/debian/{name}@3.0-1?distro=debian-{n}", "source": "zip"}
        for n in (11, 12)
        for name in ("libzip3", "zip")
    ]
    assert sorted((a.component, a.upgrade_to, sorted(a.components)) for a in assess(*rows).actions) == [
        ("zip", "3.0-1+deb11u1", ["libzip3", "zip"]),
        ("zip", "3.0-1+deb12u1", ["libzip3", "zip"]),
    ]


def test_the_plan_stays_on_the_installed_branch(load, assess, cli, tmp_path):
    load(
        osv("GHSA-2222-2222-2222", "npm", "tar", ("0", "4.4.9")),
        osv("GHSA-3333-3333-3333", "npm", "tar", ("0", "6.2.1")),
    )
    (action,) = assess({"purl": "pkg:npm/tar@4.4.1"}).actions
    assert (action.upgrade_to, action.fixed_in, action.left_open) == ("4.4.9", "6.2.1", ["GHSA-3333-3333-3333"])
    assert "tar 4.4.1 → 4.4.9 or 6.2.1" in cli("assess", tmp_path / "inventory.csv")[1]

    # A host that is already past that branch's last fix is not sent back to it.
    result = assess({"asset": "a", "purl": "pkg:npm/tar@4.4.1"}, {"asset": "b", "purl": "pkg:npm/tar@4.9.0"})
    assert actions(result.actions) == [("", "4.4.9", ["a"]), ("", "6.2.1", ["b"])]


def test_flaws_without_a_fix_stand_apart_exploited_first(load, assess):
    load(
        osv("GHSA-2222-2222-2222", "npm", "pad", ("0", None), aliases=["CVE-2099-0002"]),
        osv("GHSA-3333-3333-3333", "npm", "trim", ("0", None), aliases=["CVE-2099-0003"]),
        made.kev("CVE-2099-0003"),
        made.epss({"CVE-2099-0002": 0.9, "CVE-2099-0003": 0.01}),
    )
    result = assess({"purl": "pkg:npm/pad@1.0.0"}, {"purl": "pkg:npm/trim@1.0.0"}, {"purl": "pkg:npm/trim@2.0.0"})
    assert (result.plan, [action.component for action in result.no_fix]) == ([], ["trim", "pad"])


def test_tickets_fit_a_spreadsheet_and_hold_no_formula(tomcats, scans, cli):
    rows = [tomcat(f"@{'host-' * 8}{n}", "9.0.30", owner="=SUM(A1)") for n in range(900)]
    (ticket,) = csv.DictReader(
        io.StringIO(cli("assess", scans.table("a.csv", *rows), "--list", "plan", "--format", "csv")[1])
    )
    assert (ticket["summary"], ticket["owner"]) == ("Tomcat on 900 assets: upgrade to 9.0.40", "'=SUM(A1)")
    assert ticket["kev_due"] == made.days_ago(-18)[:10]
    *listed, rest = ticket["assets"].split("; ")
    assert (len(ticket["assets"]) <= 32_767, listed[0][:2], rest) == (True, "'@", f"and {900 - len(listed)} more")


def test_leaving_a_branch_is_not_merged_with_patching_one(load, assess):
    def fixed(*spans):
        return [match("a:apache:tomcat", since=since, before=before) for since, before in spans]

    each_branch = fixed(("7.0.0", "7.0.90"), ("8.5.0", "8.5.60"), ("9.0.0", "9.0.40"))
    load(made.nvd(cve("CVE-2099-0001", *each_branch), cve("CVE-2099-0002", *fixed(("7.0.0", "9.0.50")))))
    result = assess(tomcat("a", "7.0.1"), tomcat("b", "8.5.1"), tomcat("c", "9.0.1"))
    assert actions(result.actions) == [
        ("", "7.0.90", ["a"]),
        ("", "8.5.60", ["b"]),
        ("", "9.0.50", ["a", "b"]),
        ("", "9.0.50", ["c"]),
    ]
    assert ["the installed branches have no fix" in a.action for a in result.actions if a.assets[1:]] == [True]
