"""Edges as users see them: every claim of the same link, joined."""

import sqlite3
import sys
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from threatloom.graph.sql import listed
from threatloom.ontology.facts import Scope
from threatloom.ontology.wording import scope_text, stated_fixes

Link = tuple[int, str, int]
"""Head, relation, tail."""

decode_scopes = msgspec.json.Decoder(list[Scope]).decode
_BASES = ("stated", "extracted", "inferred")


class Versions(Struct):
    source: str
    by: str
    """Whose statement the source passes on: "cna" or "cisa"; empty for its own."""
    text: str
    fixed_in: list[str]


class Edge(Struct):
    head: str
    relation: str
    tail: str
    basis: str
    confidence: float
    sources: list[str]
    evidence: str | None = None
    versions: list[Versions] = []


def read_edges(db: sqlite3.Connection, links: Iterable[Link]) -> list[Edge]:
    """The edge for each link, in the same order."""
    edges: dict[int, Edge] = {}
    for place, head, relation, tail, basis, confidence, feed, evidence, value in db.execute(
        """SELECT link.key, heads.key, relation, tails.key, basis, confidence, coalesce(feed, 'cpe'),
               evidence, claim.value
           FROM json_each(?) AS link
           CROSS JOIN claim ON head = json_extract(link.value, '$[0]') AND relation = json_extract(link.value, '$[1]')
               AND tail = json_extract(link.value, '$[2]') AND claim.retired IS NULL
           JOIN node AS heads ON heads.id = head
           JOIN node AS tails ON tails.id = tail
           LEFT JOIN record ON record.id = claim.record
           ORDER BY link.key, feed DESC, evidence, claim.value""",
        [listed(links)],
    ):
        edge = edges.setdefault(place, Edge(head, relation, tail, basis, confidence, []))
        if (_BASES.index(basis), -confidence) < (_BASES.index(edge.basis), -edge.confidence):
            edge.basis, edge.confidence = basis, confidence
        if feed not in edge.sources:
            edge.sources.append(feed)
        edge.evidence = edge.evidence or evidence
        for scope in decode_scopes(value) if value else ():
            edge.versions.append(Versions(feed, scope.by, scope_text(scope, sys.maxsize), stated_fixes(scope)))
    return list(edges.values())
