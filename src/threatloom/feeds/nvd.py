"""NVD's CVE records: API pages and bulk files in the 2.0 shape, and the retired 1.1 files."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from threatloom.feeds import affected, configurations
from threatloom.feeds.affected import Affected
from threatloom.feeds.configurations import Configuration
from threatloom.feeds.decoding import convert_each, decode
from threatloom.feeds.json_array import array_items
from threatloom.feeds.loose_records import optional_time, salvage
from threatloom.files import Document
from threatloom.ontology.cvss import read_cvss
from threatloom.ontology.facts import Exploitation, Reference, Ssvc
from threatloom.ontology.ids import cve_id, cwe_id
from threatloom.ontology.records import Claim, FeedItem, Record, affects_each, edge, fact
from threatloom.ontology.times import utc

T = TypeVar("T")

_ARRAY = re.compile(rb'"(vulnerabilities|CVE_Items)"\s*:\s*\[')
_ITEM = re.compile(rb'"cve"\s*:\s*\{')
_NVD, _CISA = "nvd@nist.gov", "134c704f-9b21-4f2e-91b3-4a467353bcc0"
_SCORERS = {_NVD: "NVD", _CISA: "CISA"}
_AUTHORS = {_NVD: "", _CISA: "cisa"}
# The 1.1 shape has no status field; these are the two openings that NVD itself gave rejected records.
_OLD_REJECTIONS = ("** REJECT **", "Rejected reason:")


def recognises(head: bytes) -> bool:
    if b'"CVE_Items"' in head:
        return _ARRAY.search(head) is not None
    array = _ARRAY.search(head) if b'"vulnerabilities"' in head else None
    return bool(array and (b'"NVD_CVE"' in head or b'"totalResults"' in head or _ITEM.search(head, array.end())))


def parse(document: Document) -> Iterator[FeedItem]:
    for array in _ARRAY.finditer(document.head):
        raws = chain.from_iterable(array_items(document, array.end()))
        if array[1] == b"CVE_Items":
            return convert_each(raws, _OldItem, _old_record, _sound_parts)
        return convert_each(raws, _Item, _record, _sound_parts)
    return iter(())


def _sound_parts(raw: msgspec.Raw, shape: type[T]) -> T:
    try:
        return decode(raw, shape)
    except msgspec.ValidationError as error:
        try:
            return salvage(msgspec.json.decode(raw), shape)
        except msgspec.ValidationError:
            raise error from None  # it names the part at fault, which by now has been left out


class _Shape(Struct, rename="camel", gc=False):
    pass


class _Text(_Shape):
    value: str = ""
    lang: str = "en"


class _Weakness(_Shape):
    description: list[_Text] = []


class _Link(_Shape):
    url: str = ""
    tags: list[str] | None = None


class _Vector(_Shape):
    vector_string: str = ""
    base_score: float | None = None


class _Decision(_Shape):
    options: list[dict[str, str]] = []
    timestamp: str = ""


class _Metric(_Shape):
    source: str = ""
    cvss_data: _Vector | None = None
    ssvc_data: _Decision | None = None


class _Metrics(_Shape):
    cvss_metric_v40: list[_Metric] = []
    cvss_metric_v31: list[_Metric] = []
    cvss_metric_v30: list[_Metric] = []
    cvss_metric_v2: list[_Metric] = []
    ssvc_v203: list[_Metric] = []


class _Statement(_Shape):
    source: str = ""
    affected_data: list[Affected] = []


class _Tags(_Shape):
    tags: list[str] = []


class _Cve(_Shape):
    id: str
    last_modified: str = ""
    published: str = ""
    source_identifier: str = ""
    vuln_status: str = ""
    cve_tags: list[_Tags] | None = None
    descriptions: list[_Text] | None = None
    metrics: _Metrics | None = None
    weaknesses: list[_Weakness] | None = None
    configurations: list[Configuration] | None = None
    affected: list[_Statement] | None = None
    references: list[_Link] | None = None
    cisa_exploit_add: str | None = None
    cisa_action_due: str | None = None
    cisa_required_action: str | None = None
    cisa_vulnerability_name: str | None = None


class _Item(_Shape):
    cve: _Cve


def _record(item: _Item) -> Record:
    cve = item.cve
    flaw = cve_id(cve.id)
    name = cve.cisa_vulnerability_name or ""
    summary = _english(cve.descriptions)
    record = Record("nvd", flaw, utc(cve.last_modified), optional_time(cve.published)[:10], name, summary, rank=2)
    if cve.vuln_status.lower() == "rejected":
        record.status = "rejected"
        return record

    stated = list(configurations.targets(cve.configurations or ()))
    for statement in cve.affected or ():
        stated += affected.targets(statement.affected_data, _AUTHORS.get(statement.source, "cna"), summary)
    claims = record.claims = affects_each(flaw, stated) + _weaknesses_and_links(flaw, cve.weaknesses, cve.references)
    if metrics := cve.metrics:
        scored = (metrics.cvss_metric_v40, metrics.cvss_metric_v31, metrics.cvss_metric_v30, metrics.cvss_metric_v2)
        for version, given in zip(("4.0", "3.1", "3.0", "2.0"), scored, strict=True):
            for metric in given:
                claims += _score(flaw, metric.cvss_data, _SCORERS.get(metric.source, metric.source), version)
        claims += [fact(flaw, "ssvc", _ssvc(metric.ssvc_data)) for metric in metrics.ssvc_v203 if metric.ssvc_data]
    if cve.cisa_exploit_add:
        added = optional_time(cve.cisa_exploit_add)[:10]
        listing = Exploitation(added=added, due=cve.cisa_action_due or "", action=cve.cisa_required_action or "")
        claims.append(fact(flaw, "exploited", listing, public=added))
    tags = [tag for block in cve.cve_tags or () for tag in block.tags]
    details = {"assigner": cve.source_identifier, "nvd_status": cve.vuln_status, "tags": tags}
    claims.append(fact(flaw, "details", {key: value for key, value in details.items() if value}))
    return record


def _ssvc(decision: _Decision) -> Ssvc:
    chosen = {key: value.lower() for option in decision.options for key, value in option.items()}
    points = (chosen.get(key, "") for key in ("exploitation", "automatable", "technicalImpact"))
    return Ssvc(*points, date=decision.timestamp[:10])  # type: ignore[misc]


def _english(texts: list[_Text] | None) -> str:
    for text in texts or ():
        if text.lang.startswith("en"):
            return text.value.strip()
    return texts[0].value.strip() if texts else ""


def _score(flaw: str, vector: _Vector | None, scorer: str, version: str) -> Iterable[Claim]:
    score = read_cvss(vector.vector_string, scorer, vector.base_score, version) if vector else None
    return (fact(flaw, "cvss", score),) if score else ()


def _weaknesses_and_links(flaw: str, weaknesses: list[_Weakness] | None, links: list[_Link] | None) -> list[Claim]:
    named = {cwe_id(text.value): None for block in weaknesses or () for text in block.description}
    claims = [edge(flaw, "has_weakness", weakness) for weakness in named if weakness]
    if links:  # NVD lists a link once for each organisation that supplied it
        distinct = {link.url: Reference(link.url, link.tags or []) for link in links if link.url}
        claims.append(fact(flaw, "references", list(distinct.values())))
    return claims


class _OldMeta(Struct, rename="upper", gc=False):
    id: str
    assigner: str | None = None


class _OldLists(Struct, gc=False):
    """The 1.1 shape wraps each list in an object of its own."""

    problemtype_data: list[_Weakness] | None = None
    reference_data: list[_Link] | None = None
    description_data: list[_Text] | None = None


class _OldCve(Struct, gc=False):
    meta: _OldMeta = field(name="CVE_data_meta")
    problemtype: _OldLists = field(default_factory=_OldLists)
    references: _OldLists = field(default_factory=_OldLists)
    description: _OldLists = field(default_factory=_OldLists)


class _OldMetric(_Shape):
    cvss_v3: _Vector | None = None
    cvss_v2: _Vector | None = None


class _OldImpact(_Shape):
    base_metric_v3: _OldMetric | None = None
    base_metric_v2: _OldMetric | None = None


class _OldItem(_Shape):
    cve: _OldCve
    last_modified_date: str = ""
    published_date: str = ""
    configurations: Configuration | None = None
    impact: _OldImpact | None = None


def _old_record(item: _OldItem) -> Record:
    cve = item.cve
    flaw = cve_id(cve.meta.id)
    summary = _english(cve.description.description_data)
    published = optional_time(item.published_date)[:10]
    record = Record("nvd", flaw, utc(item.last_modified_date), published, "", summary, rank=1)
    if summary.startswith(_OLD_REJECTIONS):
        record.status = "rejected"
        return record

    claims = record.claims = affects_each(
        flaw, configurations.targets([item.configurations] if item.configurations else ())
    )
    claims += _weaknesses_and_links(flaw, cve.problemtype.problemtype_data, cve.references.reference_data)
    for metric in (item.impact.base_metric_v3, item.impact.base_metric_v2) if item.impact else ():
        if metric:
            claims += _score(flaw, metric.cvss_v3 or metric.cvss_v2, "NVD", "3.0" if metric.cvss_v3 else "2.0")
    if cve.meta.assigner:
        claims.append(fact(flaw, "details", {"assigner": cve.meta.assigner}))
    return record
