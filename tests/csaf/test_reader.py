import copy
import io
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import made
from threatloom.feeds.csaf.ranges import offered_after, read_range
from threatloom.feeds.formats import read_document
from threatloom.files import Document
from threatloom.graph.edges import decode_scopes
from threatloom.ontology.ids import kind_of
from threatloom.ontology.records import Broken, Record
from threatloom.ontology.wording import scope_text, span_text


def read(content):
    [item] = read_document(Document("advisory.json", json.dumps(content).encode(), io.BytesIO()))
    return item


def scopes(record):
    stated = (claim for claim in record.claims if claim.relation in ("affects", "does_not_affect"))
    return {(c.relation, c.tail, scope_text(scope)) for c in stated for scope in decode_scopes(c.value)}


def facts(record, name):
    return [msgspec.json.decode(claim.value) for claim in record.claims if claim.relation == name]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("vers:all/*", "all versions"),
        ("vers:npm/>=1.0.0|<1.4.0-rc.1|2.0.0|>2.1|<=2.2", "from 1.0.0 before 1.4.0-rc.1; 2.0.0; after 2.1 through 2.2"),
        ("All versions >= V2.0 and < V2.5", "from V2.0 before V2.5"),
        ("<V6.1_SP1_Update_3", "before V6.1 SP1 Update 3"),
        ("< Relay V3.1 Upd5", "before V3.1 Upd5"),
        ("<v7.011_v6.013", "before 7.011; before 6.013"),
        ("2.4 and prior", "through 2.4"),
        ("All versions with the modem < 2", "All versions with the modem < 2"),
    ],
)
def test_ranges(text, meant):
    assert "; ".join(map(span_text, read_range(text, "Relay V3.1").spans)) == meant


@pytest.mark.parametrize(
    ("remedy", "fix"),
    [
        ("Users of version 2.4 should upgrade to version 2.6.1 or later.", "2.6.1"),
        ("Relay A: update to 2.5. Relay B: update to 3.1", ""),
        ("Block access to 192.168.1.1, and version 2.9 and earlier", ""),
    ],
)
def test_a_fix_is_taken_from_prose_only_when_it_is_plain(remedy, fix):
    assert offered_after("2.4", [remedy]) == fix


def test_an_advisory_describes_its_cves(csaf):
    document = csaf.document(
        csaf.tree("Relay", "<2.0") | {"product_groups": [{"group_id": "all", "product_ids": ["<2.0"]}]},
        {"known_affected": ["<2.0", "undefined"]},
        id="acme-sa-relay",
        header={"distribution": {"tlp": {"label": "AMBER"}}},
        cwe={"id": "CWE-79"},
        scores=[{"cvss_v3": {"vectorString": made.CRITICAL}}],
        remediations=[{"category": "mitigation", "details": "Close port 7", "group_ids": ["all"]}],
    )
    record = read(document)
    assert (record.node, kind_of(record.node), record.published) == ("ACME-sa-relay", "advisory", "2024-03-01")
    assert {(c.head, c.relation, c.tail) for c in record.claims if c.tail} == {
        (record.node, "describes", csaf.flaw),
        (csaf.flaw, "affects", "acme:relay"),
        (csaf.flaw, "has_weakness", "CWE-79"),
    }
    assert {(claim.tlp, claim.public) for claim in record.claims} == {("amber", None)}
    assert [(score["score"], score["scorer"]) for score in facts(record, "cvss")] == [(9.8, "Acme PSIRT")]
    assert facts(record, "affects")[0][0]["notice"]["remedy"] == "Close port 7"


def test_version_2_1(csaf):
    path = {
        "beginning_product_reference": "lib",
        "full_product_name": {"name": "lib in Relay", "product_id": "both"},
        "subpaths": [{"category": "default_component_of", "next_product_reference": "4.2"}],
    }
    lib = {"name": "lib", "product_id": "lib", "product_identification_helper": {"purls": ["pkg:npm/lib@1.2.0"]}}
    vector = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"
    record = read(
        csaf.document(
            csaf.tree("Relay", "4.2") | {"full_product_names": [lib], "product_paths": [path]},
            {"known_not_affected": ["both"]},
            cwes=[{"id": "CWE-20"}, {"id": "CWE-22"}],
            metrics=[{"content": {"cvss_v4": {"vectorString": vector}}}],
        )
    )
    assert scopes(record) == {("does_not_affect", "pkg:npm/lib", "not 1.2.0, with acme:relay 4.2")}
    assert [score["version"] for score in facts(record, "cvss")] == ["4.0"]
    assert len([claim for claim in record.claims if claim.relation == "has_weakness"]) == 2


def test_first_and_last_versions_become_ranges(csaf):
    status = {"first_affected": ["1.2", "2.0"], "last_affected": ["1.6"], "first_fixed": ["2.3"]}
    record = read(csaf.document(csaf.tree("Relay", "1.2", "1.6", "2.0", "2.3"), status))
    assert {text for *_, text in scopes(record)} == {"from 1.2 through 1.6", "from 2.0 before 2.3", "not from 2.3"}


def test_a_vendor_does_not_name_or_date_a_cve(csaf):
    record = read(csaf.vex(("known_affected", "relay", "enterprise_linux:9")))
    assert (record.node, record.key) == (csaf.flaw, "Red Hat Product Security")
    assert (record.name, record.summary, record.published, record.status) == ("", "", "", "")
    assert scopes(record) == {("affects", "pkg:rpm/redhat/relay", "all versions in redhat:9")}
    assert {claim.public for claim in record.claims} == {"2024-03-01"}


@pytest.mark.parametrize("category", ["csaf_withdrawn", "csaf_superseded"])
def test_a_newer_revision_stands_in_any_order(csaf, load, assess, category):
    tree, status = csaf.tree("Relay", "<2.0"), {"known_affected": ["<2.0"]}
    newer = csaf.document(tree, status, age=1, header={"category": category})
    load(newer, csaf.document(tree, status))
    assert read(newer).status == category.removeprefix("csaf_")
    assert assess({"vendor": "Acme", "product": "Relay", "version": "1.0"}).findings == []


def _places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from _places(child)


_ODD = st.one_of(
    st.sampled_from([None, 7, [], {}, "", " ", "*", "pkg:rpm/a@", "cpe:/a:redhat:*", "vers:x/!=1|<", "V1 firmware"]),
    st.text("<>=|!. 019vVx()_-:/", max_size=16),
    st.text(max_size=8),
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.booleans(), st.lists(st.tuples(st.integers(0, 999), _ODD), min_size=1, max_size=4))
def test_any_damage_gives_a_record_or_a_broken_one(csaf, is_vex, damage):
    vex = csaf.vex(("fixed", "pkg:rpm/redhat/relay@1.2-3.module+el9", "enterprise_linux:9"), ("fixed", "a:1/b", "c:2"))
    document = copy.deepcopy(vex if is_vex else csaf.advisory("Relay V2 (1AB2-3CD4)", "<=2.1", "Update to 2.2"))
    for place, value in damage:
        places = [p for p in _places(document) if p[1] not in ("document", "product_tree", "csaf_version")]
        holder, key = places[place % len(places)]
        holder[key] = copy.deepcopy(value)
    assert isinstance(read(document), Record | Broken)
