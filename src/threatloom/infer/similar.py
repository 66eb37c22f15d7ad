"""The flaws in the graph whose descriptions share a text's rarest words. The full-text index is all that it needs."""

import re
import sqlite3
from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import log
from typing import NamedTuple

import numpy as np

from threatloom.graph.sql import EACH, listed, read_numbers
from threatloom.infer.stated import Stated, read_stated
from threatloom.infer.tokens import Ints, Lexicon

QUERY_WORDS = 10
SHORTLIST = 12
POSTINGS = 1500
"""Of the records that have a word, only so many of the last to be loaded are read."""
COMPARED = 600
"""How many characters of each description."""
_REMEMBERED = 100_000

_WORD = re.compile(r"\w\w+")


class Similar(NamedTuple):
    similarity: float
    flaw: Stated


class _Words(NamedTuple):
    words: frozenset[str]
    norm: float


class _Weights(dict[str, float]):
    """A word's squared rarity. By Zipf's law its place in the lexicon tells that."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def __missing__(self, word: str) -> float:
        place = self._lexicon.numbers.get(word, len(self._lexicon))
        weight = self[word] = 0 if word.isdigit() else log(1 + place / 10) ** 2
        return weight


class SimilarFlaws:
    def __init__(self, db: sqlite3.Connection, lexicon: Lexicon, before: str = "") -> None:
        """With `before`, only flaws published before that day can be found."""
        self._db = db
        self._before = before
        self._weights = _Weights(lexicon)
        self._scores = np.zeros(db.execute("SELECT coalesce(max(id), 0) + 1 FROM record").fetchone()[0], np.float32)
        self._postings = lru_cache(maxsize=_REMEMBERED)(self._read_postings)
        self._nodes: dict[int, int] = {}
        self._flaws: dict[int, tuple[Stated, _Words] | None] = {}

    def nearest(self, flaws: Sequence[Stated]) -> list[list[Similar]]:
        """For each, the most similar first. A flaw is never its own neighbour."""
        if len(self._flaws) > _REMEMBERED:
            self._nodes, self._flaws = {}, {}
        own = [self._words(flaw.text) for flaw in flaws]
        shortlists = [self._shortlist(each.words) for each in own]
        self._read({record for records in shortlists for record in records})
        return [self._compare(*each) for each in zip(flaws, own, shortlists, strict=True)]

    def _compare(self, flaw: Stated, own: _Words, records: list[int]) -> list[Similar]:
        found, weight = [], self._weights.__getitem__
        for known in filter(None, map(self._flaws.get, {self._nodes[record] for record in records})):
            other, theirs = known
            if other.id != flaw.id:
                shared = sum(map(weight, own.words & theirs.words))
                found.append(Similar(round(shared / own.norm / theirs.norm, 4), other))
        return sorted(found, key=lambda each: (each[0], each[1].published, each[1].id), reverse=True)

    def _words(self, text: str) -> _Words:
        words = frozenset(_WORD.findall(text[:COMPARED].lower()))
        return _Words(words, sum(map(self._weights.__getitem__, words)) ** 0.5 or 1)

    def _shortlist(self, words: frozenset[str]) -> list[int]:
        scores, holders = self._scores, []
        for word in sorted(sorted(words), key=self._weights.__getitem__, reverse=True)[: 2 * QUERY_WORDS]:
            if self._weights[word] and len(records := self._postings(word)):
                holders.append(records)
                if len(holders) == QUERY_WORDS:
                    break
        if not holders:
            return []
        records = np.concatenate(holders)
        lengths = np.array(list(map(len, holders)))
        np.add.at(scores, records, np.repeat(np.log(30 * POSTINGS / (lengths + 5), dtype=np.float32), lengths))
        totals = scores[records]
        scores[records] = 0
        ranks = (totals * 8).astype(np.int64) << 32 | records  # of near equals, the last loaded wins
        if len(ranks) > (most := SHORTLIST * len(holders)):
            ranks = np.partition(ranks, -most)[-most:]
        return [rank & 0xFFFFFFFF for rank in sorted(set(ranks.tolist()))[-SHORTLIST:]]

    def _read_postings(self, word: str) -> Ints:
        query = """SELECT json_group_array(rowid) FROM (
            SELECT rowid FROM record_text WHERE record_text MATCH ? ORDER BY rowid DESC LIMIT ?)"""
        most = POSTINGS * (3 if self._before else 1)
        records = np.array(read_numbers(self._db.execute(query, [f'"{word}"', most]).fetchone()[0]), np.int64)
        return records[self._visible[records]][:POSTINGS] if self._before else records

    @cached_property
    def _visible(self) -> np.ndarray:
        query = "SELECT json_group_array(id) FROM record WHERE retired IS NULL AND published > '' AND published < ?"
        visible = np.zeros(len(self._scores), bool)
        visible[read_numbers(self._db.execute(query, [self._before]).fetchone()[0])] = True
        return visible

    def _read(self, records: set[int]) -> None:
        query = f"""SELECT record.id, iif(kind = 'vulnerability', node, 0)
                    FROM record CROSS JOIN node ON node.id = record.node WHERE record.id IN {EACH}"""
        nodes = dict(self._db.execute(query, [listed(each for each in records if each not in self._nodes)]))
        self._nodes |= nodes
        unread = {key for key in nodes.values() if key not in self._flaws}
        self._flaws |= dict.fromkeys(unread)
        for key, flaw in read_stated(self._db, unread).items():
            self._flaws[key] = flaw, self._words(flaw.text)


def votes(neighbours: Sequence[Similar], labels: Sequence[Sequence[str]]) -> dict[str, float]:
    """Each label's share of the votes of those neighbours that have any. Far ones have little say even so."""
    shares: dict[str, float] = {}
    total = 0.005 + sum(each.similarity**3 for each, own in zip(neighbours, labels, strict=True) if own)
    for each, own in zip(neighbours, labels, strict=True):
        share = each.similarity**3 / total
        for label in own:
            shares[label] = shares.get(label, 0) + share
    return shares


def backers(neighbours: Sequence[Similar], labels: Sequence[Sequence[str]]) -> dict[str, list[Similar]]:
    """The neighbours that have each label, nearest first."""
    found: dict[str, list[Similar]] = {}
    for each, own in zip(neighbours, labels, strict=True):
        for label in own:
            found.setdefault(label, []).append(each)
    return found
