"""CVE JSON 5: the CNA's container, with what CISA and the CVE Program add in theirs."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from msgspec import Struct, field

from threatloom.feeds import affected, configurations
from threatloom.feeds.loose_records import json_records, optional_time, references, top_keys
from threatloom.files import Document
from threatloom.ontology import ids
from threatloom.ontology.cvss import read_cvss
from threatloom.ontology.facts import Exploitation, Scope, Ssvc
from threatloom.ontology.records import Claim, FeedItem, Record, affects_each, edge, fact
from threatloom.ontology.times import utc

MAX_REMEDY = 1000

_ID = re.compile(rb'"cveId"\s*:\s*"([^"]{1,80})"')
_CWE = re.compile(r"\bCWE[- ]?[0-9]{1,6}\b", re.IGNORECASE)
_CAPEC = re.compile(r"\s*CAPEC-0*([1-9][0-9]{0,5})\b", re.IGNORECASE)
_REFERENCE_TAGS = {
    "broken-link": "Broken Link",
    "exploit": "Exploit",
    "government-resource": "US Government Resource",
    "issue-tracking": "Issue Tracking",
    "mailing-list": "Mailing List",
    "media-coverage": "Press/Media Coverage",
    "mitigation": "Mitigation",
    "not-applicable": "Not Applicable",
    "patch": "Patch",
    "permissions-required": "Permissions Required",
    "product": "Product",
    "release-notes": "Release Notes",
    "technical-description": "Technical Description",
    "third-party-advisory": "Third Party Advisory",
    "vdb-entry": "VDB Entry",
    "vendor-advisory": "Vendor Advisory",
}


class _Part(Struct, gc=False, rename="camel"):
    pass


class _Text(_Part):
    lang: str | None = None
    value: str | None = None


class _Score(_Part):
    vector_string: str | None = None
    base_score: float | None = None


class _Content(_Part):
    timestamp: str | None = None
    options: list[dict[str, Any]] | None = None
    date_added: str | None = None


class _Other(_Part):
    type: str | None = None
    content: _Content | None = None


class _Metric(_Part):
    v4: _Score | None = field(default=None, name="cvssV4_0")
    v31: _Score | None = field(default=None, name="cvssV3_1")
    v30: _Score | None = field(default=None, name="cvssV3_0")
    v2: _Score | None = field(default=None, name="cvssV2_0")
    other: _Other | None = None


class _Problem(_Part):
    cwe_id: str | None = None
    description: str | None = None


class _ProblemType(_Part):
    descriptions: list[_Problem] | None = None


class _Impact(_Part):
    capec_id: str | None = None


class _Link(_Part):
    url: str | None = None
    tags: list[str] | None = None


class _Provider(_Part):
    short_name: str | None = None
    date_updated: str | None = None


class _Container(_Part):
    provider_metadata: _Provider | None = None
    title: str | None = None
    descriptions: list[_Text] | None = None
    rejected_reasons: list[_Text] | None = None
    items: list[affected.Affected] | None = field(default=None, name="affected")
    cpe_applicability: list[configurations.Configuration] | None = None
    metrics: list[_Metric] | None = None
    problem_types: list[_ProblemType] | None = None
    impacts: list[_Impact] | None = None
    references: list[_Link] | None = None
    solutions: list[_Text] | None = None
    workarounds: list[_Text] | None = None
    tags: list[str] | None = None


class _Containers(_Part):
    cna: _Container | None = None
    adp: list[_Container] | None = None


class _Metadata(_Part):
    cve_id: str
    state: str | None = None
    assigner_short_name: str | None = None
    date_published: str | None = None
    date_updated: str | None = None
    date_rejected: str | None = None


class _Cve(_Part):
    cve_metadata: _Metadata
    containers: _Containers | None = None


def recognises(head: bytes) -> bool:
    if b'"CVE_RECORD"' in head:
        marks: tuple[bytes, ...] = (b"dataType", b"cveMetadata", b"containers")
    elif b'"cveMetadata"' in head or (b'"containers"' in head and (b'"cna"' in head or b'"adp"' in head)):
        marks = (b"cveMetadata", b"containers")
    else:
        return False
    return any(key in marks for key in top_keys(head))


def parse(document: Document) -> Iterator[FeedItem]:
    return json_records(document, _Cve, _record, _ID)


def _record(cve: _Cve) -> Record:
    metadata, containers = cve.cve_metadata, cve.containers or _Containers()
    cna, added = containers.cna or _Container(), containers.adp or []
    providers = [container.provider_metadata or _Provider() for container in (cna, *added)]
    times = {metadata.date_rejected, *(provider.date_updated for provider in providers)} - {metadata.date_updated}
    published = optional_time(metadata.date_published)
    # The record's own time decides which copy stands, so it is the one date that may not be malformed.
    modified = max([utc(metadata.date_updated or ""), *map(optional_time, filter(None, times))]) or published
    record = Record("cve", ids.cve_id(metadata.cve_id), modified, published[:10])
    if (metadata.state or "").upper() == "REJECTED":
        record.status, record.summary = "rejected", _english(cna.rejected_reasons)
        return record
    if not containers.cna and not added:
        raise ValueError("it has no container")
    record.name, record.summary = (cna.title or "").strip(), _english(cna.descriptions)
    assigner = metadata.assigner_short_name or providers[0].short_name
    authors = [(providers[0].short_name or assigner or "CNA", "cna", cna)]
    for provider, container in zip(providers[1:], added, strict=True):
        name = provider.short_name or "ADP"
        authors.append(("CISA", "cisa", container) if name.upper().startswith("CISA") else (name, "cna", container))
    claims = [
        *(claim for name, _, container in authors for claim in _assessment(record.node, container, name)),
        *affects_each(record.node, chain.from_iterable(_targets(container, by) for _, by, container in authors)),
        *_guidance(record.node, cna, added, assigner),
    ]
    record.claims = list(dict.fromkeys(claims))
    return record


def _english(texts: list[_Text] | None) -> str:
    if not texts:
        return ""
    written = [text for text in texts if text.value]
    english = (text for text in written if (text.lang or "").lower().startswith("en"))
    return (next(english, written[0]).value or "").strip() if written else ""


def _targets(container: _Container, by: str) -> Iterator[tuple[str, Scope]]:
    if container.items:
        yield from affected.targets(container.items, by, _english(container.descriptions))
    if container.cpe_applicability:
        yield from configurations.targets(container.cpe_applicability, by)


def _assessment(cve: str, container: _Container, author: str) -> Iterator[Claim]:
    for metric in container.metrics or ():
        for version, given in (("4.0", metric.v4), ("3.1", metric.v31), ("3.0", metric.v30), ("2.0", metric.v2)):
            if given and (score := read_cvss(given.vector_string or "", author, given.base_score, version)):
                yield fact(cve, "cvss", score)
        if metric.other and metric.other.content:
            yield from _decision(cve, (metric.other.type or "").lower(), metric.other.content, author)
    for problem_type in container.problem_types or ():
        for problem in problem_type.descriptions or ():
            for written in _CWE.findall(f"{problem.cwe_id} {problem.description}"):
                if weakness := ids.cwe_id(written):
                    yield edge(cve, "has_weakness", weakness)
    for impact in container.impacts or ():
        if pattern := _CAPEC.match(impact.capec_id or ""):
            yield edge(cve, "has_attack_pattern", f"CAPEC-{pattern[1]}")


def _decision(cve: str, kind: str, content: _Content, author: str) -> Iterator[Claim]:
    if kind == "kev" and author == "CISA":
        added = optional_time(content.date_added)[:10]
        yield fact(cve, "exploited", Exploitation(added=added), public=added)
    elif kind == "ssvc":
        options = {
            name.lower().replace(" ", ""): value.lower()
            for option in content.options or ()
            for name, value in option.items()
            if isinstance(value, str)
        }
        answers = [options.get(name, "") for name in ("exploitation", "automatable", "technicalimpact")]
        if any(answers):
            day = optional_time(content.timestamp)[:10]
            yield fact(cve, "ssvc", Ssvc(answers[0], answers[1], answers[2], day), public=day)


def _guidance(cve: str, cna: _Container, added: list[_Container], assigner: str | None) -> Iterator[Claim]:
    links = [(link.url, link.tags or ()) for container in (cna, *added) for link in container.references or ()]
    yield from references(cve, links, _REFERENCE_TAGS)
    solution, workaround = _english(cna.solutions), _english(cna.workarounds)
    if solution or workaround:
        parts = [solution, workaround and f"Workaround: {workaround}"]
        yield fact(cve, "remedy", "\n".join(_bounded(part) for part in parts if part))
    details = {"assigner": assigner, "tags": sorted({tag for tag in cna.tags or () if not tag.startswith("x_")})}
    if given := {name: value for name, value in details.items() if value}:
        yield fact(cve, "details", given)


def _bounded(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= MAX_REMEDY else words[: MAX_REMEDY - 3] + "..."
