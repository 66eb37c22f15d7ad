import json
import re
import tarfile
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogues import damaged, document, fact_of, quickly
from intel_files import bundle, catalogued, cluster, cnvd, entry, misp, node, notice, relationship, stix
from threatloom.errors import InputError
from threatloom.feeds.formats import read_document
from threatloom.feeds.intel.cnvd_products import split_product
from threatloom.files import documents
from threatloom.ontology.facts import Span
from threatloom.ontology.ids import kind_of, spellings
from threatloom.ontology.records import Broken, Record
from threatloom.ontology.schema import ALIAS

AMBER = "marking-definition--f88d31f6-486f-44da-b317-01333bde0b82"
RED, WASP = stix("intrusion-set", "Red", aliases=["Heron"]), stix("malware", "Wasp")
FLAW = stix("vulnerability", "Leaky", cites=("cve", "cve-2031-0001"))
STORY = [RED, WASP, FLAW, relationship(RED, "uses", WASP), relationship(WASP, "targets", FLAW)]


def read(content):
    return list(read_document(document(content if isinstance(content, str | bytes) else json.dumps(content))) or ())


def test_a_cnvd_record():
    remedy = "请更新到https://example.com/fix即可"
    (record,) = read(cnvd(notice("CNVD-2031-00001", "CVE 2031 0001", formalWay=remedy)))
    assert (record.feed, record.node, record.published) == ("cnvd", "CNVD-2031-00001", "2031-04-01")
    assert [(c.relation, c.tail, c.evidence) for c in record.claims if c.tail] == [
        ("describes", "CVE-2031-0001", ALIAS),
        ("affects", "acme:relay", None),
    ]
    assert fact_of(record, "affects") == [{"affected": [{"before": "2.4.1"}], "by": "cnvd"}]
    assert fact_of(record, "rating") == {"level": "high", "scorer": "CNVD"}
    assert fact_of(record, "references")[0][0] == "https://example.com/fix"
    assert fact_of(record, "details")["products"] == ["Acme Acme Relay <2.4.1"]


@pytest.mark.parametrize("bad", [notice("17"), notice("CNVD-2031-2", openTime="soon")])
def test_a_broken_cnvd_record_costs_only_itself(bad):
    assert [type(item) for item in read(cnvd(bad, notice("CNVD-2031-1")))] == [Broken, Record]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Acme Relay >=1.0\uff0c\uff1c1.8", ("acme:relay", Span(since="1.0", before="1.8"))),
        ("Acme Relay v2.0", ("acme:relay", Span(version="2.0"))),
        ("Acme Relay <=6.0 SP9", ("acme:relay", Span(text="<=6.0 SP9"))),
        ("Acme Networks Edge Box (all modules) 7", ("acme_networks:edge_box", Span(version="7"))),
        ("Blue Sky Desk 10 ", ("blue_sky:desk_10", Span(text="versions not stated"))),
        ("Jo Bloggs Shop Cart 1.0", ("jo_bloggs:shop_cart", Span(version="1.0"))),
        ("Who Knows Where 1.0", None),
        ("Relay", None),
    ],
)
def test_product_strings(written, expected):
    assert split_product(written, "Shop Cart漏洞", "Desk是某国蓝天\uff08Blue Sky\uff09公司的产品。") == expected


@quickly
@given(st.text("aB 1.v<>=(),*\uff1c厂"))
def test_any_product_string_is_a_product_or_nothing(written):
    found = split_product(written, "", "")
    assert found is None or kind_of(found[0]) == "product"


def test_a_cluster():
    red = entry("Red", "Heron", country="XX", refs=["https://example.com/red"], related=[("uses", "Wasp")])
    red["related"][0]["tags"] = ['estimative-language:likelihood-probability="likely"']
    broken, snapshot = read(cluster("threat-actor", red, {"value": "No id", "uuid": "x"}))
    (record,) = snapshot.records
    assert (type(broken), snapshot.feed) == (Broken, "misp-threat-actor")
    assert (record.node, record.kind, record.aliases) == (misp("Red"), "actor", ["Heron"])
    assert fact_of(record, "details") == {"country": ["XX"]}
    assert [(c.relation, c.tail, c.confidence) for c in record.claims if c.tail] == [("uses", misp("Wasp"), 0.68)]
    assert read(cluster("sector", entry("Farming"))) == []


@pytest.mark.parametrize("order", [1, -1])
def test_a_later_cluster_replaces_its_own(load, db, order):
    versions = [cluster("rat", entry("Old"), entry("Older"), version=99), cluster("rat", entry("New"), version=100)]
    for each in [cluster("botnet", entry("Swarm")), *versions[::order]]:
        load(each)
    assert set(db.execute("SELECT key FROM node WHERE live")) == {(misp("New"),), (misp("Swarm"),)}


@pytest.mark.parametrize("node_id", [misp("Red"), node(RED)])
def test_ids_are_found_in_any_letter_case(node_id):
    assert node_id in spellings(node_id.upper())
    assert node_id in spellings(node_id.lower())


def test_a_bundle(load, db, edges):
    farms = stix("identity", "Farming", identity_class="class")
    sign = stix("indicator", "", pattern="[domain-name:value = 'wasp.example']", object_marking_refs=[AMBER])
    odd = stix("x-odd", "Odd", labels=7)
    links = [relationship(sign, "indicates", WASP, confidence=40), relationship(RED, "targets", farms)]
    links += [relationship(RED, "admires", WASP), relationship(RED, "uses", odd)]
    report = stix("report", "On Red", object_refs=[RED["id"], odd["id"]])
    load(bundle(*STORY, farms, sign, odd, report, *links))
    assert edges() == {
        (node(RED), "uses", node(WASP)): (1, "clear"),
        (node(RED), "related_to", node(WASP)): (1, "clear"),
        (node(RED), "targets", node(farms)): (1, "clear"),
        (node(WASP), "exploits", "CVE-2031-0001"): (1, "clear"),
        (node(sign), "indicates", node(WASP)): (0.4, "amber"),
        (node(report), "mentions", node(RED)): (1, "clear"),
    }
    kinds = dict(db.execute("SELECT key, kind FROM node"))
    assert [kinds[node(each)] for each in (RED, farms, sign)] == ["actor", "sector", "indicator"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_newer_version_stands(load, db, edges, order):
    later = {"modified": "2031-02-01T00:00:00Z", "revoked": True}
    for each in [bundle(*STORY), bundle(RED | later, STORY[3] | later)][::order]:
        load(each)
    assert list(edges()) == [(node(WASP), "exploits", "CVE-2031-0001")]
    assert db.execute("SELECT status FROM record WHERE name = 'Red'").fetchall() == [("revoked",)]


def test_a_bundle_does_not_take_over_a_catalogued_node(load, loom, db):
    ours = stix("intrusion-set", "Scarlet", "2031-09-09", ("mitre-attack", "G9001"), description="Ours", revoked=True)
    load(bundle(catalogued("intrusion-set", "G9001", "Red"), catalogued("tool", "S9001", "Pick")), bundle(ours))
    assert (
        db.execute("SELECT count(*) FROM record WHERE feed = 'attack-enterprise' AND retired IS NULL").fetchone()[0]
        == 2
    )
    assert db.execute("SELECT name, summary, status FROM record WHERE feed = 'stix'").fetchall() == [("", "", "")]


@quickly
@given(st.permutations(STORY))
def test_the_order_of_objects_does_not_matter(objects):
    assert read(bundle(*objects)) == read(bundle(*STORY))


@quickly
@given(
    damaged(cnvd(notice("CNVD-2031-1", "CVE-2031-0001")))
    | damaged(json.dumps(cluster("rat", entry("Wasp", "Bee", related=[("used-by", "Red")]))))
    | damaged(json.dumps(bundle(*STORY)))
)
def test_damage_never_crashes(content):
    try:
        items = read(content)
    except InputError as error:
        assert str(error)
    else:
        assert not any(isinstance(item, Broken) and "permitted" in item.reason for item in items)


def real_items(path):
    return [item for found in documents(path) for item in read_document(found)]


def unpacked(path):
    with tarfile.open(path) as archive:
        return [archive.extractfile(member).read().decode() for member in archive if member.isfile()]


@pytest.mark.real_data
def test_every_real_cnvd_record_loads(data):
    (path,) = (data / "mirror/cnvd").iterdir()
    text, records = "".join(unpacked(path)), real_items(path)
    assert sorted(record.node for record in records) == sorted(re.findall("<number>(.*?)</number>", text))
    named = sum(len(set(re.findall("<cveNumber>(.*?)<", each))) for each in text.split("<number>"))
    assert sum(c.relation == "describes" for record in records for c in record.claims) == named


@pytest.mark.real_data
def test_every_real_cluster_loads(data):
    (path,) = (data / "mirror/misp").iterdir()
    expected = {f"misp-{each['type']}": len(each["values"]) for each in map(json.loads, unpacked(path))}
    assert {snapshot.feed: len(snapshot.records) for snapshot in real_items(path)} == expected


@pytest.mark.real_data
def test_real_bundles_that_cite_the_catalogue_are_plain_stix(data):
    readings = filter(None, map(read_document, documents(data / "corpora/unit42_playbooks/playbook_json.tar.xz")))
    types = Counter(type(item) for items in readings for item in items)
    assert list(types) == [Record]
