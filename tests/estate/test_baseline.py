import csv
import io
import json

import pytest

import made
from made import cve, match
from threatloom import Threatloom
from threatloom.errors import InputError

PAD, TRIM, MENDED = "pkg:npm/pad@1.0.0", "pkg:npm/trim@1.0.0", "pkg:npm/pad@2.0.0"


def counts(result):
    changes = result.changes
    return changes.new, changes.still_open, len(changes.fixed), len(changes.not_rescanned)


def rows(**purls):
    return [{"asset": asset, "purl": purl} for asset, purl in purls.items()]


def test_three_months(feeds, scans, saved, loom, cli):
    feeds(["CVE-2099-0002"])
    first = saved(scans.table("1.csv", *rows(mended=PAD, open=PAD, away=PAD)), age=60)
    second = saved(scans.table("2.csv", *rows(mended=MENDED, open="pkg:npm/pad@1.1.0", new=PAD)), "--baseline", first)
    written = json.loads(second.read_text())["changes"]
    assert (written["new"], written["still_open"]) == (1, 1)
    assert [(gone["asset"], gone["reason"]) for gone in written["fixed"]] == [("mended", "now at 2.0.0")]
    assert [gone["asset"] for gone in written["not_rescanned"]] == ["away"]

    third = scans.table("3.csv", *rows(mended=PAD, open=MENDED, away=PAD))
    listed = csv.DictReader(
        io.StringIO(cli("assess", third, "--baseline", second, "--list", "changes", "--format", "csv")[1])
    )
    due = made.days_ago(-18)[:10]
    assert [(row["change"], row["asset"], row["age_days"], row["kev_due"]) for row in listed] == [
        ("new", "mended", "0", due),
        ("still open", "away", "60", due),
        ("fixed", "open", "60", due),
        ("not rescanned", "new", "0", due),
    ]
    assert loom.assess(third, baseline=second, fail_on="new").failed == ["new: 1 finding"]
    assert loom.assess(third, baseline=saved(third), fail_on="new").failed == []


UNSEEN = {
    "no version": (lambda s: s.nessus("a", "web"), lambda s: s.table("a", {"asset": "web", "cpe": "cpe:/a:acme:gate"})),
    "from outside": (lambda s: s.nessus("a", "web"), lambda s: s.nessus("a", "web", gate="", credentialed=False)),
    "older scan": (lambda s: s.nessus("a", "web"), lambda s: s.nessus("a", "web", gate="2.4", age=9)),
    "empty": (lambda s: s.sbom("a", "web", PAD), lambda s: s.sbom("a", "web")),
    "unreadable": (lambda s: s.table("a", *rows(web=PAD)), lambda s: s.table("a", *rows(web="pkg:pad"))),
    "another tool": (
        lambda s: s.nessus("a", "web", gate="", plugins=[7]),
        lambda s: s.nmap("a", "web", "10.0.0.1", gate="2.4"),
    ),
    "one of two tables": (
        lambda s: (s.table("a", *rows(web=PAD)), s.table("b", *rows(web="pkg:npm/left@1.0.0"))),
        lambda s: s.table("b", *rows(web="pkg:npm/left@1.0.0")),
    ),
    "lost credentials beside a table": (
        lambda s: (s.nessus("a", "web", gate="", plugins=[7]), s.table("b", *rows(web=MENDED))),
        lambda s: (s.nessus("a", "web", gate="", credentialed=False), s.table("b", *rows(web=MENDED))),
    ),
}


@pytest.mark.parametrize(("write_before", "write_after"), UNSEEN.values(), ids=UNSEEN)
def test_what_cannot_be_seen_is_never_fixed(graph, new_scans, saved, loom, write_before, write_after):
    before, after = new_scans(), new_scans()
    write_before(before)
    write_after(after)
    first = saved(before.folder)
    assert counts(loom.assess(after.folder, baseline=first)) == (0, 0, 0, 1)
    second = saved(after.folder, "--baseline", first)
    assert counts(loom.assess(after.folder, baseline=second)) == (0, 0, 0, 1)
    assert counts(loom.assess(before.folder, baseline=second)) == (0, 1, 0, 0)


def test_an_empty_graph_fixes_nothing(graph, scans, saved, tmp_path):
    scans.sbom("a.json", "shop", PAD)
    scans.nessus("b.nessus", "web")
    assert counts(Threatloom(tmp_path / "none.db").assess(scans.folder, baseline=saved(scans.folder))) == (0, 0, 0, 2)


def test_a_like_scan_shows_a_fix(graph, scans, saved, loom):
    scans.nessus("a", "web", gate="", plugins=[7], credentialed=False, age=9)
    scans.sbom("b", "shop", PAD, TRIM)
    scans.grype("c", "blog:1", ("CVE-2099-0002", "pad"))
    baseline = saved(scans.folder)
    scans.nessus("a", "web", gate="", credentialed=False)
    scans.sbom("b", "shop", TRIM)
    scans.grype("c", "blog:2")
    assert counts(loom.assess(scans.folder, baseline=baseline)) == (0, 1, 3, 0)


def test_a_partly_patched_system_keeps_its_open_findings(load, scans, saved, loom):
    system = "o:microsoft:windows_server_2019"
    load(made.nvd(*(cve(f"CVE-2099-{n}", match(system, before=f"10.0.17763.{n}")) for n in (1000, 2000))))
    baseline = saved(scans.table("a.csv", {"asset": "dc", "os": "Windows Server 2019 10.0.17763.500"}))
    later = scans.table("a.csv", {"asset": "dc", "os": "Microsoft Windows Server 2019 10.0.17763.1500"})
    assert counts(loom.assess(later, baseline=baseline)) == (0, 1, 1, 0)


def test_an_advisory_that_gets_a_cve_is_still_open(load, scans, saved, loom):
    advisory = made.osv("GHSA-2222-2222-2222", "npm", "pad", ("0", "2.0.0"))
    load(advisory)
    file = scans.sbom("a.json", "shop", PAD)
    baseline = saved(file)
    load(advisory | {"aliases": ["CVE-2099-0002"], "modified": made.days_ago(0) + "Z"})
    assert counts(loom.assess(file, baseline=baseline)) == (0, 1, 0, 0)


def test_a_decision_is_no_fix_and_keeps_the_age(graph, scans, saved, loom):
    file = scans.sbom("a.json", "shop", PAD)
    first = saved(file, age=30)
    decision = loom.decide("CVE-2099-0002", "accepted", asset="shop", reason="later", expires="9d")
    assert counts(loom.assess(file, baseline=first)) == (0, 0, 0, 0)
    second = saved(file, "--baseline", first)
    loom.withdraw(decision.id)
    assert [(f.change, f.age_days) for f in loom.assess(file, baseline=second).findings] == [("new", 30)]


RENAMED = {
    "file": (lambda s: s.sbom("january.json", ".", PAD), lambda s: s.sbom("february.json", ".", PAD)),
    "tag": (lambda s: s.image("a", "shop:1.4", PAD), lambda s: s.image("a", "shop:1.5", PAD)),
    "version": (lambda s: s.sbom("a", "shop-1.4.0", PAD), lambda s: s.sbom("a", "shop-1.5.0", PAD)),
    "domain": (lambda s: s.nessus("a", "WEB"), lambda s: s.nessus("a", "web.example.com")),
    "address": (lambda s: s.nmap("a", "", "10.0.0.1"), lambda s: s.nmap("a", "web", "10.0.0.1")),
}
OTHERS = {
    "application": (lambda s: s.sbom("a", "app1", PAD), lambda s: s.sbom("a", "app2", PAD)),
    "domain": (lambda s: s.nessus("a", "web.a.example"), lambda s: s.nessus("a", "web.b.example")),
    "lease": (lambda s: s.nmap("a", "db", "10.0.0.1"), lambda s: s.nmap("a", "web", "10.0.0.1")),
}


@pytest.mark.parametrize(("before", "after"), RENAMED.values(), ids=RENAMED)
def test_a_renamed_asset_still_compares(graph, new_scans, saved, loom, before, after):
    result = loom.assess(after(new_scans()), baseline=saved(before(new_scans())))
    assert (counts(result), "under a new name" in result.warnings[0]) == ((0, 1, 0, 0), True)


@pytest.mark.parametrize(("before", "after"), OTHERS.values(), ids=OTHERS)
def test_another_estates_baseline_is_refused(graph, new_scans, saved, loom, before, after):
    with pytest.raises(InputError, match=r"baseline0\.json: this baseline is of another estate"):
        loom.assess(after(new_scans()), baseline=saved(before(new_scans())))


def test_one_owners_run_leaves_out_the_others(graph, scans, saved, loom):
    owned = [row | {"owner": row["asset"][0]} for row in rows(a1=PAD, a2=PAD, b1=PAD, b2=PAD)]
    baseline = saved(scans.table("a.csv", *owned))
    assert counts(loom.assess(scans.table("a.csv", *owned[::2]), baseline=baseline, owner="a")) == (0, 1, 0, 1)


def test_a_shortened_baseline_still_knows_a_systems_flaws(load, scans, saved, loom, monkeypatch):
    load(made.nvd(cve("CVE-2099-0001", match("o:microsoft:windows_server_2019:-"))))
    file = scans.table("a.csv", {"asset": "dc", "os": "Windows Server 2019"})
    with monkeypatch.context() as patch:
        patch.setattr("threatloom.assess.run.MAX_FINDINGS_BY_NAME", 0)
        baseline = saved(file)
    assert json.loads(baseline.read_text())["findings"] == []
    assert counts(loom.assess(file, baseline=baseline)) == (0, 1, 0, 0)


def test_a_long_or_reformatted_baseline_is_read_whole(graph, scans, saved, loom):
    file = scans.table("a.csv", *rows(**{f"host{n}": PAD for n in range(300)}))
    baseline = saved(file)
    text = baseline.read_text()
    for spelt in (text, json.dumps(json.loads(text), indent=2), json.dumps(json.loads(text), indent=0)):
        assert counts(loom.assess(file, baseline=made.write(baseline, spelt))) == (0, 300, 0, 0)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: "",
        lambda text: "[]",
        lambda text: '{"bomFormat": "CycloneDX"}',
        lambda text: text[:-40],
        lambda text: text.replace('"first_seen":"', '"first_seen":"x'),
    ],
)
def test_a_file_that_is_no_baseline_is_named(graph, scans, saved, loom, spoil):
    file = scans.sbom("a.json", "shop", PAD)
    baseline = saved(file)
    with pytest.raises(InputError, match=r"baseline0\.json: "):
        loom.assess(file, baseline=made.write(baseline, spoil(baseline.read_text())))
