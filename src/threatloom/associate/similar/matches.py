"""A comparison as users see it, with the paths and words that explain it."""

import re
import sqlite3
from collections.abc import Iterator, Sequence

from msgspec import Struct

from threatloom.associate.similar.measure import ATTRIBUTES, PATHS, TEXT, Comparison, naming_of, strength
from threatloom.associate.similar.profiles import Profile
from threatloom.associate.similar.routes import most_telling
from threatloom.associate.similar.wording import Rarity
from threatloom.graph.edges import Edge, read_edges
from threatloom.graph.flaws import Flaw
from threatloom.graph.lookup import names_of
from threatloom.graph.paths import Path
from threatloom.graph.relevance import rounded

SHOWN_PATHS = 3
SHOWN_WORDS = 5
NAMES_IT = "its description names the other flaw"
_TELLING = 0.1
"""The rarity of a word worth showing."""
_SCRAP = re.compile(r".|(?:m|v|r|rc|sp|beta|alpha)\d+")
"""A single letter, or a piece of a version such as 9.0.0.M1."""

Compared = tuple[Profile, Profile, Comparison]
"""The flaw asked about, another, and how they compare."""


class Match(Struct):
    id: str
    similarity: float
    strength: float | None
    text: float
    attributes: float
    structure: float
    title: str
    published: str | None
    cvss: float | None
    exploited: bool
    shared_words: list[str]
    """The rarest first."""
    paths: list[Path]


def explain(
    db: sqlite3.Connection, compared: Sequence[Compared], flaws: dict[str, Flaw], rarity: Rarity
) -> list[Match]:
    routes = [route for *_, comparison in compared for route in most_telling(comparison.routes, SHOWN_PATHS)]
    links = list(dict.fromkeys(link for route in routes for link in route.links))
    edges = dict(zip(links, read_edges(db, [[link] for link in links]), strict=True))
    names = names_of(db, list({node for route in routes for node in route.between}))

    def paths(own: Profile, other: Profile, comparison: Comparison) -> Iterator[Path]:
        ends = [own.stated.id, other.stated.id]
        if comparison.naming:
            head, tail = ends if naming_of(own, other) == comparison.naming else ends[::-1]
            edge = Edge(head, "related_to", tail, "extracted", 1, [], NAMES_IT)
            yield Path(ends, [edge], {}, rounded(comparison.naming))
        for route in most_telling(comparison.routes, SHOWN_PATHS):
            own_names = {node: names[node] for node in route.between if node in names}
            nodes = [ends[0], *route.between, ends[1]]
            yield Path(nodes, [edges[link] for link in route.links], own_names, rounded(route.relevance))

    matches = []
    for own, other, comparison in compared:
        flaw = flaws[other.stated.id]
        weight = strength(comparison, flaws[own.stated.id], flaw)
        text, attributes, structure = (round(comparison.share(group), 3) for group in (TEXT, ATTRIBUTES, PATHS))
        matches.append(
            Match(
                flaw.id,
                round(comparison.similarity, 3),
                None if weight is None else round(weight, 3),
                text,
                attributes,
                structure,
                other.title(flaw),
                other.stated.published or None,
                flaw.score,
                bool(flaw.exploited),
                _shared_words(own, other, rarity),
                sorted(paths(own, other, comparison), key=lambda path: -path.relevance),
            )
        )
    return matches


def _shared_words(own: Profile, other: Profile, rarity: Rarity) -> list[str]:
    shared = own.wording.words & other.wording.words
    words = [word for word in shared if rarity[word] >= _TELLING and not _SCRAP.fullmatch(word)]
    return sorted(words, key=lambda word: (-rarity[word], -len(word), word))[:SHOWN_WORDS]
