import codecs
import json

import pytest

import made
from advisories import facts, read, scopes, tails, with_each_value_replaced
from catalogues import document
from threatloom.errors import InputError
from threatloom.feeds import json_array, nvd
from threatloom.files import documents
from threatloom.ontology.facts import Span
from threatloom.ontology.records import Broken, Record
from threatloom.ontology.wording import condition_text

A, B, C = "CVE-2099-0001", "CVE-2099-0002", "CVE-2099-0003"
V2 = "AV:N/AC:L/Au:N/C:P/I:N/A:N"
GATE, DOOR = made.match("a:acme:gate", before="2.4"), made.match("a:acme:door")
WINDOWS, LINUX = made.match("o:microsoft:windows:-", False), made.match("o:linux:kernel", False)
BOX = made.match("h:acme:box:-", False)


def full(**more):
    references = [{"url": "https://a.example", "tags": ["Patch"]}] * 2
    affected = [made.cna("Acme", "Wall", {"version": "1", "lessThan": "2"})]
    return made.cve(A, GATE, cwes=["CWE-79"], affected=affected, references=references, published="2024-03-01") | more


def old(text="Old.", **more):
    cve = {
        "CVE_data_meta": {"ID": A, "ASSIGNER": "psirt@example.com"},
        "problemtype": {"problemtype_data": [{"description": [{"value": "CWE-79"}, {"value": "NVD-CWE-Other"}]}]},
        "references": {"reference_data": [{"url": "https://a.example", "tags": ["Patch"]}]},
        "description": {"description_data": [{"lang": "en", "value": text}]},
    }
    gate = {"vulnerable": True, "cpe23Uri": GATE["criteria"], "versionEndExcluding": "2.4"}
    windows = {"vulnerable": False, "cpe23Uri": WINDOWS["criteria"]}
    children = [{"operator": "OR", "cpe_match": [each]} for each in (gate, windows)]
    item = {
        "cve": cve,
        "configurations": {"nodes": [{"operator": "AND", "children": children, "cpe_match": []}]},
        "impact": {
            "baseMetricV3": {"cvssV3": {"vectorString": made.CRITICAL}},
            "baseMetricV2": {"cvssV2": {"vectorString": V2}},
        },
        "publishedDate": "2024-03-01T10:00Z",
        "lastModifiedDate": "2024-04-01T10:30Z",
    }
    return {"CVE_data_type": "CVE", "CVE_Items": [item | more]}


def one(record):
    (item,) = read(nvd, made.nvd(record))
    return item


def needs(record):
    return {
        product: [[condition_text(choices) for choices in scope.requires] for scope in stated]
        for product, stated in scopes(record).items()
    }


def test_the_current_shape():
    record = one(full(descriptions=[{"lang": "es", "value": "Hola."}, {"lang": "en", "value": " Hello. "}]))
    assert (record.feed, record.node, record.published, record.summary) == ("nvd", A, "2024-03-01", "Hello.")
    assert facts(record, "cvss") == [{"version": "3.1", "score": 9.8, "vector": made.CRITICAL, "scorer": "NVD"}]
    assert facts(record, "references") == [[["https://a.example", ["Patch"]]]]
    assert tails(record, "has_weakness") == ["CWE-79"]
    assert {product: (scope.by, scope.affected) for product, (scope,) in scopes(record).items()} == {
        "acme:gate": ("", [Span(before="2.4")]),
        "acme:wall": ("cna", [Span(since="1", before="2")]),
    }


def test_the_old_shape():
    (record,) = read(nvd, old())
    assert (record.node, record.modified, record.published) == (A, "2024-04-01T10:30:00.000", "2024-03-01")
    assert [(score["version"], score["score"]) for score in facts(record, "cvss")] == [("3.1", 9.8), ("2.0", 5.0)]
    assert (tails(record, "has_weakness"), needs(record)) == (["CWE-79"], {"acme:gate": [["microsoft:windows"]]})


@pytest.mark.parametrize(
    "feed", [old("** REJECT ** No."), old("Rejected reason: no."), made.nvd(full(vulnStatus="Rejected"))]
)
def test_a_rejected_record_claims_nothing(feed):
    (record,) = read(nvd, feed)
    assert (record.status, record.claims) == ("rejected", [])


def test_new_values_and_keys_load_and_ssvc_is_no_score():
    vector = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"
    metrics = {
        "cvssMetricV40": [{"cvssData": {"vectorString": vector, "modifiedSubIntegrityImpact": "SAFETY"}}],
        "ssvcV203": [{"ssvcData": {"timestamp": "2025-01-02T00:00:00Z", "options": [{"exploitation": "PoC"}]}}],
    }
    records = read(nvd, made.nvd(made.cve(A), made.cve(B, metrics=metrics, novelty={"a": [1]}), made.cve(C)))
    assert [record.node for record in records] == [A, B, C]
    assert [score["score"] for score in facts(records[1], "cvss")] == [9.3]
    assert facts(records[1], "ssvc") == [{"exploitation": "poc", "date": "2025-01-02"}]


@pytest.mark.parametrize(
    "writing",
    [{"separators": (",", ":")}, {"indent": 2, "separators": (",", " : ")}, {"indent": "\t", "sort_keys": True}],
)
@pytest.mark.parametrize("feed, key", [(made.nvd(full()), "vulnerabilities"), (old(), "CVE_Items")])
def test_layout_does_not_matter(feed, key, writing):
    """The file spans several chunks, and holds text and a later key that look like the start of an item."""
    (item,) = feed[key]
    padded = item | {"note": '}, {"cve": ' * 200, "nested": [1, {"cve": 1}]}
    text = json.dumps(feed | {key: [padded] * 1000, "zz": [{"cve": 1}, {"cve": 2}]}, **writing)
    assert read(nvd, codecs.BOM_UTF8 + text.encode()) == read(nvd, feed) * 1000


def test_an_empty_page_has_no_records():
    assert read(nvd, {"totalResults": 0, "vulnerabilities": []}) == []


@pytest.mark.parametrize("other", [made.kev(A), {"bomFormat": "CycloneDX", "vulnerabilities": [{"id": A}]}])
def test_other_lists_of_vulnerabilities_are_left_alone(other):
    assert not nvd.recognises(json.dumps(other).encode())


@pytest.mark.parametrize("spoil", [lambda text: text[:-1], lambda text: text[:-50], lambda text: text + "{}"])
def test_a_cut_or_overlong_file_is_refused(spoil):
    with pytest.raises(InputError, match="cut short, or is not valid JSON"):
        read(nvd, spoil(json.dumps(made.nvd(full(), full()))))


def test_a_malformed_file_is_not_held_in_memory_to_its_end(monkeypatch):
    monkeypatch.setattr(json_array, "MAX_PENDING_BYTES", 1000)
    with pytest.raises(InputError, match="it is malformed"):
        read(nvd, json.dumps(made.nvd(*[full()] * 200)).replace("true", "yes", 1))


def node(operator, *matches, **more):
    return {"operator": operator, "cpeMatch": list(matches)} | more


@pytest.mark.parametrize(
    "operator, nodes, expected",
    [
        ("OR", [node("OR", GATE), node("OR", DOOR, WINDOWS)], {"acme:gate": [[]], "acme:door": [[]]}),
        ("AND", [node("OR", GATE), node("OR", WINDOWS, LINUX)], {"acme:gate": [["microsoft:windows or linux:kernel"]]}),
        ("AND", [node("OR", BOX), node("OR", GATE), node("OR", LINUX)], {"acme:gate": [["acme:box", "linux:kernel"]]}),
        (
            "AND",
            [node("OR", GATE), node("OR", DOOR)],
            {"acme:gate": [["acme:door"]], "acme:door": [["acme:gate before 2.4"]]},
        ),
        (
            "AND",
            [node("OR", GATE), node("OR", WINDOWS, LINUX, negate=True)],
            {"acme:gate": [["no microsoft:windows", "no linux:kernel"]]},
        ),
        (
            "AND",
            [node("OR", GATE), node("AND", BOX, LINUX, negate=True)],
            {"acme:gate": [["no acme:box or no linux:kernel"]]},
        ),
        (None, [node("AND", GATE, WINDOWS, LINUX)], {"acme:gate": [["microsoft:windows or linux:kernel"]]}),
        (None, [node("OR", GATE, negate=True), node("OR", DOOR, made.match("a:-:-"))], {"acme:door": [[]]}),
    ],
)
def test_trees_flatten_to_conditions(operator, nodes, expected):
    assert needs(one(made.cve(A, configurations=[{"operator": operator, "nodes": nodes}]))) == expected


def test_a_malformed_bound_is_an_unreadable_range_and_not_every_version():
    (scope,) = scopes(one(made.cve(A, made.match("a:acme:gate", before=2.1))))["acme:gate"]
    assert scope.affected == [Span(text="a malformed range")]


GOOD_METRIC = full()["metrics"]["cvssMetricV31"][0]
GOOD_ITEM = full()["affected"][0]["affectedData"][0]


@pytest.mark.parametrize(
    "fault",
    [
        {"metrics": {"cvssMetricV31": [7, {"cvssData": {"vectorString": []}}, GOOD_METRIC], "cvssMetricV2": None}},
        {"metrics": {"cvssMetricV31": [{"cvssData": {"vectorString": "?", "baseScore": 98}}, GOOD_METRIC]}},
        {"weaknesses": [{"description": None}, {"description": [{"value": 79}, {"value": "CWE-79"}]}]},
        {"affected": [None, {"affectedData": ["Wall", {"product": ["x"]}, GOOD_ITEM]}]},
        {"configurations": [{"nodes": [{"cpeMatch": [None, {"criteria": "?"}, GATE]}, "OR"]}]},
        {"cveTags": [{"tags": None}], "cisaActionDue": 5},
    ],
)
def test_a_malformed_part_costs_only_itself(fault):
    assert one(full(**fault)) == one(full())


@pytest.mark.parametrize("day", ["yesterday", None, 2024, "0001-01-01T00:00+05:00"])
def test_a_bad_day_costs_only_the_day(day):
    assert (one(full(published=day)).published, one(full(published=day)).claims) == ("", one(full()).claims)
    assert [record.published for record in read(nvd, old(publishedDate=day))] == [""]
    assert facts(one(full(cisaExploitAdd="soon")), "exploited") == [{}]


@pytest.mark.parametrize("fault, named", [({"id": "CVE-1"}, "CVE-1"), ({"lastModified": "soon"}, A)])
def test_a_record_that_cannot_be_placed_or_ordered_is_broken(fault, named):
    broken, sound = read(nvd, made.nvd(full(**fault), made.cve(B)))
    assert (type(broken), broken.record, sound.node) == (Broken, named, B)


@pytest.mark.parametrize("feed, key", [(made.nvd(full()), "vulnerabilities"), (old(), "CVE_Items")])
def test_only_the_id_and_the_time_of_modification_can_break_a_record(feed, key):
    for text in with_each_value_replaced(json.loads(json.dumps(feed[key][0]))):
        (item,) = nvd.parse(document(f'{{"{key}": [{text}]}}'))
        assert isinstance(item, Record) or A not in text or "isoformat" in item.reason, text


@pytest.mark.real_data
def test_real_api_pages(data):
    counted = 0
    for page in documents(data / "samples" / "api-2.0-responses.tar.xz"):
        content = page.read()
        if nvd.recognises(page.head):
            listed = [item["cve"]["id"] for item in json.loads(content)["vulnerabilities"]]
            assert [record.node for record in read(nvd, content)] == listed
            counted += len(listed)
        else:
            assert "vulnerabilities" not in json.loads(content)
    assert counted
