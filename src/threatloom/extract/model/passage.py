"""A text with what is marked on it: a labelled example, or a model's answer. Offsets count characters."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from msgspec import Struct

RELATIONS, TECHNIQUES = "relations", "techniques"
REFERENT = "referent"
"""The kind of "the group" and "it", which stand for something named elsewhere."""


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    confidence: float = 1.0

    def overlap(self, other: "Span") -> float:
        """Intersection over union."""
        shared = min(self.end, other.end) - max(self.start, other.start)
        return max(shared, 0) / (max(self.end, other.end) - min(self.start, other.start))


class Link(NamedTuple):
    head: Span
    relation: str
    tail: Span
    confidence: float = 1.0


class Passage(Struct):
    text: str
    entities: list[Span] = []
    links: list[Link] = []
    techniques: dict[str, float] = {}
    complete: frozenset[str] | None = None
    """The kinds of entity, and RELATIONS or TECHNIQUES, of which every one is marked. None is all but techniques."""
    share: float = 1.0
    """Its chance of being in each epoch."""

    def is_complete(self, label: str) -> bool:
        return label != TECHNIQUES if self.complete is None else label in self.complete

    def sure_entities(self, threshold: float) -> list[Span]:
        """Where they overlap, the surest."""
        kept: list[Span] = []
        for span in sorted(self.entities, key=lambda each: -each.confidence):
            if span.confidence >= threshold and not any(map(span.overlap, kept)):
                kept.append(span)
        return sorted(kept)

    def triple(self, link: Link) -> tuple[str, str, str]:
        return self.text[link.head.start : link.head.end], link.relation, self.text[link.tail.start : link.tail.end]


class Labels(Struct, frozen=True):
    """What a model can say, in the order of its outputs."""

    kinds: tuple[str, ...]
    relations: tuple[str, ...]
    techniques: tuple[str, ...] = ()
    width: int = 8
    """The most words in an entity."""
    most_links: int = 10


def merge_duplicates(links: list[Link], above: float = 0.4) -> list[Link]:
    """Of links that differ only in how far their ends reach, the surest stays."""
    kept: list[Link] = []
    for link in sorted(links, key=lambda each: -each.confidence):
        if not any(
            link.relation == each.relation and min(link.head.overlap(each.head), link.tail.overlap(each.tail)) > above
            for each in kept
        ):
            kept.append(link)
    return kept


def places_of(text: str, words: str, kind: str) -> list[Span]:
    """Whole words if there are any, as they are written if they are, and with any spacing."""
    core = r"\s+".join(map(re.escape, words.split()))
    for pattern in (rf"(?<!\w){core}(?!\w)", core, f"(?i){core}") if core else ():
        if spans := [Span(*found.span(), kind) for found in re.finditer(pattern, text)]:
            return spans
    return []


def nearest_link(heads: Sequence[Span], relation: str, tails: Sequence[Span]) -> Link | None:
    links = (Link(head, relation, tail) for head, tail in product(heads, tails))
    return min(
        links, key=lambda each: (each.head.overlap(each.tail), abs(each.head.start - each.tail.start)), default=None
    )
