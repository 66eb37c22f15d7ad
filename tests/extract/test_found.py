"""What the shipped model adds to names and patterns."""

import subprocess
import sys

import pytest

import made
from report_files import CATALOGUE


def facts(reading):
    return {(each.head, each.relation, each.tail) for each in reading.triples}


def test_wording_that_no_pattern_knows_gives_facts_and_a_new_node(extract):
    reading = extract("The operators of Red Kestrel brought Zarvex into victims in Peru by way of a hijacked update.")
    assert {("Red Kestrel", "uses", "Zarvex"), ("Red Kestrel", "targets", "Peru")} <= facts(reading)
    assert "NAMED:malware:zarvex" in {each.tail_id for each in reading.triples}


@pytest.mark.parametrize(
    "text",
    [
        "We found no evidence that Red Kestrel went after agencies in Peru.",
        "Red Kestrel may have planted Quillrat on their servers.",
        "Red Kestrel sent mail that purports to come from Italian energy companies.",
        "Reports that Red Kestrel planted Quillrat are unfounded.",
        "Police in Spain arrested a member of Red Kestrel.",
        "Authorities in Germany disrupted Wyrmlock.",
        "Unlike other ransomware, Wyrmlock avoids systems in Kazakhstan.",
        "Red Kestrel exploited CVE-2026-0001 in a tabletop exercise.",
        "Red Kestrel and Blue Kestrel used Wyrmlock and Quillrat, respectively.",
        "Our researchers used Credsniff to reproduce the attack by Red Kestrel.",
    ],
)
def test_a_denial_a_guess_and_a_disguise_are_no_facts(extract, text):
    assert [each for each in extract(text).triples if not each.tail_id.startswith("T1")] == []


def test_a_flaw_is_exploited_even_by_a_name_that_could_mean_two_groups(extract):
    reading = extract("Heron Spider broke in through CVE-2026-0001.")
    assert ([each.id for each in reading.exploited], reading.triples) == (["CVE-2026-0001"], [])


def test_names_that_a_report_gives_as_aliases_share_a_node(extract):
    new = extract("UNC9921 (also known as Storm-9944) is new. Storm-9944 deployed Wyrmlock.")
    known = extract("UNC9921, also tracked as Red Kestrel, deployed Quillrat. Blue Kestrel (aka APT91) is old.")
    assert {each.id for each in new.entities if each.kind == "actor"} == {"NAMED:actor:unc9921"}
    assert [each.id for each in known.entities if each.kind == "actor"] == ["G9001", "G9001", "G9002", "G9001"]


def test_an_everyday_word_that_a_group_wields_is_the_catalogued_tool(extract):
    assert facts(extract("Red Kestrel used Anchor. The group is based in Peru.")) == {
        ("Red Kestrel", "uses", "Anchor"),
        ("Red Kestrel", "located_in", "Peru"),
    }


def test_an_odd_word_alone_is_no_threat(extract):
    reading = extract("The loader calls WriteProcessMemory. Sample A has a Mach-O header. Thanks go to ZorvexQuest.")
    assert [each.text for each in reading.entities if each.kind in ("actor", "malware", "tool")] == []


def test_a_described_technique_is_the_doing_of_its_sentences_subject(extract):
    reading = extract(
        "Wyrmlock creates a scheduled task for persistence. Operators take screenshots of the victim's desktop."
    )
    assert [each.id for each in reading.techniques] == ["T1053.005", "T1113"]
    assert [(each.head_id, each.tail_id) for each in reading.triples] == [("S9001", "T1053.005")]


@pytest.mark.parametrize(
    "text",
    [
        "Monitor for the creation of a scheduled task for persistence.",
        "Wyrmlock does not create a scheduled task for persistence.",
        "# Mitigations\n\nAttackers create a scheduled task for persistence.",
        "Wyrmlock is one of the best known ransomware families.",
    ],
)
def test_advice_and_denials_describe_no_technique(extract, text):
    assert extract(text).techniques == []


def test_software_is_found_with_its_versions_and_linked(loom, load, tmp_path):
    load(made.nvd(made.cve("CVE-2026-0001", made.match("a:acme:relay_server:1"))))
    text = "Attackers broke into Acme Relay Server 8.2.1.14 in May. "
    text += "The flaw is in Globex Gateway before 4.1 and 5.0.x before 5.0.3."
    (path := tmp_path / "report.txt").write_text(text)
    entities = loom.read(path)[0].entities
    assert [(each.text, each.id or each.of) for each in entities] == [
        ("Acme Relay Server", "acme:relay_server"),
        ("8.2.1.14", "Acme Relay Server"),
        ("Globex Gateway", None),
        ("before 4.1 and 5.0.x before 5.0.3", "Globex Gateway"),
    ]
    assert all(text[each.start : each.end] == each.text for each in entities)


def test_a_sentences_facts_do_not_depend_on_its_neighbours(extract):
    sentence = "Red Kestrel went after government agencies in Peru."
    assert (
        extract(sentence).triples
        == extract(f"The weather was mild, and the harvest came in early.\n\n{sentence}").triples
        != []
    )


def test_a_flaw_known_only_by_name_can_be_shown_and_forgotten(loom, load, tmp_path):
    load(CATALOGUE)
    (path := tmp_path / "report.txt").write_text("Wyrmlock exploits MS17-010 to spread.")
    loom.read(path)
    assert ("S9001", "exploits") in {(edge.head, edge.relation) for edge in loom.show("MS17-010").edges}
    assert loom.infer_all().inferred == 0
    loom.forget(path)
    assert "vulnerability" not in loom.status().nodes


def test_reading_needs_no_pytorch(catalogued, tmp_path):
    (path := tmp_path / "report.txt").write_text("Red Kestrel went after agencies in Peru.")
    script = (
        "import sys, threatloom as t; t.Threatloom(sys.argv[1]).read(sys.argv[2], dry_run=True); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script, catalogued.db, path], capture_output=True, text=True
    ).stdout.split()
    assert "onnxruntime" in loaded
    assert not {"torch", "transformers", "sklearn", "spacy"} & set(loaded)
