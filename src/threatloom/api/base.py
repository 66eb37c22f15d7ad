"""What all operations share: the graph's files, and the forms that arguments come in."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from threatloom.errors import InputError

if TYPE_CHECKING:
    import sqlite3

    from threatloom.graph.user_store import UserStore

StrPath = str | os.PathLike[str]
MAX_LIMIT = 100_000


def data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("threatloom", appauthor=False)


class Base:
    def __init__(self, db: StrPath | None = None) -> None:
        """`db` defaults to THREATLOOM_DB, and else to a file in the user's data folder."""
        self.db = Path(db or os.environ.get("THREATLOOM_DB") or data_folder() / "graph.db").expanduser()

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        from threatloom.graph.database import reading
        from threatloom.graph.merge_rules import read_rules
        from threatloom.graph.merges import apply_rules
        from threatloom.graph.tables import GRAPH

        with reading(self.db, GRAPH) as db:
            if self._user().path.exists():
                apply_rules(db, read_rules(self._user().path))
            yield db

    def _user(self) -> UserStore:
        from threatloom.graph.user_store import UserStore

        return UserStore(self.db)


def each_of(given: StrPath | Sequence[StrPath]) -> list[str]:
    return [os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def paths_of(given: StrPath | Sequence[StrPath]) -> list[Path]:
    return [Path(each).expanduser() for each in each_of(given)]


def path_of(given: StrPath | None) -> Path | None:
    return None if given is None else Path(given).expanduser()


def check_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not 1 <= count <= MAX_LIMIT:
            raise InputError(f"{name.replace('_', ' ')} must be from 1 to {MAX_LIMIT:,}, not {count}")
