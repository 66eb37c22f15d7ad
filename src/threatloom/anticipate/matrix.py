"""The graph's copy of ATT&CK, numbered for arithmetic. What is predicted is a parent technique."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threatloom.errors import InputError

Array = NDArray[Any]

_RECORDS = """SELECT key, name, summary, feed, status FROM node CROSS JOIN record ON record.node = node.id
    WHERE key BETWEEN 'T0' AND 'T:' AND feed LIKE 'attack-%' AND retired IS NULL ORDER BY key, status = ''"""
_TACTICS = """SELECT key, name, json_extract(CAST(value AS TEXT), '$.order') FROM node
    CROSS JOIN record ON record.node = node.id
    CROSS JOIN claim ON claim.record = record.id AND relation = 'details' AND claim.retired IS NULL
    WHERE key BETWEEN 'TA0' AND 'TA:' AND feed LIKE 'attack-%' AND record.retired IS NULL"""
# Only what MITRE says: a report's or another bundle's edges may be restricted, or merely extracted.
_EDGES = """SELECT heads.key, node.key, coalesce(evidence, '') FROM node
    CROSS JOIN claim ON tail = node.id AND relation = ? AND claim.retired IS NULL
    CROSS JOIN record ON record.id = claim.record AND feed LIKE 'attack-%'
    CROSS JOIN node AS heads ON heads.id = head
    WHERE node.key BETWEEN 'T0' AND 'TB' ORDER BY 1, 2"""


class Technique(NamedTuple):
    name: str
    summary: str
    domain: str
    status: str


class Tactic(NamedTuple):
    name: str
    order: int


def parent_of(technique: str) -> str:
    return technique.partition(".")[0]


class Matrix:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.known = {
            key: Technique(name, summary, feed.removeprefix("attack-"), status)
            for key, name, summary, feed, status in db.execute(_RECORDS)
        }
        live = [key for key, each in self.known.items() if not each.status]
        self.parents = [key for key in live if key == parent_of(key)]
        if not self.parents:
            raise InputError("the graph holds no ATT&CK techniques; run `threatloom sync` first")
        places = {key: place for place, key in enumerate(self.parents)}
        self.techniques = [key for key in live if parent_of(key) in places]
        self._current = {key: key for key in self.techniques}
        successors = {old: new for old, new, _ in db.execute(_EDGES, ["revoked_by"])}
        while found := {old: self._current[new] for old, new in successors.items() if new in self._current}:
            self._current = found | self._current
            successors = {old: new for old, new in successors.items() if old not in found}
        self._places = {key: places[parent_of(now)] for key, now in self._current.items()}
        self.domains = np.array([self.known[key].domain for key in self.parents])

        self.tactics = {key: Tactic(name, order or 0) for key, name, order in db.execute(_TACTICS)}
        self.tactics_of: list[list[Tactic]] = [[] for _ in self.parents]
        for technique, tactic, _ in db.execute(_EDGES, ["in_tactic"]):
            if technique in places and tactic in self.tactics:
                self.tactics_of[places[technique]].append(self.tactics[tactic])
        for own in self.tactics_of:
            own.sort(key=lambda tactic: tactic.order)

        self.uses: dict[str, dict[str, str]] = defaultdict(dict)
        """For each group, campaign and piece of software: its techniques, and how it used each."""
        for user, technique, procedure in db.execute(_EDGES, ["uses"]):
            if now := self.current(technique):
                self.uses[user][now] = procedure

    def current(self, technique: str) -> str | None:
        """Its id today, past any revocations. A sub-technique that this release lacks counts as its parent."""
        return self._current.get(technique) or self._current.get(parent_of(technique))

    def place(self, technique: str) -> int | None:
        """The number of its parent."""
        return self._places.get(technique, self._places.get(parent_of(technique)))

    def places(self, techniques: Iterable[str]) -> list[int]:
        return [place for place in map(self.place, techniques) if place is not None]

    def among(self, places: Sequence[int]) -> Array:
        """Which parents are in the same domain as one of these: Enterprise, Mobile or ICS."""
        return np.isin(self.domains, self.domains[list(places)])

    def rows(self, sets: Sequence[Iterable[str]]) -> Array:
        """(sets, parents), 1 where the set holds the parent or a sub-technique of it."""
        held = np.zeros((len(sets), len(self.parents)), np.float32)
        for row, techniques in zip(held, sets, strict=True):
            row[self.places(techniques)] = 1
        return held

    def tactic_shares(self) -> tuple[list[Tactic], Array]:
        """(parents, tactics): each technique spread evenly over its tactics."""
        tactics = sorted(set(self.tactics.values()))
        member = np.array([[tactic in own for tactic in tactics] for own in self.tactics_of], np.float32)
        return tactics, member / np.maximum(member.sum(1, keepdims=True), 1)
