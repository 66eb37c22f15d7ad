"""How alike two descriptions are. The full-text index tells how rare each word is."""

import re
import sqlite3
from collections.abc import Set
from math import fsum, log, sqrt
from typing import NamedTuple

from threatloom.infer.reasons import FILLERS
from threatloom.ontology.names import spaced

CVE = re.compile(r"CVE-\d{4}-\d{4,}", re.IGNORECASE)
UNSHARED = 0.06
"""What a word weighs that only one of the two has. Its rarity does not matter: rare ones are often mere versions."""
HOLDERS = "SELECT rowid AS id FROM record_text WHERE record_text MATCH ? LIMIT ?"
_WORD = re.compile(r"[^\W_]+")
_IDENTIFIER = re.compile(r"\b(?!v?\d)[a-z0-9]+(?:[._/:-]+[a-z0-9]+)+")
_RUNS = re.compile(r"[a-z0-9]+|[^a-z0-9]+")


class Wording(NamedTuple):
    words: frozenset[str]
    identifiers: frozenset[str]
    """Names of files, functions and the like, whole."""


def read_wording(text: str) -> Wording:
    text = CVE.sub(" ", text).lower()
    words = _WORD.findall(text)
    if not text.isascii():
        words = [part for word in words for part in _parts(word)]
    return Wording(
        frozenset(word for word in words if not word.isdigit()) - FILLERS, frozenset(_IDENTIFIER.findall(text))
    )


def _parts(word: str) -> list[str]:
    """A script without spaces is compared by its pairs of characters."""
    if not spaced(word):
        return [word]
    runs = _RUNS.findall(word)
    pairs = [run[at : at + 2] for run in runs if not run.isascii() for at in range(len(run) - 1)]
    return [*filter(str.isascii, runs), *pairs]


def phrase(word: str) -> str:
    """The full-text query that finds it."""
    return f'"{spaced(word) or word}"'


class Rarity(dict[str, float]):
    """Each word's weight, from near 0 for one in every record to 1 for one in a single record."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.records: int = db.execute("SELECT coalesce(max(id), 0) + 1 FROM record").fetchone()[0]
        self.common = max(self.records // 16, 1000)
        """Counting stops at so many records, which saves most of the time."""

    def of_count(self, holders: int) -> float:
        if holders >= self.common:
            holders = 4 * self.common
        return (log((self.records + 1) / min(max(holders, 1), self.records)) / log(self.records + 1)) ** 2

    def __missing__(self, word: str) -> float:
        query = f"SELECT count(*) FROM ({HOLDERS})"
        weight = self[word] = self.of_count(self._db.execute(query, [phrase(word), self.common]).fetchone()[0])
        return weight


def likeness(own: Wording, other: Wording, rarity: Rarity) -> float:
    """A cosine that needs the rarity of the shared words only."""
    shared = own.words & other.words
    weight = fsum(map(rarity.__getitem__, shared))
    own_mass, other_mass = (weight + UNSHARED * (len(each.words) - len(shared)) for each in (own, other))
    return weight and weight / sqrt(own_mass * other_mass)


def overlap(own: Set[str], other: Set[str]) -> float:
    shared = len(own & other)
    return shared and shared / sqrt(len(own) * len(other))
