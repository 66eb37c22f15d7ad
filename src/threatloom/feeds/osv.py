"""OSV advisories, in JSON or YAML, for language registries and Linux distributions."""

import re
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from threatloom.feeds.decoding import RECORD_FAULTS
from threatloom.feeds.loose_records import broken, json_records, optional_time, references, salvage, top_keys
from threatloom.feeds.osv_ranges import Range, spans_of
from threatloom.files import Document
from threatloom.ontology import ecosystems, ids
from threatloom.ontology.cvss import read_cvss
from threatloom.ontology.facts import Rating, Scope, Span
from threatloom.ontology.records import Claim, FeedItem, Record, affects, edge, fact
from threatloom.ontology.schema import ALIAS
from threatloom.ontology.times import utc

_JSON = re.compile(rb"\s*+[\[{]")
_JSON_ID = re.compile(rb'"id"\s*:\s*"([^"]{1,80})"')
_YAML = re.compile(rb"(?:[ \t]*+(?:#[^\n]*+|---)?\r?\n)*+\w++:\s")
_YAML_KEY = re.compile(rb"^(\w++):\s", re.MULTILINE)
_YAML_ID = re.compile(rb"^id: *[\"']?([^\s\"']{1,80})", re.MULTILINE)
_CONTENT_KEYS = {b"affected", b"aliases", b"details", b"summary", b"upstream", b"withdrawn"}
_ID = re.compile(r"[A-Za-z]\w{0,30}-[\w.:+-]{1,100}", re.ASCII)

# By the prefix of their ids. Any other database goes by the prefix itself.
_DATABASES = {
    prefix: name
    for name, prefixes in {
        "AlmaLinux": "ALSA ALBA ALEA",
        "Alpine": "ALPINE",
        "Bitnami": "BIT",
        "Chainguard": "CGA",
        "Debian": "DEBIAN DSA DLA DTSA",
        "GitHub": "GHSA",
        "Go": "GO",
        "Mageia": "MGASA",
        "OSV": "CVE",
        "OpenSSF": "MAL",
        "PyPA": "PYSEC",
        "Red Hat": "RHSA RHBA RHEA",
        "Rocky Linux": "RLSA RXSA",
        "RustSec": "RUSTSEC",
        "SUSE": "SUSE OPENSUSE",
        "Ubuntu": "UBUNTU USN LSN",
    }.items()
    for prefix in prefixes.split()
}
# From the most severe down.
_LEVELS = {
    "critical": "critical",
    "high": "high",
    "important": "high",
    "medium": "medium",
    "moderate": "medium",
    "low": "low",
    "negligible": "low",
    "unimportant": "none",
}
_REFERENCE_TAGS = {
    "ADVISORY": "Third Party Advisory",
    "ARTICLE": "Technical Description",
    "DISCUSSION": "Mailing List",
    "EVIDENCE": "Exploit",
    "FIX": "Patch",
    "PACKAGE": "Product",
    "REPORT": "Issue Tracking",
}


class _Part(Struct, gc=False):
    pass


class _Severity(_Part):
    type: str | None = None
    score: str | None = None


class _Package(_Part):
    ecosystem: str | None = None
    name: str | None = None


class _Specific(_Part):
    """The keys that databases put under `database_specific` and `ecosystem_specific`."""

    severity: str | None = None
    urgency: str | None = None
    ubuntu_priority: str | None = None
    cwe_ids: list[str] | None = None
    last_known_affected_version_range: str | None = None
    review_status: str | None = None
    informational: str | None = None


class _Affected(_Part):
    package: _Package | None = None
    ranges: list[Range] | None = None
    versions: list[str] | None = None
    severity: list[_Severity] | None = None
    database_specific: _Specific | None = None
    ecosystem_specific: _Specific | None = None


class _Link(_Part):
    type: str | None = None
    url: str | None = None


class _Advisory(_Part):
    id: str
    modified: str | None = None
    published: str | None = None
    withdrawn: str | None = None
    summary: str | None = None
    details: str | None = None
    aliases: list[str] | None = None
    upstream: list[str] | None = None
    related: list[str] | None = None
    severity: list[_Severity] | None = None
    affected: list[_Affected] | None = None
    references: list[_Link] | None = None
    database_specific: _Specific | None = None


def recognises(head: bytes) -> bool:
    if b"modified" not in head and b"ecosystem" not in head:
        return False
    keys: Iterable[bytes] = _YAML_KEY.findall(head) if _YAML.match(head) else top_keys(head)
    seen = set()
    for key in keys:
        seen.add(key)
        # With sorted keys, a long `affected` fills the head before the id comes.
        if (key == b"affected" and b"ecosystem" in head) or seen >= {b"id", b"modified", b"schema_version"}:
            return True
    # STIX objects have an id, a time of modification and aliases too, but always a type.
    return seen >= {b"id", b"modified"} and b"type" not in seen and not seen.isdisjoint(_CONTENT_KEYS)


def parse(document: Document) -> Iterator[FeedItem]:
    if _JSON.match(document.head):
        yield from json_records(document, _Advisory, _record, _JSON_ID)
        return
    from threatloom.feeds import plain_yaml  # only some databases' own repositories need it

    data = document.read()
    try:
        yield _record(salvage(plain_yaml.load(data), _Advisory))
    except RECORD_FAULTS as error:
        yield broken(data, _YAML_ID, 1, error)


def _record(advisory: _Advisory) -> Record:
    node = _flaw_id(advisory.id)
    if node is None:
        raise ValueError(f"{advisory.id[:60]!r} is not an advisory's id")
    published = optional_time(advisory.published)
    name, summary = (advisory.summary or "").strip(), (advisory.details or "").strip()
    record = Record("osv", node, utc(advisory.modified or "") or published, published[:10], name, summary)
    named = [entry.package.ecosystem for entry in advisory.affected or () if entry.package and entry.package.ecosystem]
    releases = sorted({ecosystems.release_of(ecosystem) for ecosystem in named} - {""})
    aliases = set() if releases else set(map(_flaw_id, advisory.aliases or ()))  # a distribution's mean "mends"
    described = (flaw for flaw in _described(advisory, bool(releases)) if flaw != node)
    claims = [edge(node, "describes", flaw, evidence=ALIAS * (flaw in aliases)) for flaw in described]
    if advisory.withdrawn:
        record.status = "withdrawn"
    else:
        claims += [*_packages(node, advisory.affected or []), *_assessment(node, advisory), *_notes(node, advisory)]
        # An advisory for several registries is in the export of each, so it shows none of them to be loaded.
        parts = {ecosystems.part_of(ecosystem) for ecosystem in named}
        record.covers = releases or (list(parts) if len(parts) == 1 else [])
    record.claims = list(dict.fromkeys(claims))
    return record


def _flaw_id(text: str) -> str | None:
    text = text.strip()
    if text.upper().startswith("CVE-"):
        return text.upper() if ids.is_cve(text.upper()) else None
    if not _ID.fullmatch(text):
        return None
    if text.islower():  # the graph reads an id in lower case as a vendor's
        prefix, _, rest = text.partition("-")
        text = f"{prefix.upper()}-{rest}"
    return text if ids.kind_of(text) == "advisory" else None


def _described(advisory: _Advisory, from_distribution: bool) -> list[str]:
    same = [flaw for flaw in map(_flaw_id, advisory.aliases or ()) if flaw]
    described = [*same, *_cves(advisory.upstream)]
    if from_distribution and not any(map(ids.is_cve, described)):  # AlmaLinux lists what it fixes under `related`
        described += _cves(advisory.related)
    return described


def _cves(texts: list[str] | None) -> list[str]:
    return [flaw for flaw in map(_flaw_id, texts or ()) if flaw and ids.is_cve(flaw)]


def _packages(node: str, entries: list[_Affected]) -> Iterator[Claim]:
    packages: dict[str, dict[str, dict[bytes, Span]]] = {}
    for entry in entries:
        named = entry.package or _Package()
        if package := ecosystems.package_of(named.ecosystem or "", named.name or ""):
            last_known = (entry.database_specific or _Specific()).last_known_affected_version_range
            spans = spans_of(package, entry.ranges or [], entry.versions or [], last_known or "")
            known = packages.setdefault(package, {}).setdefault(ecosystems.release_of(named.ecosystem or ""), {})
            known.update((msgspec.json.encode(span), span) for span in spans)
    for package, releases in packages.items():
        yield affects(node, package, (Scope([*spans.values()], release=name) for name, spans in releases.items()))


def _assessment(node: str, advisory: _Advisory) -> Iterator[Claim]:
    prefix = node.partition("-")[0]
    database = _DATABASES.get(prefix.upper(), prefix)
    entries = advisory.affected or []
    specifics = _specifics(advisory)
    words = [word for given in specifics for word in (given.severity, given.urgency, given.ubuntu_priority)]
    for severity in [*(advisory.severity or ()), *(one for entry in entries for one in entry.severity or ())]:
        if score := read_cvss(severity.score or "", database):
            yield fact(node, "cvss", score)
        else:
            words.append(severity.score)
    if database in ("AlmaLinux", "Rocky Linux"):  # "Important: openssl security update"
        words.append((advisory.summary or "").partition(":")[0])
    given_words = {word.lower().rstrip("*") for word in words if word}  # Debian stars an urgency that is NVD's
    if level := next((level for word, level in _LEVELS.items() if word in given_words), None):
        yield fact(node, "rating", Rating(level, database))
    for given in specifics:
        for weakness in filter(None, map(ids.cwe_id, given.cwe_ids or ())):
            yield edge(node, "has_weakness", weakness)


def _specifics(advisory: _Advisory) -> list[_Specific]:
    nested = (part for entry in advisory.affected or () for part in (entry.database_specific, entry.ecosystem_specific))
    return [part for part in (advisory.database_specific, *nested) if part]


def _notes(node: str, advisory: _Advisory) -> Iterator[Claim]:
    yield from references(node, [(link.url, [link.type or ""]) for link in advisory.references or ()], _REFERENCE_TAGS)
    tags = {"malicious"} if node.startswith("MAL-") else set()
    for given in _specifics(advisory):
        tags.update(filter(None, [given.informational, "unreviewed" if given.review_status == "UNREVIEWED" else ""]))
    if tags:
        yield fact(node, "details", {"tags": sorted(tags)})
