"""Sightings in the user's file, which outlasts the graph. Only the holder of the sync lock changes them."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple

from threatloom.graph import database
from threatloom.graph.user_store import USER_FILE, UserStore


class SightingRow(Struct, frozen=True, order=True, gc=False):
    cve: str
    date: str
    kind: str
    source: str
    url: str

    def cells(self) -> tuple[str, ...]:
        return astuple(self)


class UserSightings:
    def __init__(self, graph: Path) -> None:
        self._path = UserStore(graph).path

    def rows(self) -> list[SightingRow]:
        with database.reading(self._path, USER_FILE) as db:
            return [SightingRow(*row) for row in db.execute("SELECT cve, date, kind, source, url FROM sighting")]

    def fingerprint(self) -> str:
        """Changes whenever the rows do, and is empty while there are none."""
        query = "SELECT count(*), CAST(group_concat(cve || date || kind || source || url) AS BLOB) FROM sighting"
        with database.reading(self._path, USER_FILE) as db:
            count, text = db.execute(query).fetchone()
        return f"{count} {zlib.crc32(text):08x}" if count else ""

    def add(self, rows: Iterable[SightingRow]) -> None:
        self._change("INSERT OR IGNORE INTO sighting VALUES (?, ?, ?, ?, ?)", rows)

    def remove(self, rows: Iterable[SightingRow]) -> None:
        self._change("DELETE FROM sighting WHERE (cve, date, kind, source, url) = (?, ?, ?, ?, ?)", rows)

    def _change(self, statement: str, rows: Iterable[SightingRow]) -> None:
        with database.writing(self._path, USER_FILE) as db:
            db.execute("BEGIN IMMEDIATE")
            db.executemany(statement, map(astuple, rows))
            db.execute("COMMIT")
