import json
import sqlite3
from contextlib import closing

import pytest

import made
from intel_files import cluster, entry, misp
from report_files import CATALOGUE
from threatloom.errors import InputError, NotFoundError
from threatloom.graph import database
from threatloom.graph.user_store import USER_FILE
from threatloom.infer.links.stated import read_graph

FLAW, WORSE = "CVE-2031-1001", "CVE-2031-2002"
STORY = f"""Date: 2021-03-04

Red Kestrel used Wyrmlock and Quillrat. The group exploited {FLAW} to deploy a backdoor named Frostvane.
Frostvane connects to bad[.]example[.]com."""
GATE = {"asset": "gate", "cpe": made.cpe("a:acme:gate:1.0")}


@pytest.fixture
def read(loom, tmp_path):
    return lambda text, name="a.md", **options: loom.read(made.write(tmp_path / "in" / name, text), **options)[0]


@pytest.fixture
def flaws(load):
    gate = made.match("a:acme:gate", before="2.0")
    load(made.nvd(made.cve(FLAW, gate, vector=made.MEDIUM), made.cve(WORSE, gate)))


def contents(loom):
    queries = (
        "SELECT key, kind FROM node WHERE live",
        "SELECT name, part FROM feed",
        "SELECT key, feed, part, name FROM record JOIN node ON node.id = node WHERE retired IS NULL",
        """SELECT (SELECT key FROM node WHERE id = head), relation, (SELECT key FROM node WHERE id = tail),
               basis, confidence, tlp, public, evidence, value FROM claim WHERE retired IS NULL""",
    )
    with closing(sqlite3.connect(loom.db)) as db:
        return [sorted(db.execute(query), key=repr) for query in queries]


def edge_to(loom, tail):
    return next(each for each in loom.show("APT91").edges if each.tail == tail)


def test_show_lists_what_reports_add_apart_from_what_is_stated(load, loom, read, cli):
    load(CATALOGUE)
    before = edge_to(loom, "S9001")
    report = read(STORY)
    groups = [(each.basis, each.total) for each in loom.show("APT91").groups if each.relation == "uses"]
    assert groups == [("stated", 1), ("extracted", 2)]
    added, backed = edge_to(loom, "S9003"), edge_to(loom, "S9001")
    assert (added.basis, added.evidence) == ("extracted", "Red Kestrel used Wyrmlock and Quillrat.")
    assert [(each.report, each.published, each.tlp) for each in added.reports] == [(report.id, "2021-03-04", "clear")]
    assert (backed.basis, backed.evidence, len(backed.reports)) == ("stated", before.evidence, 1)
    assert backed.confidence >= before.confidence
    assert "extracted 85%" in cli("show", "APT91")[1]
    assert loom.show("Frostvane").kind == "malware"
    assert loom.show("bad.example.com").id == loom.show("BAD[.]example[.]com").id == "IOC:bad[.]example[.]com"


def test_several_reports_strengthen_one_edge(load, loom, read):
    load(CATALOGUE)
    read(STORY)
    alone = edge_to(loom, "S9003").confidence
    read("Quillrat was deployed by Egret Spider.", "b.md")
    both = edge_to(loom, "S9003")
    assert both.confidence > alone and len(both.reports) == 2 and both.basis == "extracted"


def test_a_dry_run_a_repeat_and_a_copy_add_nothing(load, loom, read):
    load(CATALOGUE)
    before = contents(loom)
    assert read(STORY, dry_run=True).triples and contents(loom) == before
    assert read(STORY).status == "added"
    after = contents(loom)
    assert [read(STORY).status, read(STORY.replace("\n", "\r\n"), "copy.md").status] == ["unchanged"] * 2
    assert contents(loom) == after != before


def test_forget_removes_exactly_what_a_report_added(load, loom, read, cli, tmp_path):
    load(CATALOGUE)
    empty = contents(loom)
    other = read("The Frostvane malware connects to bad[.]example[.]com. Red Kestrel used Quillrat.", "b.md")
    before = contents(loom)
    read(STORY)
    (tmp_path / "in" / "a.md").unlink()
    assert cli("forget", tmp_path / "in" / "a.md")[0] == 0
    assert contents(loom) == before
    loom.forget(other.id.lower())
    load(CATALOGUE)
    assert contents(loom) == empty
    with pytest.raises(NotFoundError):
        loom.show("Frostvane")
    with pytest.raises(InputError, match="no report was read"):
        loom.forget(other.id)


def test_a_folder_is_forgotten_without_its_namesakes(loom, tmp_path):
    for folder, flaw in (("in", FLAW), ("in2", WORSE)):
        loom.read(made.write(tmp_path / folder / "a.md", f"{flaw} is new."))
    assert len(loom.forget(tmp_path / "in")) == 1
    assert loom.show(WORSE).edges


def test_a_caller_may_stop_early(loom, tmp_path):
    for flaw in (FLAW, WORSE):
        made.write(tmp_path / "in" / f"{flaw}.md", f"{flaw} is new.")
    with closing(loom.read_each(tmp_path / "in")) as readings:
        next(readings)
    assert (loom.status().sync_finished, loom.status().nodes["report"]) == (True, 1)


def test_a_new_version_of_a_file_replaces_the_old(load, loom, read):
    load(CATALOGUE)
    read("Red Kestrel used Quillrat.")
    assert read("Red Kestrel used Credsniff.").status == "updated"
    assert {each.tail for each in loom.show("APT91").edges if each.relation == "uses"} == {"S9001", "S9004"}


def test_reports_survive_a_rebuild(load, loom, read):
    load(CATALOGUE)
    read(STORY)
    before = contents(loom)
    loom.db.unlink()
    load(CATALOGUE)
    assert contents(loom) == before
    assert load(CATALOGUE).changed == 0


def test_a_feed_that_learns_a_name_later_takes_its_node_over(load, loom, read):
    load(CATALOGUE)
    read(STORY)
    load(cluster("malpedia", entry("Frostvane")))
    page = loom.show("Frostvane")
    assert page.id == misp("Frostvane") and "G9001" in {each.head for each in page.edges}


def test_a_users_file_from_before_reports_is_migrated(loom, read):
    with database.writing(loom._user().path, USER_FILE._replace(migrations=USER_FILE.migrations[:1])) as db:
        db.execute("INSERT INTO sighting VALUES (?, '2021-01-01', 'exploited', 'us', '')", [FLAW])
    assert read(STORY).status == "added"
    assert [each.source for each in loom.forget_sightings(FLAW)] == ["us"]


def test_extracted_facts_are_not_trained_on(load, loom, read):
    load(CATALOGUE)
    with loom._reading() as db:
        before = read_graph(db)[1], loom.enrichment()
    read(STORY)
    with loom._reading() as db:
        assert (read_graph(db)[1], loom.enrichment()) == before


def test_exploitation_raises_a_finding_and_a_mention_does_not(flaws, loom, read, assess):
    read(f"Acme has fixed {FLAW}.")
    assert [(each.vulnerability, each.exploited) for each in assess(GATE).findings] == [(WORSE, False), (FLAW, False)]
    report = read(f"{FLAW} is being exploited.", "b.md")
    first = assess(GATE).findings[0]
    assert (first.vulnerability, first.exploited_by) == (FLAW, f"extracted from {report.id}")
    assert first.why_ranked.endswith(f'a report says: "{FLAW} is being exploited."')
    loom.forget(report.id)
    assert assess(GATE).findings[0].vulnerability == WORSE


@pytest.mark.parametrize(("tlp", "is_shared"), [("CLEAR", True), ("GREEN", False), ("RED", False)])
def test_restricted_words_stay_out_of_exports(flaws, loom, read, cli, tmp_path, tlp, is_shared):
    read(f"# Case Nightjar\n\nTLP:{tlp}\n\n{FLAW} is being exploited at Nightjar Bank.")
    inventory = made.table(tmp_path / "inventory.csv", GATE)
    assert "Nightjar Bank" in cli("assess", inventory, "--format", "json")[1]
    sarif = cli("assess", inventory, "--format", "sarif")[1]
    assert "extracted from REPORT" in sarif and ("Nightjar" in sarif) == is_shared
    loom.decide(FLAW, "not_affected", asset="gate", reason="It is switched off", justification="component_not_present")
    exported = json.dumps(loom.export_vex())
    assert FLAW in exported and "Nightjar" not in exported
