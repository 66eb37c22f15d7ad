"""`train forecast`."""

import sqlite3
import time
from pathlib import Path

from msgspec import Struct

from threatloom.errors import InputError
from threatloom.forecast.coverage import choose_day
from threatloom.forecast.days import day_of
from threatloom.forecast.flaws import read_table
from threatloom.forecast.learn.figures import Figures
from threatloom.forecast.learn.run import Lessons
from threatloom.forecast.model import METHODS
from threatloom.forecast.model_file import own_path
from threatloom.infer.order import Order, Tell


class ForecastReport(Struct):
    method: str
    as_of: str
    flaws: int
    first_exploitations: int
    last_half_year: Figures | None
    """Of a model that was fitted before it; None where there is too little to judge by."""
    seconds: float


def train(db: sqlite3.Connection, graph: Path, order: Order, progress: Tell) -> ForecastReport:
    started, method = time.monotonic(), "boosted" if order.method in (None, "default") else str(order.method)
    if method not in METHODS:
        raise InputError(f"forecast has no method {method!r}; choose from {', '.join(METHODS)}")
    day = day_of(choose_day(db, order.as_of))
    progress("Reading the graph")
    flaws = read_table(db, day)
    lessons = Lessons(db, flaws, day, method, progress)
    progress("Validating")
    figures = lessons.validate()
    progress("Fitting")
    model = lessons.fit()
    model.save(own_path(graph))
    seconds = round(time.monotonic() - started, 1)
    return ForecastReport(method, model.card.as_of, len(flaws), model.card.events, figures, seconds)
