"""The weekly XML files of CNVD, China's national vulnerability database."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from threatloom.feeds.catalogue import details_of
from threatloom.feeds.decoding import RECORD_FAULTS
from threatloom.feeds.intel.cnvd_products import split_product
from threatloom.feeds.mitre_xml import has_root
from threatloom.files import Document
from threatloom.ontology.facts import Rating, Reference, Scope, Span
from threatloom.ontology.records import Broken, Claim, FeedItem, Record, affects, edge, fact
from threatloom.ontology.schema import ALIAS
from threatloom.ontology.times import utc

if TYPE_CHECKING:
    from lxml.etree import _Element

_ID = re.compile(r"CNVD-[0-9]{4}-[0-9]{1,9}")
_CVE = re.compile(r"CVE\W([0-9]{4})\W([0-9]{4,19})")  # a few are written with spaces
_URL = re.compile(r"https?://(?:(?!https?://)[!-~])+")
_LEVELS = {"高": "high", "中": "medium", "低": "low"}


def recognises(head: bytes) -> bool:
    return has_root(head, b"vulnerabilitys")  # so spelt, as is "serverity"


def parse(document: Document) -> Iterator[FeedItem]:
    for number, entry in enumerate(document.xml().iterfind("vulnerability"), 1):
        try:
            yield _record(entry)
        except RECORD_FAULTS as error:
            yield Broken(_text(entry, "number")[:40] or f"record {number}", str(error))


def _record(entry: "_Element") -> Record:
    node = _text(entry, "number").upper()
    if not _ID.fullmatch(node):
        raise ValueError(f"{node[:40]!r} is not a CNVD number")
    opened, submitted = utc(_text(entry, "openTime")), utc(_text(entry, "submitTime"))
    title, description, remedy = (_text(entry, name) for name in ("title", "description", "formalWay"))
    title = " ".join(title.split())
    products = [product.text for product in entry.iterfind("products/product") if product.text and product.text.strip()]
    numbers = " ".join(number.text or "" for number in entry.iterfind("cves/cve/cveNumber")).upper()
    cves = sorted({f"CVE-{year}-{serial}" for year, serial in _CVE.findall(numbers)})
    listed = list(dict.fromkeys(" ".join(product.split()) for product in products))
    claims = [
        *(edge(node, "describes", cve, public=opened[:10], evidence=ALIAS) for cve in cves),
        *_affected(node, products, title, description),
        *details_of(node, {"products": listed, "submitted": submitted[:10], "finder": _text(entry, "discovererName")}),
    ]
    if level := _LEVELS.get(_text(entry, "serverity")):
        claims.append(fact(node, "rating", Rating(level, "CNVD")))
    if remedy:
        claims.append(fact(node, "remedy", remedy))
    if urls := dict.fromkeys(_URL.findall(f"{_text(entry, 'referenceLink')} {remedy}")):
        claims.append(fact(node, "references", [Reference(url) for url in urls]))
    return Record("cnvd", node, opened or submitted, opened[:10], title, description, claims=claims)


def _affected(node: str, products: list[str], title: str, description: str) -> list[Claim]:
    spans: dict[str, list[Span]] = {}
    for product, span in filter(None, (split_product(written, title, description) for written in products)):
        if span not in spans.setdefault(product, []):
            spans[product].append(span)
    return [affects(node, product, [Scope(affected, by="cnvd")]) for product, affected in spans.items()]


def _text(entry: "_Element", name: str) -> str:
    lines = (line.strip() for line in (entry.findtext(name) or "").splitlines())
    return "\n".join(filter(None, lines))
