"""The newest flaws by term and by link, read from the store only as far as they are asked for."""

import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import count

from threatloom.graph.sql import read_numbers
from threatloom.infer.knn.bitsets import bitset, members, tiers
from threatloom.infer.knn.terms import match_query

RECORDS = 50_000
"""How far back to look. Twice as many estimate no better, and take longer to start."""
COMMONPLACE = 10_000

Feature = str
"""A term, which has only letters, or the id of a weakness or product."""


class Recent:
    """Each flaw has a place, newer days higher, and each feature a bitset of the places that have it."""

    def __init__(self, db: sqlite3.Connection, before: str) -> None:
        self._db = db
        records: list[int] = []
        nodes: list[int] = []
        day_ends = []
        query = """SELECT json_group_array(id), json_group_array(node) FROM record
            WHERE retired IS NULL AND published > '' AND published < ? GROUP BY published ORDER BY published DESC"""
        with closing(db.execute(query, [before])) as days:
            for day_records, day_nodes in days:
                records += read_numbers(day_records)
                nodes += read_numbers(day_nodes)
                day_ends.append(len(nodes))
                if len(nodes) >= RECORDS:
                    break
        self._nodes = [0, *reversed(nodes)]  # place 0 stays empty, so that every place is true
        self._day_starts = [len(self._nodes) - end for end in reversed(day_ends)]
        self._node_places = dict(zip(self._nodes, count()))
        self._record_places = dict(zip(records, map(self._node_places.__getitem__, nodes), strict=True))
        self._first_record = min(records, default=0)
        self._holders: dict[Feature, int] = {}
        self._commonplace: dict[str, bool] = {}
        self._wanted = (1 << len(self._nodes)) - 1

    def share(self, feature: Feature) -> float:
        """The fraction of recent flaws that have a feature."""
        return self._holding(feature).bit_count() / len(self._node_places)

    def commonplace(self, term: str) -> bool:
        """Whether so many records have a term that reading them would take longer than it is worth."""
        if term not in self._commonplace:
            query = f"SELECT 1 FROM record_text WHERE record_text MATCH ? LIMIT 1 OFFSET {COMMONPLACE}"
            self._commonplace[term] = bool(self._db.execute(query, [match_query(term)]).fetchone())
        return self._commonplace[term]

    def ranked(self, weights: Mapping[Feature, int]) -> Iterator[list[int]]:
        """Node keys by the weight of their features, then newest first. Equals come together, in no set order."""
        for tier in tiers(((self._holding(feature), weight) for feature, weight in weights.items()), self._wanted):
            while tier:
                start = self._day_starts[bisect_right(self._day_starts, tier.bit_length() - 1) - 1]
                day = tier >> start
                yield [self._nodes[start + offset] for offset in members(day)]
                tier ^= day << start

    def drop(self, keys: Iterable[int]) -> None:
        """Leave these out of later rankings."""
        self._wanted &= ~bitset(map(self._node_places.__getitem__, keys), len(self._nodes))

    def _holding(self, feature: Feature) -> int:
        if feature not in self._holders:
            self._holders[feature] = bitset(self._places(feature), len(self._nodes))
        return self._holders[feature]

    def _places(self, feature: Feature) -> Iterable[int]:
        if feature.isalpha():
            query = "SELECT json_group_array(rowid) FROM record_text WHERE record_text MATCH ? AND rowid >= ?"
            (found,) = self._db.execute(query, [match_query(feature), self._first_record]).fetchone()
            return filter(None, map(self._record_places.get, read_numbers(found)))
        query = """SELECT json_group_array(head) FROM node CROSS JOIN claim ON tail = node.id
                   WHERE key = ? AND relation IN ('affects', 'has_weakness') AND retired IS NULL"""
        (found,) = self._db.execute(query, [feature]).fetchone()
        return filter(None, map(self._node_places.get, read_numbers(found)))
