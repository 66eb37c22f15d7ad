"""One graph's forecasts for one day."""

import sqlite3
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from threatloom.errors import ThreatloomError
from threatloom.forecast.coverage import choose_day
from threatloom.forecast.days import Floats, Ints, day_of, iso_of
from threatloom.forecast.evidence import Exploited, read_exploited
from threatloom.forecast.features import Features, Scene
from threatloom.forecast.flaws import Flaws, published_keys, read_table
from threatloom.forecast.lexicon import Lexicon
from threatloom.forecast.model import Model, chance_of, find_model, load_model
from threatloom.forecast.model_file import past_path
from threatloom.forecast.present import Present
from threatloom.graph.status import edition, has_changed
from threatloom.infer.order import Tell


class Scored(NamedTuple):
    scene: Scene
    rows: Ints
    features: Features
    log_odds: Floats

    def by_node(self) -> dict[int, float]:
        return dict(zip(self.scene.flaws.keys[self.rows].tolist(), rounded(self.log_odds).tolist(), strict=True))


class Forecaster:
    def __init__(
        self, db: sqlite3.Connection, graph: Path, as_of: str | None = None, tell: Tell = lambda _: None
    ) -> None:
        self._db, self._graph, self._tell = db, graph, tell
        self.day, self.is_present = day_of(choose_day(db, as_of)), as_of is None
        self._whole: Flaws | None = None

    @cached_property
    def _evidence(self) -> dict[int, list[Exploited]]:
        return read_exploited(self._db)

    @cached_property
    def exploited(self) -> dict[int, Exploited]:
        """The nodes that were known to be exploited, on anyone's word."""
        last = "9" if self.is_present else iso_of(self.day)
        return {key: found[0] for key, found in self._evidence.items() if found[0].day <= last}

    @cached_property
    def model(self) -> Model:
        """Weights that have seen later evidence would flatter a forecast of the past, so such a day gets its own."""
        day = iso_of(self.day)
        if model := find_model(self._graph, None if self.is_present else day):
            return model
        path = past_path(self._graph)
        with suppress(ThreatloomError):
            model = load_model(path)
            if (model.card.as_of, model.card.edition) == (day, edition(self._db)) and not has_changed(self._db):
                return model
        from threatloom.forecast.learn.run import Lessons

        self._tell(f"every model at hand has seen evidence from after {day}, so one is being fitted for that day")
        self._whole = read_table(self._db, self.day, None, self._evidence)
        model = Lessons(self._db, self._whole, self.day, "boosted", lambda _: None).fit()
        model.card.edition = edition(self._db)
        with suppress(OSError):
            model.save(path)
        return model

    def score(self, keys: Collection[int]) -> Scored:
        """Those of the nodes that are standing, published CVEs, not known to be exploited."""
        model, wanted = self.model, [key for key in keys if key not in self.exploited]
        flaws = self._whole or read_table(self._db, self.day, wanted, self._evidence, self.is_present)
        scene, rows = Scene(Lexicon(model.arrays, flaws), self.day), np.flatnonzero(np.isin(flaws.keys, wanted))
        features = model.describe(scene, rows)
        return Scored(scene, rows, features, model.log_odds(features))

    def likeliest(self, count: int) -> Scored:
        """At least that many of the likeliest flaws, if there are so many."""
        keys = [key for key in published_keys(self._db, self.day) if key not in self.exploited]
        if not self.is_present:
            return self.score(keys)
        present = Present(self._db, self._graph)
        if not all(key in present.known for key in keys):
            scored = self.score(keys)
            present.keep(keys, scored.by_node())
            return scored
        least = min(sorted(present.known[key] for key in keys)[-count:], default=0)
        return self.score([key for key in keys if present.known[key] >= least])


def rounded(log_odds: Floats) -> Floats:
    """The probability, to five digits."""
    chances = chance_of(log_odds)
    scale = 10.0 ** (4 - np.floor(np.log10(chances)))
    return np.asarray(np.round(chances * scale) / scale)
