"""Which nodes are one thing. Merges are a mapping applied on reading, so any of them can be undone."""

import sqlite3
from collections.abc import Collection, Iterable

from msgspec import Struct

from threatloom.graph.sql import EACH, listed


class Merge(Struct):
    node: str
    into: str
    confidence: float
    evidence: str


class MergeRule(Struct):
    """A user's word that two nodes are, or are not, one thing. It stands over entity resolution for good."""

    node: str
    other: str
    same: bool
    reason: str
    author: str
    made: str


def usual_ids(db: sqlite3.Connection, ids: Collection[str]) -> dict[str, str]:
    """The id that users see, for each of these that has been merged into another."""
    return dict(db.execute(f"SELECT node, target FROM same_as WHERE node IN {EACH}", [listed(ids)]))


def usual_id(db: sqlite3.Connection, node_id: str) -> str:
    row = db.execute("SELECT target FROM same_as WHERE node = ?", [node_id]).fetchone()
    return row[0] if row else node_id


def usual_keys(db: sqlite3.Connection) -> dict[int, int]:
    """Every merge, by the nodes' integer keys, for work on the whole graph."""
    rows = db.execute(
        """SELECT merged.id, kept.id FROM same_as
           CROSS JOIN node AS merged ON merged.key = same_as.node CROSS JOIN node AS kept ON kept.key = target"""
    )
    return dict(rows)


def merges_of(db: sqlite3.Connection, node_id: str) -> list[Merge]:
    """All the merges of the thing that `node_id` is one of the ids of."""
    rows = db.execute("SELECT * FROM same_as WHERE target = ? ORDER BY node", [usual_id(db, node_id)])
    return [Merge(*row) for row in rows]


def set_apart(db: sqlite3.Connection) -> set[str]:
    """The nodes that a user has taken out of a merge."""
    return {node for (node,) in db.execute("SELECT node FROM overruled WHERE target IS NULL")}


def apply_rules(db: sqlite3.Connection, rules: Iterable[MergeRule]) -> None:
    """Lay a user's rules over the graph's merges, for this connection. Later ones stand over earlier ones."""
    db.execute("PRAGMA query_only = OFF")
    for rule in rules:
        own, other = usual_id(db, rule.node), usual_id(db, rule.other)
        evidence = f"{rule.author} said so" + (f": {rule.reason}" if rule.reason else "")
        changes: list[tuple[str, str | None]] = []
        if rule.same and own != other:
            followers = [merge.node for merge in merges_of(db, own)] if own == rule.node else []
            changes = [(node, other) for node in (rule.node, *followers)]
        elif not rule.same and own == other:
            changes = [(rule.other if rule.node == own else rule.node, None)]
        db.executemany("INSERT OR REPLACE INTO overruled VALUES (?, ?, 1, ?)", [(*each, evidence) for each in changes])
    db.execute("PRAGMA query_only = ON")
