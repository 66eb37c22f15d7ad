"""A CSAF document as one record."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from threatloom.feeds.csaf.shapes import Advisory, Header, Link, ProductTree, Publisher, Vulnerability
from threatloom.feeds.csaf.statements import Statements, by_use, remedy_text
from threatloom.feeds.csaf.tree import Tree
from threatloom.feeds.loose_records import json_records, optional_time, references, top_keys
from threatloom.files import Document
from threatloom.ontology import ids
from threatloom.ontology.cvss import read_cvss
from threatloom.ontology.names import vendor_key
from threatloom.ontology.records import Claim, FeedItem, Record, affects_each, edge, fact
from threatloom.ontology.times import utc

_ID = re.compile(rb'"id"\s*:\s*"(?!CWE-)([^"]{1,80})"')
_MARK = re.compile(rb'"csaf_version"|"acknowledgments"|"aggregate_severity"')
_RETIRED = {"csaf_withdrawn": "withdrawn", "csaf_superseded": "superseded"}
_TAGS = {"vendor": "Vendor Advisory", "coordinator": "Third Party Advisory", "vendor_fix": "Patch"}
_MAX_REMEDIES = 3


def recognises(head: bytes) -> bool:
    if b'"document"' not in head and b'"product_tree"' not in head:
        return False
    keys = set(top_keys(head))
    # With sorted keys, long acknowledgments fill the head before the version comes.
    return b"product_tree" in keys or (b"document" in keys and _MARK.search(head) is not None)


def parse(document: Document) -> Iterator[FeedItem]:
    return json_records(document, Advisory, _record, _ID)


def _record(advisory: Advisory) -> Record:
    header = advisory.document
    tracking, publisher = header.tracking, header.publisher
    node = _node_id(tracking.id, publisher)
    # Some publishers add a revision and leave the release date as it was.
    modified = max([utc(tracking.current_release_date), *(optional_time(r.date) for r in tracking.revision_history)])
    published = optional_time(tracking.initial_release_date)[:10]
    revision = re.match(r"[0-9]{1,9}", tracking.version)
    record = Record("csaf", node, modified, rank=min(int(revision[0]), 9) if revision else 0)
    status = _RETIRED.get(header.category, "")
    if ids.is_cve(node):  # the CVE's name, date and standing are not one vendor's to give
        record.key = publisher.name
    else:
        record.name, record.summary = header.title.strip(), _summary(header)
        record.published, record.status = published, status

    flaws = [(cve if ids.is_cve(cve := each.cve.strip().upper()) else node, each) for each in advisory.vulnerabilities]
    claims = [edge(node, "describes", flaw) for flaw, _ in flaws if flaw != node]
    if not status:
        tree = Tree(advisory.product_tree or ProductTree(), publisher.name)
        claims += _references(node, header.references, publisher)
        for flaw, vulnerability in flaws:
            claims += affects_each(flaw, Statements(vulnerability, tree, publisher))
            claims += _facts(flaw, vulnerability, publisher)
    tlp = _tlp(header)
    public = published if published and tlp == "clear" else None
    record.claims = [replace(claim, public=public, tlp=tlp) for claim in claims]
    return record


def _node_id(text: str, publisher: Publisher) -> str:
    """The graph tells a node's kind by its id, and reads one in lower case as a vendor's."""
    text = "-".join(text.split())
    if not text or len(text) > 200:
        raise ValueError("its tracking id is empty or too long")
    if ids.is_cve(text.upper()):
        return text.upper()
    prefix, dash, rest = text.partition("-")
    spelt = prefix.upper() + dash + rest if text.islower() else text
    return spelt if ids.kind_of(spelt) == "advisory" else f"CSAF-{vendor_key(publisher.name)}-{text}"


def _summary(header: Header) -> str:
    return "\n".join(note.text.strip() for note in header.notes if note.category in ("summary", "description"))


def _tlp(header: Header) -> str:
    label = header.distribution.tlp.label if header.distribution and header.distribution.tlp else ""
    label = label.strip().lower().removeprefix("tlp:")
    return "clear" if label in ("", "white") else label


def _references(node: str, links: Iterable[Link], publisher: Publisher) -> list[Claim]:
    tagged = ((link.url, [publisher.category if link.category == "self" else link.category]) for link in links)
    return references(node, tagged, _TAGS)


def _facts(flaw: str, vulnerability: Vulnerability, publisher: Publisher) -> Iterator[Claim]:
    for score in (*vulnerability.scores, *(metric.content for metric in vulnerability.metrics)):
        for given in filter(None, (score.cvss_v2, score.cvss_v3, score.cvss_v4)):
            if cvss := read_cvss(given.vector_string, publisher.name, given.base_score, given.version):
                yield fact(flaw, "cvss", cvss)
    for weakness in filter(None, (vulnerability.cwe, *vulnerability.cwes)):
        if cwe := ids.cwe_id(weakness.id):
            yield edge(flaw, "has_weakness", cwe)
    remedies = by_use(vulnerability.remediations)
    fixes = (Link(remedy.category, remedy.url) for remedy in remedies if remedy.category == "vendor_fix")
    yield from _references(flaw, (*vulnerability.references, *fixes), publisher)
    if texts := list(dict.fromkeys(map(remedy_text, remedies))):
        yield fact(flaw, "remedy", f"{publisher.name}: {'; '.join(texts[:_MAX_REMEDIES])}")
