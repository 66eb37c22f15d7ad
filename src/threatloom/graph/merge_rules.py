"""Forcing and undoing merges. The rules are kept in the user's file, by public ids."""

import getpass
import sqlite3
from pathlib import Path

from msgspec.structs import astuple

from threatloom.errors import InputError
from threatloom.graph import database
from threatloom.graph.lookup import by_id
from threatloom.graph.merges import MergeRule, usual_id
from threatloom.graph.user_store import USER_FILE
from threatloom.ontology.ids import is_cve
from threatloom.ontology.times import now

_ALIKE = {"advisory": "vulnerability", "tool": "malware"}


def read_rules(user_file: Path) -> list[MergeRule]:
    with database.reading(user_file, USER_FILE) as db:
        rows = db.execute("SELECT * FROM merge_rule ORDER BY made, node, other")
        return [MergeRule(node, other, bool(same), *rest) for node, other, same, *rest in rows]


def new_rule(
    db: sqlite3.Connection, node: str, other: str | None, same: bool, reason: str, author: str | None
) -> MergeRule:
    """Without `other`, it is about whatever `node` is merged into."""
    first = by_id(db, node)
    second = by_id(db, other or usual_id(db, first.id)) if first else None
    if not first or not second:
        raise InputError(f"no node has the id {other if first else node!r}; `threatloom show NAME` gives ids")
    if first == second:
        raise InputError(f"both ids are {first.id}" if other else f"{first.id} is not merged into another node")
    if same and _ALIKE.get(first.kind, first.kind) != _ALIKE.get(second.kind, second.kind):
        raise InputError(f"{first.id} ({first.kind}) and {second.id} ({second.kind}) are not of one kind")
    if same and is_cve(first.id):
        if is_cve(usual_id(db, second.id)):
            raise InputError("two CVEs are never merged; record a decision about the one that does not apply")
        first, second = second, first
    return MergeRule(first.id, second.id, same, reason.strip(), (author or "").strip() or getpass.getuser(), now())


def store_rule(user_file: Path, rule: MergeRule) -> None:
    with database.writing(user_file, USER_FILE) as db:
        db.execute("BEGIN IMMEDIATE")
        db.execute("DELETE FROM merge_rule WHERE node = ? AND other = ?", [rule.other, rule.node])
        db.execute("INSERT OR REPLACE INTO merge_rule VALUES (?, ?, ?, ?, ?, ?)", astuple(rule))
        db.execute("COMMIT")
