"""CISA's catalogue of Known Exploited Vulnerabilities, as JSON or CSV."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from threatloom.errors import InputError
from threatloom.feeds.catalogue import details_of, require_entries
from threatloom.feeds.csv_rows import Header, column_key, find_header, holds_data, rows_below
from threatloom.feeds.decoding import convert_each, decode_file
from threatloom.feeds.written_days import is_day_first, iso_day
from threatloom.files import Document
from threatloom.ontology.facts import Exploitation, Reference
from threatloom.ontology.ids import cve_id, cwe_id
from threatloom.ontology.records import Broken, FeedItem, Record, Snapshot, edge, fact
from threatloom.ontology.times import utc

FEED = "kev"

_COLUMNS = {"cveid", "dateadded"}
_ENTRIES = re.compile(rb'"vulnerabilities"\s*:\s*\[')
_URL = re.compile(r"https?://(?:(?![,;]https?://)[^\s\"<>])+")
_YES = frozenset({"known", "yes", "true"})


class _Entry(Struct, rename="camel"):
    cve: str = msgspec.field(name="cveID")
    vendor_project: str | None = None
    product: str | None = None
    vulnerability_name: str | None = None
    short_description: str | None = None
    required_action: str | None = None
    date_added: str | None = None
    due_date: str | None = None
    known_ransomware_campaign_use: str | bool | None = None
    forensic_triage: str | bool | None = None
    notes: str | None = None
    cwes: list[str] | str | None = None


class _Catalogue(Struct, rename="camel"):
    vulnerabilities: list[msgspec.Raw]
    catalog_version: str | None = None
    date_released: str | None = None


_FIELD_OF_COLUMN = {column_key(field.encode_name): field.name for field in msgspec.structs.fields(_Entry)}


def recognises(head: bytes) -> bool:
    if head.lstrip().startswith(b"{"):
        # The EU's list also says cveID, but dateReported; CVE records also say dateAdded, but cveId.
        marked = b'"catalogVersion"' in head or (b'"cveID"' in head and b'"dateAdded"' in head)
        return marked and _ENTRIES.search(head) is not None
    return find_header(head, _COLUMNS) is not None


def parse(document: Document) -> Iterator[FeedItem]:
    if header := find_header(document.head, _COLUMNS):
        catalogue = _Catalogue([])
        items = list(_csv_records(header, document))
    else:
        catalogue = decode_file(document, _Catalogue)
        items = list(convert_each(catalogue.vulnerabilities, _Entry, _record))
    broken = [item for item in items if isinstance(item, Broken)]
    # Of two listings of one CVE the earlier stands, as that is when its exploitation became known.
    listed = sorted((item for item in items if isinstance(item, Record)), key=_added, reverse=True)
    require_entries(listed, broken, "KEV entry")
    try:
        released = utc(catalogue.date_released or _added(listed[0]))
    except (ValueError, OverflowError) as error:
        raise InputError(f"its dateReleased is not a time: {error}") from error
    records = {record.node: record for record in listed}
    yield from broken
    yield Snapshot(FEED, released, list(records.values()), catalogue.catalog_version or "", rank=0 if header else 1)


def _csv_records(header: Header, document: Document) -> Iterator[Record | Broken]:
    fields = [_FIELD_OF_COLUMN.get(column) for column in header.columns]
    entries: dict[int, _Entry] = {}
    for number, cells in rows_below(header, document):
        try:
            if holds_data(header, cells):
                given = {field: cell for field, cell in zip(fields, cells, strict=False) if field}
                entries[number] = _Entry(**{"cve": "", **given})
        except ValueError as error:
            yield Broken(f"row {number}", str(error))
    day_first = is_day_first(day for entry in entries.values() for day in (entry.date_added, entry.due_date) if day)
    for number, entry in entries.items():
        try:
            entry.date_added = iso_day(entry.date_added or "", day_first=day_first)
            entry.due_date = iso_day(entry.due_date or "", day_first=day_first)
            yield _record(entry)
        except ValueError as error:
            yield Broken(f"row {number} {entry.cve.strip()[:40]}".strip(), str(error))


def _record(entry: _Entry) -> Record:
    cve = cve_id(entry.cve)
    added = utc(_tidy(entry.date_added))[:10]
    listing = Exploitation(
        added=added,
        due=utc(_tidy(entry.due_date))[:10],
        ransomware=_is_yes(entry.known_ransomware_campaign_use),
        action=_tidy(entry.required_action),
        forensic_triage=_is_yes(entry.forensic_triage),
    )
    named = entry.cwes if isinstance(entry.cwes, list) else re.findall(r"(?i)CWE[- ]?\d+", entry.cwes or "")
    claims = [
        fact(cve, "exploited", listing, public=added),
        *(edge(cve, "has_weakness", weakness) for weakness in dict.fromkeys(map(cwe_id, named)) if weakness),
        *details_of(cve, {"vendor": _tidy(entry.vendor_project), "product": _tidy(entry.product)}),
    ]
    if urls := dict.fromkeys(map(_without_punctuation, _URL.findall(entry.notes or ""))):
        claims.append(fact(cve, "references", [Reference(url) for url in urls]))
    return Record(
        FEED, cve, name=_tidy(entry.vulnerability_name), summary=_tidy(entry.short_description), claims=claims
    )


def _added(record: Record) -> str:
    return record.claims[0].public or ""


def _tidy(text: str | None) -> str:
    return " ".join((text or "").split())


def _is_yes(answer: str | bool | None) -> bool:
    return str(answer).strip().lower() in _YES


def _without_punctuation(url: str) -> str:
    """Notes are prose, so what ends a URL may belong to the sentence. Some vendors' URLs do end in a bracket."""
    url = url.rstrip(".,;:")
    return url.removesuffix(")") if url.count(")") > url.count("(") else url
