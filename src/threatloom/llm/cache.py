"""Accepted answers, under a hash of their question. The file may be deleted at any time."""

import sqlite3
from contextlib import closing
from pathlib import Path


class Cache:
    """A fault here costs calls but no results, so it is noted and not raised."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fault = ""

    def get(self, question: str) -> str | None:
        rows = self._run("SELECT content FROM answer WHERE question = ?", question)
        return rows[0][0] if rows else None

    def put(self, question: str, content: str) -> None:
        self._run("INSERT OR REPLACE INTO answer VALUES (?, ?)", question, content)

    def _run(self, statement: str, *values: str) -> list[tuple[str]]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, isolation_level=None)) as db:
                db.execute("CREATE TABLE IF NOT EXISTS answer (question TEXT PRIMARY KEY, content TEXT NOT NULL)")
                return db.execute(statement, values).fetchall()
        except (sqlite3.Error, OSError) as error:
            self.fault = f"{self.path} cannot be used ({error}); delete it, or let its folder be written"
            return []
