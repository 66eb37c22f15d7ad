import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogues import (
    assert_sound_or_refused,
    by_node,
    damaged,
    document,
    edges,
    fact_of,
    quickly,
    read,
    real,
    with_and_without_mark,
)
from threatloom.errors import InputError
from threatloom.feeds import attack
from threatloom.ontology.records import Record

MITRE = "identity--c78cb6e5-0c4b-4611-8297-d1b8b55e40b5"
TIMES = {"created_by_ref": MITRE, "created": "2098-01-02T03:04:05.000Z", "modified": "2098-06-01T00:00:00.000Z"}


def stix(stix_type, public, **fields):
    references = [{"source_name": "mitre-attack", "external_id": public}]
    own = {"type": stix_type, "id": f"{stix_type}--{public}", "name": f"Name of {public}"}
    return {**own, **TIMES, "external_references": references, **fields}


def technique(public, *phases, chain="mitre-attack", **fields):
    phases = [{"kill_chain_name": chain, "phase_name": phase} for phase in phases]
    return stix("attack-pattern", public, kill_chain_phases=phases, **fields)


def link(source, relation, target, **fields):
    ends = {"source_ref": source["id"], "relationship_type": relation, "target_ref": target["id"]}
    return {"type": "relationship", "id": "relationship--" + "+".join(ends.values()), **TIMES, **ends, **fields}


def bundle(*objects):
    return json.dumps({"type": "bundle", "id": "bundle--1", "objects": objects})


ENTER = stix("x-mitre-tactic", "TA9002", x_mitre_shortname="enter")
LURK = stix("x-mitre-tactic", "TA9001", x_mitre_shortname="lurk")
KNOCK = technique("T9001", "enter", "unheard-of", description="See [Red](https://a.example/(G)).(Citation: A (2098))")
TAP = technique("T9001.001", "lurk")
RED = stix("intrusion-set", "G9001", name="Red", aliases=["Red", "Heron"])
PICK = stix("tool", "S9001", x_mitre_aliases=["Lockpick"], modified="2099-01-01T00:00:00Z")
RAID = stix("campaign", "C9001", first_seen="2097-05-01T04:00:00.000Z")
BOLT = stix("course-of-action", "M9001")
OLD_ADVICE = stix("course-of-action", "T9001")
WATCH = stix("x-mitre-detection-strategy", "DET9001", x_mitre_analytic_refs=["x-mitre-analytic--AN9001"])
PUMP = stix("x-mitre-asset", "A9001")
LOGS = [{"name": "door", "channel": "knocks"}, {"name": "porch", "channel": "None"}]
WORLD = [
    stix("x-mitre-collection", "", name="Enterprise ATT&CK", x_mitre_version="99.0"),
    stix("x-mitre-matrix", "enterprise-attack", tactic_refs=[ENTER["id"], LURK["id"]]),
    stix("x-mitre-analytic", "AN9001", description="Count knocks.", x_mitre_log_source_references=LOGS),
    *(ENTER, LURK, KNOCK, TAP, RED, PICK, RAID, BOLT, OLD_ADVICE, WATCH, PUMP),
    link(RED, "uses", KNOCK, description="[Red](https://a.example) ran <code>knock</code> (Citation: B)."),
    link(RED, "uses", KNOCK, id="relationship--again", created="2098-05-05T00:00:00Z"),
    link(RED, "uses", PICK),
    link(RED, "uses", TAP, revoked=True),
    link(PICK, "uses", TAP, x_mitre_deprecated=True),
    link(RAID, "attributed-to", RED),
    link(TAP, "subtechnique-of", KNOCK),
    link(BOLT, "mitigates", KNOCK),
    link(OLD_ADVICE, "mitigates", KNOCK),
    link(WATCH, "detects", KNOCK),
    link(KNOCK, "targets", PUMP),
    link(RED, "admires", RAID),
    link(RED, "mitigates", KNOCK),
    link(RED, "uses", {"id": "malware--absent"}),
]


@pytest.mark.parametrize("mark", with_and_without_mark)
def test_objects_become_records(mark):
    (snapshot,) = read(attack, mark + bundle(*WORLD).encode())
    records = by_node(snapshot)
    assert (snapshot.feed, snapshot.version, snapshot.modified[:10]) == ("attack-enterprise", "99.0", "2099-01-01")
    assert " ".join(records) == "A9001 C9001 DET9001 G9001 M9001 S9001 T9001 T9001.001 TA9001 TA9002"
    assert (records["T9001"].summary, records["T9001"].published) == ("See Red.", "2098-01-02")
    assert (records["G9001"].aliases, records["S9001"].aliases) == (["Heron"], ["Lockpick"])
    assert records["S9001"].kind == "tool"
    assert records["DET9001"].summary == "Count knocks."
    assert fact_of(records["DET9001"], "details") == {"analytics": ["AN9001"], "log_sources": ["door: knocks", "porch"]}


def test_tactics_come_from_the_file():
    records = by_node(*read(attack, bundle(*WORLD)))
    assert fact_of(records["TA9002"], "details") == {"short_name": "enter", "order": 1}
    assert fact_of(records["TA9001"], "details") == {"short_name": "lurk", "order": 2}
    assert fact_of(records["T9001"], "details") == {"tactics": ["enter", "unheard-of"]}


def test_live_relationships_that_fit_become_edges():
    (snapshot,) = read(attack, bundle(*WORLD))
    assert edges(snapshot) == {
        ("T9001", "in_tactic", "TA9002"),
        ("T9001.001", "in_tactic", "TA9001"),
        ("T9001.001", "subtechnique_of", "T9001"),
        ("G9001", "uses", "T9001"),
        ("G9001", "uses", "S9001"),
        ("C9001", "attributed_to", "G9001"),
        ("M9001", "mitigates", "T9001"),
        ("DET9001", "detects", "T9001"),
        ("T9001", "targets", "A9001"),
    }
    (use,) = [claim for claim in by_node(snapshot)["G9001"].claims if claim.tail == "T9001"]
    assert (use.evidence, use.public) == ("Red ran `knock`.", "2098-01-02")


def test_revoked_and_deprecated_are_told_apart():
    first, second, third = technique("T9001", revoked=True), technique("T9002", revoked=True), technique("T9003")
    others = technique("T9004", x_mitre_deprecated=True), technique("T9005", revoked=True)
    links = link(first, "revoked-by", second), link(second, "revoked-by", third)
    (snapshot,) = read(attack, bundle(first, second, third, *others, *links))
    assert [record.status for record in snapshot.records] == ["revoked", "revoked", "", "deprecated", "revoked"]
    assert edges(snapshot) == {("T9001", "revoked_by", "T9002"), ("T9002", "revoked_by", "T9003")}


def test_the_live_holder_of_an_id_wins():
    retired = technique("T9001", id="attack-pattern--z", name="Old", revoked=True, modified="2099-01-01T00:00:00Z")
    (snapshot,) = read(attack, bundle(KNOCK, retired, link(retired, "revoked-by", KNOCK)))
    assert [(record.name, record.status) for record in snapshot.records] == [("Name of T9001", "")]
    assert not edges(snapshot)


def test_the_newest_version_of_one_object_wins():
    (snapshot,) = read(attack, bundle({**KNOCK, "revoked": True, "modified": "2099-01-01T00:00:00Z"}, KNOCK))
    assert [record.status for record in snapshot.records] == ["revoked"]


def test_older_detections_stay_with_the_technique():
    knock = technique("T9001", x_mitre_detection="Listen.(Citation: C)", x_mitre_data_sources=["Door: Sound"])
    sound = {"type": "x-mitre-data-component", "id": "x-mitre-data-component--1", "name": "Sound"}
    (snapshot,) = read(attack, bundle(knock, sound, link(sound, "detects", knock, description="Three raps.")))
    assert fact_of(snapshot.records[0], "details") == {
        "detection": "Listen.",
        "data_sources": ["Door: Sound"],
        "data_components": ["Sound: Three raps."],
    }


def test_several_domains_give_several_snapshots():
    phone = technique("T9100", "enter", chain="mitre-mobile-attack")
    red = {**RED, "x_mitre_domains": ["enterprise-attack", "mobile-attack", "ics-attack"]}
    later = link(red, "uses", phone, modified="2099-01-01T00:00:00Z")
    snapshots = read(attack, bundle(KNOCK, phone, red, link(red, "uses", KNOCK), later))
    assert [(snapshot.feed, snapshot.modified[:4], edges(snapshot)) for snapshot in snapshots] == [
        ("attack-enterprise", "2098", {("G9001", "uses", "T9001")}),
        ("attack-mobile", "2099", {("G9001", "uses", "T9100")}),
    ]


def test_a_whole_release_outranks_one_of_its_objects():
    assert read(attack, bundle(*WORLD))[0].rank > read(attack, bundle(PICK))[0].rank


@pytest.mark.parametrize("bad", [technique("T9002", modified="soon"), technique("T9002", name=7), technique("9002")])
def test_a_broken_object_costs_only_itself(bad):
    broken, snapshot = read(attack, bundle(bad, KNOCK))
    assert broken.record == bad["id"]
    assert list(by_node(snapshot)) == ["T9001"]


@pytest.mark.parametrize(
    "content",
    [
        bundle(stix("x-mitre-matrix", "ics-attack")),
        bundle(*WORLD)[:-5],
    ],
    ids=["empty", "cut short"],
)
def test_what_would_wrongly_replace_the_catalogue_is_refused(content):
    with pytest.raises(InputError):
        read(attack, content)


@pytest.mark.parametrize(
    "content",
    [
        bundle(technique("T9001", "plan", chain="mitre-pre-attack")),
        bundle(technique("T9001", description="long " * 20_000), {"type": "indicator", "id": "indicator--1"}),
        bundle(KNOCK, technique("T9002", created_by_ref="identity--another")),
        bundle(KNOCK, technique("T9002", created_by_ref="")),
    ],
    ids=["another domain", "a report that shows itself late", "another author", "no author"],
)
def test_a_bundle_that_only_cites_the_catalogue_is_plain_stix(content):
    assert {(type(item), item.feed) for item in attack.parse(document(content))} == {(Record, "stix")}


def test_recognition_goes_by_content():
    assert attack.recognises(json.dumps(json.loads(bundle(KNOCK)), indent=2, sort_keys=True).encode())
    assert not attack.recognises(bundle({"type": "malware", "id": "malware--1"}).encode())
    assert not attack.recognises(bundle({"type": "attack-flow", "id": "attack-flow--1"}, KNOCK).encode())


@quickly
@given(st.permutations(WORLD))
def test_the_order_of_objects_does_not_matter(objects):
    assert read(attack, bundle(*objects)) == read(attack, bundle(*WORLD))


@quickly
@given(damaged(bundle(*WORLD)))
def test_damage_never_crashes(content):
    assert_sound_or_refused(attack, content)


@pytest.mark.real_data
@pytest.mark.parametrize("domain", ["enterprise", "mobile", "ics"])
def test_every_real_technique_and_relationship_loads(domain):
    content = real(f"mirror/attack/{domain}-*")
    objects = json.loads(content)["objects"]
    (snapshot,) = read(attack, content)
    stated = Counter(entry["relationship_type"].replace("-", "_") for entry in objects if "source_ref" in entry)
    stated["in_tactic"] = sum(len(entry.get("kill_chain_phases", [])) for entry in objects)
    assert snapshot.feed == f"attack-{domain}"
    assert Counter(relation for _, relation, _ in edges(snapshot)) == stated
    techniques = [node for node in by_node(snapshot) if node[0] == "T" and node[1].isdigit()]
    assert len(techniques) == sum(entry["type"] == "attack-pattern" for entry in objects)
