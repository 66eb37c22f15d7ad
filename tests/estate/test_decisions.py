import json
import sqlite3
from contextlib import closing

import pytest

import made
from threatloom.errors import InputError

PAD, TRIM = "pkg:npm/pad@1.0.0", "pkg:npm/trim@1.0.0"
FLAW = "CVE-2099-0002"


def spare(loom, asset, flaw=FLAW, **more):
    return loom.decide(flaw, "not_affected", asset=asset, reason="never called", author="ada", **more)


def held(result):
    return sorted(decided.finding.asset for decided in result.decided)


def statement(product, *parts, status="not_affected", **more):
    products = [{"@id": product} | ({"subcomponents": [{"@id": part} for part in parts]} if parts else {})]
    return {
        "vulnerability": {"name": FLAW},
        "products": products,
        "status": status,
        "impact_statement": "unused",
    } | more


@pytest.fixture
def vex(tmp_path):
    def write(*statements, age=5):
        head = {"@context": "https://openvex.dev/ns/v0.2.0", "author": "Acme", "timestamp": made.days_ago(age) + "Z"}
        return made.write(tmp_path / f"vex{age}.json", head | {"statements": statements})

    return write


def test_a_decision_outlasts_reloads_new_versions_and_rebuilds(feeds, scans, loom, cli):
    feeds()
    spare(loom, "shop", component="pkg:npm/pad")
    feeds()
    for file in loom.db.parent.glob("graph.db*"):
        if ".user" not in file.name:
            file.unlink()
    feeds()
    scans.sbom("a.json", "shop", "pkg:npm/pad@1.5.0")
    scans.sbom("b.json", "blog", PAD)
    result = loom.assess(scans.folder)
    assert (held(result), [step.asset for step in result.plan], result.warnings) == (["shop"], ["blog"], [])
    assert "1 held back" in cli("assess", scans.folder)[1]
    assert "ada: never called" in cli("assess", scans.folder, "--list", "decided")[1]
    assert "ada: never called" in cli("decisions")[1]


def test_deciding_does_not_wait_for_a_sync(graph, loom):
    with closing(sqlite3.connect(loom.db)) as sync:
        sync.execute("BEGIN EXCLUSIVE")
        assert spare(loom, "shop").id == 1


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ("*", ["db", "lab-1", "shop:1", "shop:2", "web.example.com"]),
        ("LAB-*", ["lab-1"]),
        ("lab-?", []),
        ("web", ["web.example.com"]),
        ("web.other.example", []),
        ("db.example.com", ["db"]),
        ("10.0.0.7", ["db"]),
        ("shop", ["shop:1", "shop:2"]),
        ("docker.io/library/shop:2", ["shop:2"]),
    ],
)
def test_asset_scopes(graph, scans, loom, scope, expected):
    hosts = {"lab-1": "", "web.example.com": "", "db": "10.0.0.7"}
    scans.table("a.csv", *({"asset": name, "address": address, "purl": PAD} for name, address in hosts.items()))
    scans.image("b.json", "shop:1", PAD)
    scans.image("c.json", "shop:2", PAD)
    spare(loom, scope)
    assert held(loom.assess(scans.folder)) == expected


@pytest.mark.parametrize(
    ("component", "holds"),
    [("", 1), ("Pad", 1), (PAD, 1), ("pkg:npm/pad@1.0.1", 0), ("pkg:pypi/pad", 0), ("trim", 0)],
)
def test_component_scopes(graph, scans, loom, component, holds):
    spare(loom, "shop", component=component)
    assert len(loom.assess(scans.sbom("a.json", "shop", PAD)).decided) == holds


def test_a_decision_that_matches_nothing_is_warned_of(graph, scans, loom):
    spare(loom, "shpo")
    spare(loom, "shop", "CVE-2099-0003")
    assert loom.assess(scans.sbom("a.json", "shop", PAD)).warnings == [
        f"no asset here matches 1 decision: #1 {FLAW} on shpo",
        "no finding here matches 1 decision: #2 CVE-2099-0003 on shop",
    ]


def test_an_accepted_risk_expires(graph, scans, loom, monkeypatch):
    file = scans.sbom("a.json", "shop", PAD)
    loom.decide(FLAW, "accepted", asset="shop", reason="going soon", expires="2d")
    for days, reopened in ((2, []), (3, [True])):
        monkeypatch.setattr("threatloom.assess.decisions.now", lambda days=days: made.days_ago(-days))
        assert ["expired" in finding.reopened for finding in loom.assess(file).findings] == reopened


@pytest.mark.parametrize("flaw", [FLAW, "GHSA-2222-2222-2222"])
def test_an_accepted_risk_reopens_on_new_exploitation(feeds, scans, loom, flaw):
    file = scans.sbom("a.json", "shop", PAD)
    feeds(released=made.days_ago(2))
    for age, ransomware, news in ((1, (), "is exploited"), (0, [FLAW], "ransomware")):
        loom.decide(flaw, "accepted", asset="shop", reason="going soon", expires="90d")
        assert held(loom.assess(file)) == ["shop"]
        feeds([FLAW], released=made.days_ago(age), ransomware=ransomware)
        assert news in loom.assess(file).findings[0].reopened
    assert loom.export_vex()["statements"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["CVE-2099-0020", "not-affected"], "no loaded feed has CVE-2099-0020"),
        (["CEV-2099-0002", "not-affected"], "no loaded feed has"),
        (["CVE-2099-2", "not-affected", "--force"], "not the id"),
        ([FLAW, "accepted"], "needs an expiry"),
        ([FLAW, "accepted", "--expires", "2001-01-01"], "already passed"),
        ([FLAW, "accepted", "--expires", "soon"], "not an expiry"),
        ([FLAW, "not-affected", "--justification", "because"], "justification"),
        ([FLAW, "not-affected", "--component", "pkg:pad"], "malformed"),
    ],
)
def test_slips_are_refused(graph, cli, loom, arguments, message):
    status, _, err = cli("decide", *arguments, "--asset", "shop", "--reason", "why not")
    assert (status, message in err, loom.decisions()) == (2, True, [])


def test_a_flaw_that_only_a_scanner_knows_can_be_decided(graph, scans, loom):
    scans.nessus("a.nessus", "web", gate="2.4", plugins=[7])
    scans.grype("b.json", "shop:1", ("CVE-2099-7777", "left"))
    spare(loom, "web", "nessus-7")
    spare(loom, "shop", "CVE-2099-7777", force=True)
    assert held(loom.assess(scans.folder)) == ["shop:1", "web"]


def test_replacing_and_withdrawing_keep_the_history(graph, loom, vex):
    loom.import_vex(vex(statement("shop"), age=-1))
    second = spare(loom, "shop")
    assert loom.decisions() == [second]
    loom.withdraw(second.id)
    assert (loom.decisions(), len(loom.decisions(withdrawn=True))) == ([], 2)
    with pytest.raises(InputError, match="no standing decision"):
        loom.withdraw(second.id)


@pytest.mark.parametrize(
    ("product", "parts", "expected"),
    [
        ("pkg:oci/shop", [PAD], ["ghcr.io/acme/shop:1", "shop:2"]),
        ("pkg:oci/shop?repository_url=ghcr.io%2Facme%2Fshop", [], ["ghcr.io/acme/shop:1"]),
        ("pkg:oci/shop?repository_url=ghcr.io/acme", [PAD], ["ghcr.io/acme/shop:1"]),
        ("pkg:oci/shop?repository_url=index.docker.io/library/shop&tag=2", [], ["shop:2"]),
        ("pkg:oci/shop?tag=3", [], []),
        ("pkg:oci/shop@sha256%3Aabc123", ["pkg:npm/pad"], ["shop:2"]),
        ("pkg:oci/shop@sha256%3Afff", [], []),
        ("pkg:oci/shop", [TRIM], []),
        ("pkg:docker/library/shop@2", [], ["shop:2"]),
        ("ghcr.io/acme/shop:1", [PAD], ["ghcr.io/acme/shop:1"]),
        ("pkg:npm/blog@3.0.0", [PAD], ["blog"]),
        ("pkg:npm/blog", [], ["blog"]),
        ("pkg:npm/blog@4.0.0", [PAD], []),
        ("pkg:pypi/blog", [PAD], []),
        ("pkg:generic/wiki", [PAD], ["wiki"]),
        (PAD, [], ["blog", "ghcr.io/acme/shop:1", "shop:2", "wiki"]),
    ],
)
def test_a_statement_applies_to_its_product_and_no_other(graph, scans, loom, vex, product, parts, expected):
    scans.image("a.json", "ghcr.io/acme/shop:1", PAD)
    scans.grype("b.json", "shop:2", (FLAW, "pad"))
    scans.sbom("c.json", "blog", PAD, purl="pkg:npm/blog@3.0.0")
    scans.sbom("d.json", "wiki", PAD)
    result = loom.assess(scans.folder, vex=vex(statement(product, *parts)))
    assert (held(result), bool(result.warnings), loom.decisions()) == (expected, not expected, [])


def test_a_statement_about_one_version_does_not_hide_anothers_findings(graph, scans, loom, vex):
    scans.sbom("a.json", "blog", PAD, purl="pkg:npm/blog@3.0.0")
    scans.sbom("b.json", "blog", PAD, purl="pkg:npm/blog@4.0.0")
    assert held(loom.assess(scans.folder, vex=vex(statement("pkg:npm/blog@3.0.0", PAD)))) == []


def test_a_later_statement_takes_an_earlier_one_back(graph, scans, loom, vex):
    file = scans.sbom("a.json", "shop", PAD)
    early, late = vex(statement(PAD), age=9), vex(statement(PAD, status="affected"), age=2)
    assert held(loom.assess(file, vex=[late, early])) == []
    assert (len(loom.import_vex(early)), loom.import_vex(early), held(loom.assess(file))) == (1, [], ["shop"])
    assert held(loom.assess(file, vex=late)) == []
    assert (bool(loom.import_vex(late)[0].withdrawn), loom.decisions()) == (True, [])


def test_openvex_round_trip(graph, loom, cli, tmp_path):
    spare(loom, "lab * (é)", component="Acme Gate", justification="component_not_present", expires="30d")
    spare(loom, "*", component=PAD)
    spare(loom, "pkg:oci/shop?tag=1", component=made.cpe("a:acme:gate\\+"))
    loom.decide("CVE-2099-0003", "accepted", asset="*", reason="later", expires="9d")
    text = cli("decisions", "--format", "openvex")[1]
    document = json.loads(text)
    assert document.keys() >= {"@context", "@id", "author", "timestamp", "version"}
    assert document["statements"][0]["products"][0]["@id"] == "urn:threatloom:asset:lab%20*%20%28%C3%A9%29"

    other = type(loom)(tmp_path / "other.db")
    other.import_vex(made.write(tmp_path / "out.json", text))
    assert other.decisions() == loom.decisions()[:3]
    assert loom.import_vex(tmp_path / "out.json") == []


@pytest.mark.parametrize(
    "change", [{"status": "fine"}, {"impact_statement": ""}, {"timestamp": "May"}, {"products": [{"@id": "pkg:x"}]}]
)
def test_a_broken_statement_is_named_and_changes_nothing(loom, vex, change):
    with pytest.raises(InputError, match=r"vex5\.json: statement 2"):
        loom.import_vex(vex(statement("shop"), statement("blog") | change))
    assert loom.decisions() == []
