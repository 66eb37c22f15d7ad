"""How alike two flaws are, by their text, their attributes and the paths between them; and how much that matters."""

import sqlite3
from collections.abc import Collection, Sequence
from datetime import date
from functools import lru_cache
from math import exp, sqrt
from typing import NamedTuple

from threatloom.associate.similar.profiles import Profile
from threatloom.associate.similar.routes import Route, Router, total_relevance
from threatloom.associate.similar.wording import Rarity, likeness, overlap
from threatloom.graph.flaws import LEVELS, Flaw
from threatloom.graph.relevance import discount


class Parts(NamedTuple):
    """Each from 0 to 1."""

    words: float
    identifiers: float
    vendor: float
    vector: float
    age: float
    paths: float


WEIGHTS = Parts(words=0.56, identifiers=0.1, vendor=0.1, vector=0.08, age=0.02, paths=0.14)
"""They add up to 1. `benchmarks/similar.py --tune` fits them."""
TEXT, ATTRIBUTES, PATHS = slice(0, 2), slice(2, 5), slice(5, 6)
NAMING = 0.4
"""How much of the way to 1 a similarity goes when one description names the other flaw, and no third."""

# Where either lacks the attribute, they count as neither like nor unlike.
_UNKNOWN_VECTOR, _UNKNOWN_AGE = 0.45, 0.4
_HALF_LIKE_DAYS = 730


class Comparison(NamedTuple):
    parts: Parts
    naming: float
    routes: list[Route]

    @property
    def similarity(self) -> float:
        hybrid = self.share(slice(None))
        return hybrid + (1 - hybrid) * NAMING * self.naming

    def share(self, group: slice) -> float:
        weights, parts = list(WEIGHTS)[group], list(self.parts)[group]
        return sum(weight * part for weight, part in zip(weights, parts, strict=True)) / sum(weights)


class Comparer:
    def __init__(self, db: sqlite3.Connection, flaws: Collection[Profile], rarity: Rarity) -> None:
        """Only `flaws` can be compared."""
        self.rarity = rarity
        self._router = Router(db, flaws)

    def compare(self, own: Profile, other: Profile) -> Comparison:
        """The similarity is the same either way round."""
        router = self._router
        routes = router.routes(own, other)
        vendors = router.vendors(own) & router.vendors(other)
        parts = Parts(
            likeness(own.wording, other.wording, self.rarity),
            overlap(own.wording.identifiers, other.wording.identifiers),
            discount(min(map(router.degree, vendors))) if vendors else 0,
            _vector_likeness(own, other),
            _age_likeness(own.stated.published, other.stated.published),
            1 - exp(-total_relevance(routes)),
        )
        return Comparison(parts, max(naming_of(own, other), naming_of(other, own)), routes)


def naming_of(own: Profile, other: Profile) -> float:
    """Some descriptions list dozens of flaws only to say that they are different ones."""
    return 1 / len(own.named - {own.stated.id}) if other.stated.id in own.named else 0


def strength(comparison: Comparison, own: Flaw, other: Flaw) -> float | None:
    """Similarity times connection times impact. None if the impact of neither is known."""
    impacts = [impact for impact in map(_impact, (own, other)) if impact is not None]
    if not impacts:
        return None
    connection = (1 + max(comparison.parts.paths, comparison.naming)) / 2
    return comparison.similarity * connection * sqrt(impacts[0] * impacts[-1])


def _impact(flaw: Flaw) -> float | None:
    """Being exploited takes it halfway to 1."""
    score = LEVELS.get(flaw.severity or "") if flaw.score is None else flaw.score
    if flaw.exploited:
        return 1 if score is None else (1 + score / 10) / 2
    return None if score is None else score / 10


def _vector_likeness(own: Profile, other: Profile) -> float:
    agreements = (
        [_agreement(own.stated.metrics, other.stated.metrics)] if own.stated.metrics and other.stated.metrics else []
    )
    agreements += [
        _agreement(tuple(ours.split("/")), tuple(theirs.split("/")))
        for ours in own.stated.other_vectors
        for theirs in other.stated.other_vectors
        if ours[:3] == theirs[:3]  # of one version
    ]
    return (sum(agreements) / len(agreements)) ** 3 if agreements else _UNKNOWN_VECTOR


@lru_cache(maxsize=10_000)
def _agreement(own: Sequence[str], other: Sequence[str]) -> float:
    return sum(map(str.__eq__, own, other)) / min(len(own), len(other))


def _age_likeness(own: str, other: str) -> float:
    if not own or not other:
        return _UNKNOWN_AGE
    return 1 / (1 + abs((date.fromisoformat(own) - date.fromisoformat(other)).days) / _HALF_LIKE_DAYS)
