"""Today's probabilities, kept beside the graph until it or the model changes. A hit imports no numeric library."""

import os
import sqlite3
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from threatloom.files import replacing
from threatloom.forecast.coverage import present_day
from threatloom.forecast.model_file import FORMAT, own_path, shipped_path
from threatloom.graph.sql import EACH, listed
from threatloom.graph.status import edition, has_changed
from threatloom.ontology.ids import is_cve

_Kept = tuple[str, dict[int, Annotated[float, msgspec.Meta(ge=0, le=1)]]]


class Present:
    def __init__(self, db: sqlite3.Connection, graph: Path) -> None:
        self._db, self._graph, self._path = db, graph, Path(f"{graph}.forecast")
        self._day = present_day(db)
        models = [(path.name, path.stat()) for path in (own_path(graph), shipped_path()) if path and path.exists()]
        named = [FORMAT, edition(db), self._day, *((name, stat.st_size, stat.st_mtime_ns) for name, stat in models)]
        self._stamp = None if has_changed(db) else repr(named)
        self.known: dict[int, float] = {}
        """By node. Zero marks one that has no forecast."""
        with suppress(OSError, msgspec.MsgspecError, ValueError):
            stamp, known = msgspec.msgpack.decode(self._path.read_bytes(), type=_Kept)
            if stamp == self._stamp:
                self.known = known

    def chances(self, ids: Collection[str]) -> dict[str, float]:
        """For those that have a forecast. Only what the cache lacks is scored."""
        if not self._day:
            return {}
        cves = [flaw for flaw in ids if is_cve(flaw)]
        keys = dict(self._db.execute(f"SELECT id, key FROM node WHERE key IN {EACH}", [listed(cves)]))
        if unknown := [key for key in keys if key not in self.known]:
            from threatloom.forecast.forecaster import Forecaster

            self.keep(unknown, Forecaster(self._db, self._graph).score(unknown).by_node())
        return {flaw: self.known[key] for key, flaw in keys.items() if self.known[key]}

    def keep(self, asked: Collection[int], chances: dict[int, float]) -> None:
        self.known |= dict.fromkeys(asked, 0.0) | chances
        if self._stamp:
            # A graph on a read-only disk does without.
            with suppress(OSError), replacing(self._path, f"{os.getpid()}-{id(self)}") as file:
                file.write(msgspec.msgpack.encode((self._stamp, self.known)))
