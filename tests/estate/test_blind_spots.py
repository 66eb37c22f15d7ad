import json

import pytest

import made
from made import cve, match

GATE = {"asset": "web", "vendor": "Acme", "product": "Gate", "version": "2.3"}


def kinds(result):
    return {(gap.asset, gap.kind) for gap in result.unchecked}


def test_each_partial_input_is_unchecked_and_trips_the_gate(graph, scans, loom):
    files = {
        ("old", "stale-scan"): scans.sbom("a.json", "old", "pkg:npm/pad@2.0.0", age=31),
        ("far", "uncredentialed"): scans.nmap("b.xml", "far", "10.0.0.1"),
        ("web", "no-version"): scans.table("c.csv", GATE | {"version": ""}),
        ("shop:1", "findings-only"): scans.grype("d.json", "shop:1", ("CVE-2099-0002", "pad")),
        ("bare", "empty"): scans.sbom("e.json", "bare"),
    }
    for gap, file in files.items():
        result = loom.assess(file, fail_on="unchecked")
        assert (kinds(result), result.failed) == ({gap}, ["unchecked: 1 gap"])
    assert loom.assess(files["old", "stale-scan"], fail_on="unchecked", max_age_days=31).failed == []


def test_only_an_inventory_with_software_makes_up_for_a_partial_one(graph, scans, loom):
    scans.nmap("a.xml", "web", "10.0.0.1")
    scans.sbom("b.json", "web")
    assert kinds(loom.assess(scans.folder)) == {("web", "uncredentialed")}
    scans.sbom("b.json", "web", "pkg:npm/pad@2.0.0", age=3)
    result = loom.assess(scans.folder)
    assert (kinds(result), result.assets[0].coverage) == (set(), "full")
    assert [scan.scanned for scan in result.assets[0].scans] == [made.days_ago(0)[:10], made.days_ago(3)[:10]]


@pytest.mark.parametrize("output", ["table", "json", "csv", "sarif"])
def test_one_stale_feed_shows_beside_fresh_ones(load, scans, cli, output):
    old = cve("CVE-2099-0001", match("a:acme:gate", before="2"), lastModified=made.days_ago(40))
    load(made.nvd(old), made.kev("CVE-2099-0001"))
    _, out, err = cli("assess", scans.table("a.csv", GATE), "--format", output)
    if output == "table":
        assert "missing: cve, epss; stale: nvd 40d" in out
    else:
        assert ("nvd is stale: its newest data is 40 days old" in err, "kev" in err) == (True, False)


@pytest.mark.parametrize("options", [[], ["--list", "plan"], *(["--format", f] for f in ("json", "csv", "sarif"))])
def test_a_missing_graph_is_never_all_clear(scans, cli, options):
    file = scans.table("a.csv", GATE, {"asset": "web", "purl": "pkg:npm/pad@1.0.0"})
    status, out, err = cli("assess", file, *options)
    assert (status, "not an all-clear" in out + err) == (0, True)
    assert cli("assess", file, *options, "--fail-on", "critical")[0] == 1
    if "json" in options:
        assert {gap["feed"] for gap in json.loads(out)["unchecked"]} == {"nvd", "cve", "osv", "kev", "epss", None}
    if "sarif" in options:
        assert [result["ruleId"] for result in json.loads(out)["runs"][0]["results"]] == ["not-checked"]


def test_exploitation_is_not_ruled_out_without_its_feed(scans, loom):
    file = scans.grype("a.json", "shop:1", ("CVE-2099-0002", "pad"))
    assert "kev is not loaded" in loom.assess(file, fail_on="exploited").failed[0]
    assert loom.assess(file, fail_on="high").failed == []


@pytest.mark.parametrize(
    ("row", "tripped"),
    [
        (GATE, "exploited critical high medium low affected possible"),
        ({"purl": "pkg:npm/trim@1.0.0"}, "critical high medium low affected possible"),
        ({"purl": "pkg:npm/pad@1.0.0"}, "medium low affected possible"),
        (GATE | {"version": "2,3"}, "exploited possible"),
        (GATE | {"version": "2.4"}, ""),
    ],
)
def test_each_condition_and_its_exit_status(feeds, scans, cli, row, tripped):
    feeds(exploited=["CVE-2099-0001"])
    file = scans.table("a.csv", row)
    conditions = ["exploited", "critical", "high", "medium", "low", "affected", "possible"]
    statuses = {condition: cli("assess", file, "--fail-on", condition)[0] for condition in conditions}
    assert statuses == {condition: int(condition in tripped.split()) for condition in conditions}
    assert cli("assess", file)[0] == 0


@pytest.mark.parametrize(
    "options",
    [
        ["--fail-on", "scary"],
        ["--fail-on", "new"],
        ["--list", "changes"],
        ["--list", "plan", "--format", "sarif"],
        ["--max-age", "-1"],
        ["--assets", "nowhere.csv"],
        ["--baseline", "nowhere.json"],
        ["--vex", "nowhere.json"],
    ],
)
def test_bad_input_exits_with_2(scans, cli, options):
    status, out, err = cli("assess", scans.table("a.csv", GATE), *options)
    assert (status, out, err.startswith("error:")) == (2, "", True)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("nessus/nessus_v_unknown.nessus", {"stale-scan", "uncredentialed"}),
        ("nmap/nmap_output_v7.12.xml", {"stale-scan", "uncredentialed", "no-version"}),
        ("grype/grype_nginx.json", {"findings-only"}),
        ("trivy/juice_shop-trivy-report.json", {"stale-scan", "findings-only"}),
    ],
)
def test_real_reports_show_their_blind_spots(mirror, data, file, expected):
    result = mirror.assess(data / "inventories" / file, fail_on="unchecked")
    assert expected <= {gap.kind for gap in result.unchecked}
    assert result.failed
