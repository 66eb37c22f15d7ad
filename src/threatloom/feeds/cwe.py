"""MITRE's Common Weakness Enumeration."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from threatloom.feeds.mitre_xml import Particulars, below, has_root, numbered, read_catalogue, text, texts
from threatloom.files import Document
from threatloom.ontology.records import FeedItem, edge

if TYPE_CHECKING:
    from lxml.etree import _Element

# CVE records cite all four as their weakness. CWE 5.0 renamed categories to groupings.
_TYPES = {"Weakness": "weakness", "Category": "category", "Grouping": "grouping", "View": "view"}


def recognises(head: bytes) -> bool:
    return has_root(head, b"Weakness_Catalog")


def parse(document: Document) -> Iterator[FeedItem]:
    return read_catalogue(document, "CWE", _TYPES, _describe)


def _describe(entry: "_Element", node: str) -> Particulars:
    patterns = below(entry, "Related_Attack_Patterns/Related_Attack_Pattern")
    return Particulars(
        details={
            "mapping_usage": text(entry, "Mapping_Notes/Usage"),
            "likelihood": text(entry, "Likelihood_Of_Exploit"),
            "impacts": list(dict.fromkeys(texts(entry, "Common_Consequences/Consequence/Impact"))),
        },
        edges=[edge(numbered("CAPEC", pattern.get("CAPEC_ID")), "exploits", node) for pattern in patterns],
        mitigations=texts(entry, "Potential_Mitigations/Mitigation/Description"),
    )
