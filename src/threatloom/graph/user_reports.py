"""Read reports in the user's file, which outlasts the graph. Only the holder of the sync lock changes them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from threatloom.graph import database
from threatloom.graph.user_store import USER_FILE, UserStore


class Said(Struct, array_like=True):
    """One fact, between public ids."""

    head: str
    relation: str
    tail: str
    confidence: float
    sentence: str


class KeptReport(Struct):
    """What a report adds to the graph. Its text is not kept, only the sentences that facts rest on."""

    id: str
    title: str
    published: str
    tlp: str
    facts: list[Said]
    exploited: list[Said]
    """Each head is a flaw that the report says is exploited."""
    names: dict[str, str]
    """Of the nodes that no feed has."""


class UserReports:
    """A `place` is the path or address that a report was read from. Copies of one report share it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def ids(self) -> list[str]:
        return [report for (report,) in self._db.execute("SELECT id FROM report ORDER BY id")]

    def get(self, report: str) -> KeptReport | None:
        row = self._db.execute("SELECT content FROM report WHERE id = ?", [report]).fetchone()
        return msgspec.json.decode(row[0], type=KeptReport) if row else None

    def at(self, place: str, *, below: str = "") -> list[str]:
        """The reports from a place, or from any that starts with it and one of the characters in `below`."""
        query = """SELECT DISTINCT report FROM report_place WHERE place = ?1
                   OR substr(place, 1, length(?1)) = ?1 AND instr(?2, substr(place, length(?1) + 1, 1)) ORDER BY 1"""
        if not below:
            return [each for (each,) in self._db.execute("SELECT report FROM report_place WHERE place = ?", [place])]
        return [report for (report,) in self._db.execute(query, [place, below])]

    def put(self, report: KeptReport, place: str) -> list[str]:
        """Return the id of any report that this one replaces, as that was read from nowhere else."""
        earlier = self.at(place)
        self._db.execute("BEGIN IMMEDIATE")
        self._db.execute("INSERT OR REPLACE INTO report VALUES (?, ?)", [report.id, msgspec.json.encode(report)])
        self._db.execute("INSERT OR REPLACE INTO report_place VALUES (?, ?)", [place, report.id])
        orphaned = """DELETE FROM report WHERE id = ?1
                      AND NOT EXISTS (SELECT 1 FROM report_place WHERE report = ?1)"""
        replaced = [each for each in earlier if self._db.execute(orphaned, [each]).rowcount]
        self._db.execute("COMMIT")
        return replaced

    def remove(self, report: str) -> None:
        self._db.execute("BEGIN IMMEDIATE")
        self._db.execute("DELETE FROM report_place WHERE report = ?", [report])
        self._db.execute("DELETE FROM report WHERE id = ?", [report])
        self._db.execute("COMMIT")


@contextmanager
def user_reports(graph: Path, *, changing: bool = False) -> Iterator[UserReports]:
    with (database.writing if changing else database.reading)(UserStore(graph).path, USER_FILE) as db:
        yield UserReports(db)
