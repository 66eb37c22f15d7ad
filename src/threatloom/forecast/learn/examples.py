"""What a forecaster learns from: flaws as they looked on past days, and whether exploitation followed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from threatloom.forecast.days import HORIZON, Floats, Ints, Mask, iso_of
from threatloom.forecast.evidence import TEMPLATE
from threatloom.forecast.features import Features, Scene
from threatloom.forecast.flaws import Flaws
from threatloom.forecast.learn.wording import fit_lexicon
from threatloom.forecast.lexicon import Lexicon
from threatloom.infer.order import Tell

STEP = 8
"""Days between two looks. It is not a week, so that every weekday has its turn."""
SPANS = (1825, 1460, 1095, 730, 545, 365, 180, 0)
"""In days before the last. Each span is read with a lexicon of its first day, which knows no more than a served one."""
HALF_LIFE = 1500
"""In days, of an example's weight."""
_THIN = 0.75
_STEADY = 1450
"""While a month had fewer CVEs than this, their number swung too widely to tell a thin one."""
_FULL_SIZE = 200_000

Describe = Callable[[Scene, Ints], Features]


@dataclass
class Examples:
    features: Features
    labels: Mask
    rarity: Floats
    """Of flaws like it that were left alone, one in so many was drawn. All the exploited ones were."""
    rows: Ints
    days: Ints

    def __getitem__(self, chosen: Mask) -> "Examples":
        features = {name: each[chosen] for name, each in self.features.items()}
        rest = (self.labels, self.rarity, self.rows, self.days)
        return Examples(features, *(each[chosen] for each in rest))  # type: ignore[arg-type]

    @property
    def events(self) -> int:
        return len(np.unique(self.rows[self.labels]))

    @property
    def stands_for(self) -> Floats:
        return np.where(self.labels, 1, self.rarity)

    @property
    def offsets(self) -> Floats:
        """How far the drawing raised each one's log-odds."""
        return np.asarray(np.log(self.rarity), np.float32)

    def recency(self, half_life: int) -> Floats:
        return np.asarray(0.5 ** ((self.days.max() - self.days) / half_life))


def thin_months(flaws: Flaws, day: int) -> Mask:
    """Flaws of months with far fewer than the two years before. A partial copy favours the exploited ones."""
    months = np.append(flaws.published, day).astype("datetime64[D]").astype("datetime64[M]").astype(int)
    months -= months.min()
    counts, whole = np.bincount(months), [0]
    thin = np.zeros(len(counts), bool)
    for month, size in enumerate(counts[: months[-1]]):  # the last is not over
        usual = np.median(whole[-24:])
        thin[month] = usual > _STEADY and size < _THIN * usual
        if not thin[month]:
            whole.append(size)
    return np.asarray(thin[months[:-1]])


def gather(
    flaws: Flaws, severities: Floats, last: int, usable: Mask, describe: Describe, progress: Tell
) -> Examples | None:
    """Only days whose next 30 had passed by `last`, and by the newest evidence, are looked at."""
    known = flaws.exploited[(flaws.exploited <= last) & (flaws.published <= last)]
    chance, parts = np.random.default_rng(0), []
    for scene in _scenes(flaws, severities, int(known.max()), progress):
        labels, chances = flaws.exploited <= scene.day + HORIZON, _chances(flaws, scene.day)
        size = flaws.count_by(scene.day)
        drawn = labels[:size] | (chance.random(size) < chances[:size])
        rows = np.flatnonzero(drawn & (flaws.at_risk(scene.day) & usable & ~flaws.backfilled)[:size])
        parts.append((describe(scene, rows), labels[rows], 1 / chances[rows], rows, np.full(len(rows), scene.day)))
    if not parts:
        return None
    features, *rest = zip(*parts, strict=True)
    joined = {name: np.concatenate([each[name] for each in features]) for name in features[0]}
    return Examples(joined, *map(np.concatenate, rest))


def _scenes(flaws: Flaws, severities: Floats, end: int, progress: Tell) -> Iterator[Scene]:
    for start, stop in pairwise(SPANS):
        if flaws.count_by(end - start):
            progress(f"Looking back from {iso_of(end - start)}")
            lexicon = Lexicon(fit_lexicon(flaws, severities, end - start), flaws)
            for day in range(end - start, min(end - stop, end - HORIZON + 1), STEP):
                yield Scene(lexicon, day)


def _chances(flaws: Flaws, day: int) -> Floats:
    """Of being drawn, for a flaw that was left alone. Those that look like the exploited ones teach the most."""
    age, signs = day - flaws.published, flaws.signs
    chances = np.select([age < 10, age < 60, age < 1500], [0.15, 0.03, 0.003], 0.001)
    known = signs.known <= day
    np.maximum.at(chances, signs.rows[known], np.where(signs.kinds[known] == TEMPLATE, 0.08, 0.005))
    return np.asarray(np.minimum(1, chances * max(1, _FULL_SIZE / max(flaws.count_by(day), 1)) ** 0.5))
