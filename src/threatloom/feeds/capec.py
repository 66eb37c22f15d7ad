"""MITRE's Common Attack Pattern Enumeration and Classification."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from threatloom.feeds.mitre_xml import Particulars, below, has_root, numbered, read_catalogue, text, texts
from threatloom.files import Document
from threatloom.ontology.ids import kind_of
from threatloom.ontology.records import FeedItem, edge

if TYPE_CHECKING:
    from lxml.etree import _Element

_TYPES = {"Attack_Pattern": "attack_pattern", "Category": "category", "View": "view"}


def recognises(head: bytes) -> bool:
    return has_root(head, b"Attack_Pattern_Catalog")


def parse(document: Document) -> Iterator[FeedItem]:
    return read_catalogue(document, "CAPEC", _TYPES, _describe)


def _describe(entry: "_Element", node: str) -> Particulars:
    weaknesses = [numbered("CWE", link.get("CWE_ID")) for link in below(entry, "Related_Weaknesses/Related_Weakness")]
    return Particulars(
        details={
            "likelihood": text(entry, "Likelihood_Of_Attack"),
            "severity": text(entry, "Typical_Severity"),
            "prerequisites": texts(entry, "Prerequisites/Prerequisite"),
            "impacts": list(dict.fromkeys(texts(entry, "Consequences/Consequence/Impact"))),
        },
        edges=[
            *(edge(node, "exploits", weakness) for weakness in weaknesses),
            *(edge(node, "maps_to", technique) for technique in _techniques(entry)),
        ],
        mitigations=texts(entry, "Mitigations/Mitigation"),
    )


def _techniques(entry: "_Element") -> Iterator[str]:
    for mapping in below(entry, "Taxonomy_Mappings/Taxonomy_Mapping"):
        technique = "T" + text(mapping, "Entry_ID").removeprefix("T")  # CAPEC leaves the letter off
        if mapping.get("Taxonomy_Name") == "ATTACK" and kind_of(technique) == "technique":
            yield technique
