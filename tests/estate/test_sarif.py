import json

import pytest

pytestmark = pytest.mark.usefixtures("graph")


@pytest.fixture
def sarif(cli):
    return lambda *arguments: json.loads(cli("assess", *arguments, "--format", "sarif")[1])["runs"][0]


def test_rules_and_results_have_what_code_scanning_needs(scans, sarif, monkeypatch):
    monkeypatch.chdir(scans.folder)
    run = sarif(scans.sbom("my shop.json", "shop[{0}]", "pkg:npm/pad@1.0.0", "pkg:npm/trim@1.0.0"))
    rules = run["tool"]["driver"]["rules"]
    assert [rule["properties"]["security-severity"] for rule in rules] == ["9.8", "5.3"]
    assert all(rule[part]["text"] for rule in rules for part in ("shortDescription", "fullDescription", "help"))
    assert [(r["ruleId"], r["level"]) for r in run["results"]] == [
        ("CVE-2099-0003", "error"),
        ("CVE-2099-0002", "warning"),
    ]
    first = run["results"][0]
    assert first["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "my%20shop.json"}
    assert r"shop\[{{0}}\]" in first["message"]["text"]


def test_fingerprints_are_distinct_and_outlast_new_versions(scans, sarif):
    def fingerprints(tag, *versions):
        run = sarif(scans.image("a.json", f"shop:{tag}", *(f"pkg:npm/pad@{version}" for version in versions)))
        return {result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}

    before = fingerprints(1, "1.0.0", "1.1.0")
    assert (len(before), fingerprints(2, "1.2.0", "1.3.0")) == (2, before)


def test_decisions_gaps_and_a_cut_are_notifications(scans, sarif, loom, monkeypatch):
    monkeypatch.setattr("threatloom.export.sarif.MAX_RESULTS", 1)
    loom.decide("CVE-2099-0003", "not_affected", asset="shop", reason="never called")
    purls = "pkg:npm/pad@1.0.0", "pkg:npm/pad@1.1.0", "pkg:npm/trim@1.0.0"
    run = sarif(scans.sbom("a.json", "shop", *purls, age=99))
    notes = str(run["invocations"][0]["toolExecutionNotifications"])
    assert [result["ruleId"] for result in run["results"]] == ["CVE-2099-0002"]
    assert all(text in notes for text in ("99 days old", "never called", "most urgent of 2"))
