import csv
import io
import json

import pytest
from hypothesis import given

from catalogues import (
    assert_sound_or_refused,
    by_node,
    damaged,
    edges,
    fact_of,
    quickly,
    read,
    real,
    with_and_without_mark,
)
from threatloom.errors import InputError
from threatloom.feeds import kev

GATE = {
    "cveID": "CVE-2099-0001",
    "vendorProject": "Acme ",
    "product": "Gate",
    "vulnerabilityName": "Acme Gate Command Injection",
    "dateAdded": "2024-03-04",
    "shortDescription": "Runs commands, as root.",
    "requiredAction": "Upgrade.",
    "dueDate": "2024-03-25",
    "knownRansomwareCampaignUse": "Known",
    "forensicTriage": "Yes",
    "notes": "See https://a.example/1, https://a.example/(2);https://a.example/3 (or https://a.example/1).",
    "cwes": ["CWE-77", "NVD-CWE-noinfo", "CWE-20", "CWE-77"],
}


def as_json(*entries, **top):
    top = {"catalogVersion": "2024.03.05", "dateReleased": "2024-03-05T17:00:01.1234Z", **top}
    return json.dumps({**top, "vulnerabilities": entries})


def as_csv(*entries, separator=","):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(GATE), delimiter=separator)
    writer.writeheader()
    writer.writerows({**entry, "cwes": ", ".join(entry.get("cwes", []))} for entry in entries)
    return out.getvalue()


@pytest.mark.parametrize("mark", with_and_without_mark)
def test_an_entry_becomes_a_dated_listing(mark):
    (snapshot,) = read(kev, mark + as_json(GATE).encode())
    (record,) = snapshot.records
    assert (snapshot.feed, snapshot.modified, snapshot.version) == ("kev", "2024-03-05T17:00:01.123", "2024.03.05")
    assert (record.name, record.summary, record.published) == (GATE["vulnerabilityName"], GATE["shortDescription"], "")
    assert fact_of(record, "exploited") == {
        "added": "2024-03-04",
        "due": "2024-03-25",
        "ransomware": True,
        "action": "Upgrade.",
        "forensic_triage": True,
    }
    assert [claim.public for claim in record.claims if claim.relation == "exploited"] == ["2024-03-04"]
    assert fact_of(record, "details") == {"vendor": "Acme", "product": "Gate"}
    assert {tail for _, _, tail in edges(snapshot)} == {"CWE-20", "CWE-77"}
    urls = [reference[0] for reference in fact_of(record, "references")]
    assert urls == ["https://a.example/1", "https://a.example/(2)", "https://a.example/3"]


@pytest.mark.parametrize("mark", with_and_without_mark)
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("above", ["", "Exploited flaws\r\n\r\n", "sep=;\r\n"])
def test_a_resaved_csv_says_what_the_json_says(mark, separator, above):
    table = as_csv({}, GATE, {}, separator=separator).replace("cveID", "CVE ID").replace("dateAdded", "DATE_ADDED")
    (from_csv,) = read(kev, mark + (above + table).encode())
    (from_json,) = read(kev, as_json(GATE))
    assert from_csv.records == from_json.records
    assert from_csv.modified == "2024-03-04T00:00:00.000"
    assert from_csv.rank < from_json.rank


@pytest.mark.parametrize(
    ("added", "due"),
    [
        ("3/4/2024", "3/25/2024"),
        ("04/03/24", "25/03/24"),
        ("04.03.2024", ""),
        ("2024/3/4", ""),
        ("4-Mar-24", ""),
        ("March 4, 2024", ""),
        ("2024-03-04 00:00:00", ""),
        ("3/4/2024 12:00 AM", "3/25/2024 12:00 AM"),
        ("45355", ""),
    ],
)
def test_other_spellings_of_a_day(added, due):
    (snapshot,) = read(kev, as_csv({**GATE, "dateAdded": added, "dueDate": due}))
    assert fact_of(snapshot.records[0], "exploited")["added"] == "2024-03-04"


@pytest.mark.parametrize(("added", "due"), [("03/04/2024", "03/05/2024"), ("25/03/2024", "04/15/2024")])
def test_an_open_order_of_day_and_month_is_not_guessed(added, due):
    with pytest.raises(InputError, match=f"{added}.*YYYY-MM-DD"):
        read(kev, as_csv({**GATE, "dateAdded": added, "dueDate": due}))


@pytest.mark.parametrize("write", [as_json, as_csv])
def test_a_broken_entry_costs_only_itself(write):
    late, bare = {"cveID": "CVE-2099-0002", "dateAdded": "soon"}, {"cveID": "cve-2099-0003", "notes": None}
    *broken, snapshot = read(kev, write(GATE, late, {"cveID": "none"}, bare))
    assert set(by_node(snapshot)) == {"CVE-2099-0001", "CVE-2099-0003"}
    assert len(broken) == 2
    assert "CVE-2099-0002" in broken[0].record


def test_the_earlier_of_two_listings_stands():
    (snapshot,) = read(kev, as_json(GATE, {**GATE, "dateAdded": "2024-03-05"}))
    assert [fact_of(record, "exploited")["added"] for record in snapshot.records] == ["2024-03-04"]


@pytest.mark.parametrize(
    "content", [as_json(), as_csv(), as_json(GATE)[:-9], as_csv(GATE)[:-9], as_json(GATE, dateReleased="today")]
)
def test_an_empty_or_broken_file_is_refused(content):
    with pytest.raises(InputError):
        read(kev, content)


def test_recognition_goes_by_content():
    assert kev.recognises(json.dumps({"vulnerabilities": [GATE]}, indent=8, sort_keys=True).encode())
    assert not kev.recognises(b'[{"cveID": "CVE-2099-0001", "dateReported": "2024/03/04"}]')
    assert not kev.recognises(b'{"vulnerabilities": [{"cveId": "CVE-2099-0001", "dateAdded": "2024-03-04"}]}')
    assert not kev.recognises(b"cve,date,kind,source,url\n")


@quickly
@given(damaged(as_json(GATE)) | damaged(as_csv(GATE, {**GATE, "cveID": "CVE-2099-0002", "dueDate": "3/25/24"})))
def test_damage_never_crashes(content):
    assert_sound_or_refused(kev, content)


@pytest.mark.real_data
def test_every_real_entry_loads():
    content, table = real("mirror/kev/*"), real("samples/known_exploited*")
    for source, entries in [
        (content, json.loads(content)["vulnerabilities"]),
        (table, csv.DictReader(io.StringIO(table.decode()))),
    ]:
        (snapshot,) = read(kev, source)
        added = {record.node: fact_of(record, "exploited")["added"] for record in snapshot.records}
        assert added == {entry["cveID"]: entry["dateAdded"] for entry in entries}
