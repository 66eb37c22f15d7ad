"""From a table of flaws to a calibrated model."""

import sqlite3
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize

from threatloom.errors import InputError
from threatloom.forecast.days import HORIZON, Floats, iso_of
from threatloom.forecast.flaws import Flaws
from threatloom.forecast.learn.examples import SPANS, Examples, gather, thin_months
from threatloom.forecast.learn.figures import Figures, Standings
from threatloom.forecast.learn.trees import fit_boosted
from threatloom.forecast.learn.wording import fit_lexicon, read_severities
from threatloom.forecast.lexicon import Arrays
from threatloom.forecast.model import METHODS, Card, Model, calibrated
from threatloom.infer.order import Tell

MIN_EVENTS = 30
HELD_OUT_DAYS = SPANS[-2]
_MIN_HELD_OUT = 5
_USUAL_CEILING = -1.5
"""In log-odds."""


class Lessons:
    """All that was known by `day`, ready for one method to learn from."""

    def __init__(self, db: sqlite3.Connection, flaws: Flaws, day: int, method: str, progress: Tell) -> None:
        self.day, self.method = day, method
        followed = (flaws.exploited <= day) & (flaws.exploited > flaws.published) & ~flaws.backfilled
        if followed.sum() < MIN_EVENTS:
            raise _too_little(int(followed.sum()), day)
        self.learner: Callable[[Examples], Arrays] = fit_boosted
        self.embedded: Arrays = {}
        if method == "gat":
            from threatloom.forecast.learn.attention import embed, fit_gat

            self.embedded = embed(flaws, day, progress)
            self.learner = partial(fit_gat, embedded=self.embedded, progress=progress)
        severities, describe = read_severities(db, flaws), partial(METHODS[method].describe, self.embedded)
        examples = gather(flaws, severities, day, ~thin_months(flaws, day), describe, progress)
        if not examples or examples.events < MIN_EVENTS:
            raise _too_little(examples.events if examples else 0, day)
        self.examples, self.lexicon = examples, fit_lexicon(flaws, severities, day)

    def fit(self, examples: Examples | None = None, learner: Callable[[Examples], Arrays] | None = None) -> Model:
        examples = examples or self.examples
        arrays = self.lexicon | (learner or self.learner)(examples) | _typical(examples)
        model = Model(Card(self.method, iso_of(self.day), examples.events), arrays)
        arrays["calibration"] = _calibration(model.raw_odds(examples.features), examples)
        return model

    def validate(self) -> Figures | None:
        """A model that was fitted before the last half year, on that half year."""
        examples = self.examples
        start = int(examples.days.max()) + HORIZON - HELD_OUT_DAYS
        before, after = examples[examples.days + HORIZON <= start], examples[examples.days >= start]
        if before.events < MIN_EVENTS or after.events < _MIN_HELD_OUT:
            return None
        odds = self.fit(before).log_odds(after.features)
        return Standings(odds, after.labels, after.days, after.stands_for).figures()


def _too_little(events: int, day: int) -> InputError:
    return InputError(
        f"there is too little history for {iso_of(day)}: learning needs {MIN_EVENTS} flaws that were first exploited "
        f"after their publication, and the graph has {events}. Choose a later date, or sync more feeds"
    )


def _calibration(odds: Floats, examples: Examples) -> Floats:
    """How much exploitation gets reported changes, so the last year leads. The slope is held near 1."""
    weights = examples.recency(365) * examples.stands_for

    def loss(guess: Floats) -> float:
        scaled = calibrated(odds, guess)
        prior = 20 * (guess[1] - 1) ** 2 + 0.5 * (guess[2] - _USUAL_CEILING) ** 2
        return float(weights @ (np.logaddexp(0, scaled) - examples.labels * scaled) + prior)

    return np.asarray(minimize(loss, [0, 1, _USUAL_CEILING], method="L-BFGS-B").x)


def _typical(examples: Examples) -> Arrays:
    """What counterfactuals put in a factor's place: no evidence and no links, and the median of the rest."""
    typical = {}
    for name, values in examples.features.items():
        median = np.quantile(values, 0.5, axis=0, weights=examples.stands_for, method="inverted_cdf")
        typical[f"typical.{name}"] = median * (name not in ("exploit", "template", "product") and "." not in name)
    return typical
