import codecs
import json
import os
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given

from advisories import assert_items_or_refusal, facts, read, scopes, tails, with_each_value_replaced
from catalogues import damaged, quickly
from threatloom.errors import InputError
from threatloom.feeds import cve, osv
from threatloom.files import documents, files_under
from threatloom.ontology.facts import Scope, Span
from threatloom.ontology.records import Broken

V3 = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"
V4 = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"


def example(number=1, **cna):
    version = {"version": "2.0", "lessThan": "2.4", "status": "affected"}
    decision = {
        "timestamp": "2099-01-05T10:00:00Z",
        "options": [{"Exploitation": "Active"}, {"Technical Impact": "total"}],
    }
    return {
        "dataType": "CVE_RECORD",
        "cveMetadata": {
            "cveId": f"CVE-2099-{number:04}",
            "state": "PUBLISHED",
            "assignerShortName": "acme",
            "datePublished": "2099-01-02T08:00:00",
            "dateUpdated": "2099-01-03T08:00:00.000Z",
        },
        "containers": {
            "cna": {
                "title": "Gate lets anyone in",
                "descriptions": [{"lang": "es", "value": "Puerta abierta."}, {"lang": "en-GB", "value": "No check."}],
                "affected": [{"vendor": "Acme", "product": "Gate", "versions": [version]}],
                "metrics": [{"cvssV3_1": {"vectorString": V3, "baseScore": 9.8}}],
                "problemTypes": [{"descriptions": [{"cweId": "CWE-306", "description": "CWE-306 No authentication"}]}],
                "impacts": [{"capecId": "CAPEC-115"}],
                "references": [{"url": "https://acme.example/1", "tags": ["vendor-advisory", "x_own"]}],
                "solutions": [{"lang": "en", "value": "Install 2.4."}],
                "workarounds": [{"lang": "en", "value": "Close the port."}],
                "tags": ["disputed"],
                **cna,
            },
            "adp": [
                {
                    "providerMetadata": {"shortName": "CISA-ADP", "dateUpdated": "2099-01-06T01:00:00+02:00"},
                    "metrics": [
                        {"other": {"type": "ssvc", "content": decision}},
                        {"other": {"type": "kev", "content": {"dateAdded": "2099-01-04"}}},
                    ],
                    "references": [{"url": "https://acme.example/1", "tags": ["patch"]}],
                }
            ],
        },
    }


def test_reads_both_containers():
    (record,) = read(cve, example())
    assert (record.feed, record.node, record.status) == ("cve", "CVE-2099-0001", "")
    assert (record.published, record.modified) == ("2099-01-02", "2099-01-05T23:00:00.000")
    assert (record.name, record.summary) == ("Gate lets anyone in", "No check.")
    assert scopes(record) == {"acme:gate": [Scope([Span(since="2.0", before="2.4")], by="cna")]}
    assert facts(record, "cvss") == [{"version": "3.1", "score": 9.8, "vector": V3, "scorer": "acme"}]
    assert facts(record, "ssvc") == [{"exploitation": "active", "technical_impact": "total", "date": "2099-01-05"}]
    assert [claim.public for claim in record.claims if claim.relation == "exploited"] == ["2099-01-04"]
    assert tails(record, "has_weakness") + tails(record, "has_attack_pattern") == ["CWE-306", "CAPEC-115"]
    assert facts(record, "references") == [[["https://acme.example/1", ["Vendor Advisory", "Patch"]]]]
    assert facts(record, "remedy") == ["Install 2.4.\nWorkaround: Close the port."]
    assert facts(record, "details") == [{"assigner": "acme", "tags": ["disputed"]}]


def test_cisa_and_cpe_applicability_join_one_claim_per_product():
    match = {"vulnerable": True, "criteria": "cpe:2.3:a:acme:gate:*", "versionEndExcluding": "2.4"}
    given = example(cpeApplicability=[{"nodes": [{"operator": "OR", "cpeMatch": [match]}]}])
    given["containers"]["adp"][0]["affected"] = given["containers"]["cna"]["affected"]
    (record,) = read(cve, given)
    assert tails(record, "affects") == ["acme:gate"]
    assert [scope.by for scope in scopes(record)["acme:gate"]] == ["cna", "cna", "cisa"]


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        lambda records: json.dumps(records, indent=0, sort_keys=True),
        lambda records: "\r\n".join(map(json.dumps, records)) + "\r\n",
    ],
)
def test_arrays_and_lines_read_as_single_records_do(mark, write):
    records = [example(1), example(2)]
    assert read(cve, mark + write(records).encode()) == read(cve, records[0]) + read(cve, records[1])


def test_recognises_a_record_whose_metadata_lies_past_the_head():
    assert read(cve, json.dumps(example(title="x" * 70_000), sort_keys=True))[0].node == "CVE-2099-0001"


@pytest.mark.parametrize(
    "other",
    [
        [{"fetchTime": "2099-01-01", "numberOfChanges": 1, "new": [{"cveId": "CVE-2099-0001"}]}],
        {"bomFormat": "CycloneDX", "attached": example()},
        {"note": "CVE_RECORD"},
    ],
)
def test_leaves_other_documents_alone(other):
    assert not cve.recognises(json.dumps(other).encode())


def test_unknown_values_load_and_a_broken_record_is_named():
    novel = example(2, metrics=[{"cvssV4_0": {"vectorString": V4, "modifiedSubIntegrityImpact": "SAFETY"}}], x_new=[1])
    lines = [json.dumps(example(1)), json.dumps(novel), json.dumps(example(3))[:-9], json.dumps(example(4))]
    first, second, third, fourth = read(cve, "\n".join(lines))
    assert [first.node, second.node, third.record, fourth.node] == [f"CVE-2099-000{n}" for n in (1, 2, 3, 4)]
    assert [score["score"] for score in facts(second, "cvss")] == [9.3]


def test_a_cut_record_is_broken_and_a_cut_array_is_refused():
    (item,) = read(cve, json.dumps(example(), indent=1)[:-20])
    assert isinstance(item, Broken) and item.record == "CVE-2099-0001"
    with pytest.raises(InputError):
        read(cve, json.dumps([example()])[:-20])


def test_a_malformed_part_costs_only_itself():
    given = example(metrics=[{"cvssV3_1": "high"}, {"cvssV3_1": {"vectorString": V4, "baseScore": "n/a"}}], impacts=3)
    given["cveMetadata"]["datePublished"] = "last week"
    (record,) = read(cve, given)
    assert [(score["version"], score["score"]) for score in facts(record, "cvss")] == [("4.0", 9.3)]
    assert (record.published, tails(record, "affects")) == ("", ["acme:gate"])


def test_apple_bounds_are_completed_from_the_description():
    versions = [{"version": "unspecified", "lessThan": bound, "status": "affected"} for bound in ("12.7", "13.6")]
    fixed = {"lang": "en", "value": "Fixed in tvOS 13.6.1, macOS Ventura 13.6 and macOS Monterey 12.7.4."}
    given = example(affected=[{"vendor": "Apple", "product": "macOS", "versions": versions}], descriptions=[fixed])
    (scope,) = scopes(read(cve, given)[0])["apple:macos"]
    assert scope.affected == [Span(before="12.7.4"), Span(since="13", before="13.6")]


def test_only_the_state_rejects():
    worded = example(descriptions=[{"lang": "en", "value": "** REJECT ** is what Gate prints."}])
    assert read(cve, worded)[0].status == ""
    rejected = example(rejectedReasons=[{"lang": "en", "value": "A duplicate."}])
    rejected["cveMetadata"]["state"] = "REJECTED"
    (record,) = read(cve, rejected)
    assert (record.status, record.summary, record.claims) == ("rejected", "A duplicate.", [])


def test_keeps_every_weakness_and_no_placeholder():
    problems = [{"cweId": "NVD-CWE-Other"}, {"cweId": "CWE-122"}, {"description": "Use after free (CWE-416)"}]
    (record,) = read(
        cve, example(problemTypes=[{"descriptions": problems}, {"descriptions": [{"cweId": "CWE-noinfo"}]}])
    )
    assert tails(record, "has_weakness") == ["CWE-122", "CWE-416"]


def test_any_value_may_have_the_wrong_type():
    for content in with_each_value_replaced(example()):
        assert_items_or_refusal(cve, content)


@quickly
@given(damaged(json.dumps(example())))
def test_damage_gives_items_or_a_refusal(content):
    assert_items_or_refusal(cve, content)


@pytest.mark.real_data
def test_the_real_records_against_a_plain_count():
    ours, plain = Counter(), Counter()
    for source in documents(Path(os.environ["THREATLOOM_DATA"], "mirror/cve5/vulnrichment.tar.xz")):
        content = source.read()
        (record,) = read(cve, content)
        ours.update([record.status or "published", *{c.relation for c in record.claims} & {"ssvc", "exploited"}])
        given = json.loads(content)
        plain[given["cveMetadata"]["state"].lower()] += 1
        if given["cveMetadata"]["state"] == "PUBLISHED":
            containers = [given["containers"]["cna"], *given["containers"].get("adp", [])]
            kinds = {
                metric.get("other", {}).get("type", "").lower() for c in containers for metric in c.get("metrics", [])
            }
            plain.update(name for kind, name in (("ssvc", "ssvc"), ("kev", "exploited")) if kind in kinds)
    assert ours == plain
    assert ours["published"] + ours["rejected"] == 62_862


@pytest.mark.real_data
def test_neither_reader_claims_another_real_file():
    root = Path(os.environ["THREATLOOM_DATA"])
    claimed = {
        (reader.__name__, path.parent.name)
        for path in files_under(root)
        for source in documents(path)
        for reader in (cve, osv)
        if reader.recognises(source.head)
    }
    assert claimed == {(cve.__name__, "cve5"), (osv.__name__, "osv")}
