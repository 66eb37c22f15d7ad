"""The forecast protocol: which flaws are ranked on which days, and the figures with their intervals."""

import csv
import io
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from threatloom.files import documents
from threatloom.forecast.days import HORIZON, NEVER, Floats, Mask, day_of
from threatloom.forecast.features import Features, Scene
from threatloom.forecast.flaws import Flaws, read_table
from threatloom.forecast.learn.figures import Standings
from threatloom.forecast.lexicon import Lexicon
from threatloom.forecast.model import Model

FITTED = "2024-04-01"
TEST_DAYS = ("2024-04-01", "2024-05-05", "2024-06-02", "2024-07-07", "2024-08-11", "2024-09-01")
VALIDATION_DAY = "2024-01-13"
LATE_DAYS = ("2025-04-06", "2025-07-06")
THIN = (("2021-10", "2022-04"), ("2022-11", "2023-03"), ("2023-05",) * 2, ("2023-09", "2023-10"), ("2024-01",) * 2)
THIN_FROM = "2025-01"
HEADER = ("Average precision", "ROC AUC", "In the top 100", "In the top 1,000")
_SHAPES = (".4f", ".2f", ".0%", ".0%")


class Data:
    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self.db, self.folder = db, folder
        self.flaws = read_table(db, day_of(LATE_DAYS[-1]) + HORIZON)
        months = self.flaws.published.astype("datetime64[D]").astype("datetime64[M]").astype(str)
        self.late = months >= THIN_FROM
        self.thin = np.any([(months >= first) & (months <= last) for first, last in THIN], axis=0) | self.late
        query = """SELECT head, json_extract(CAST(value AS TEXT), '$.score') FROM claim
                   WHERE relation = 'cvss' AND retired IS NULL ORDER BY instr(value, CAST('"version":"3' AS BLOB)) > 0,
                       instr(value, CAST('"NVD"' AS BLOB)) > 0, 2"""
        scores = dict(db.execute(query))  # the last stands: version 3, and NVD's
        self.cvss = np.array([scores.get(key, np.nan) for key in self.flaws.keys.tolist()])
        query = """SELECT head, public FROM claim JOIN record ON record.id = claim.record
                   WHERE feed = 'kev' AND relation = 'exploited' AND claim.retired IS NULL"""
        listed = dict(db.execute(query))
        self.kev = np.array([day_of(listed[key]) if key in listed else NEVER for key in self.flaws.keys.tolist()])

    def epss(self, day: str) -> Floats:
        """NaN where it has no score."""
        (path,) = (self.folder / "epss-history").glob(f"*{day}*")
        text = "".join(each.read().decode() for each in documents(path))
        scores = {row[0]: float(row[1]) for row in csv.reader(io.StringIO(text)) if row[0].startswith("CVE-")}
        return np.array([scores.get(flaw, np.nan) for flaw in self.flaws.ids])


class Backtest:
    """Its arrays have an item for each flaw that is ranked on each day."""

    def __init__(self, data: Data, days: Sequence[str], admitted: Mask | None = None) -> None:
        self.data, flaws, parts = data, data.flaws, []
        self.listed: dict[int, Mask] = {}
        """Each day's flaws, with those already exploited."""
        for day in days:
            epss, number = data.epss(day), day_of(day)
            listed = (flaws.published <= number) & ~np.isnan(epss) & (~data.thin if admitted is None else admitted)
            rows = np.flatnonzero(listed & flaws.at_risk(number))
            self.listed[number] = listed
            parts.append((rows, np.full(len(rows), number), epss[rows]))
        self.rows, self.days, self.epss = map(np.concatenate, zip(*parts, strict=True))
        self.labels = flaws.exploited[self.rows] <= self.days + HORIZON
        self.cvss = data.cvss[self.rows]

    def features(self, model: Model, seen: Callable[[int], Flaws] | None = None, only: Mask | None = None) -> Features:
        """`seen` gives the table that a day is forecast from, if that is not the whole one."""
        parts, chosen = [], np.ones(len(self.rows), bool) if only is None else only
        for day in self.listed:
            scene = Scene(Lexicon(model.arrays, seen(day) if seen else self.data.flaws), day)
            parts.append(model.describe(scene, self.rows[chosen & (self.days == day)]))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def cells(self, scores: Floats, only: Mask | None = None) -> list[str]:
        """Each figure with its 95% interval, from 1,000 resamplings of the exploited flaws."""
        chosen = slice(None) if only is None else only
        standings = Standings(scores, self.labels[chosen], self.days[chosen])
        size, chance = len(standings.scores), np.random.default_rng(0)
        draws = [None, *chance.multinomial(size, np.full(size, 1 / size), 1000)]
        whole, *drawn = (msgspec.structs.astuple(standings.figures(counts)) for counts in draws)
        bounds = np.quantile(drawn, [0.025, 0.975], axis=0)
        return [
            f"{value:{shape}} ({low:{shape}} to {high:{shape}})".replace("% to", " to")
            for value, low, high, shape in zip(whole, *bounds, _SHAPES, strict=True)
        ]
