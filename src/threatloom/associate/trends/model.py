"""Daily counts as a smooth trend times the calendar's rhythms. Summed, the one fit serves every scale."""

import numpy as np

from threatloom.associate.trends import seasons
from threatloom.associate.trends.days import YEAR, Flags, Floats, Ints, Periods, months
from threatloom.associate.trends.report import Growth
from threatloom.associate.trends.tails import surprises

MIN_MONTHS = 12
"""For a rate of growth."""
_SMOOTHING_YEARS = 0.75
_MAX_ECHO = 0.6
"""Errors that follow each other more closely than this come of a bend in the trend, not of noise."""
_ERRORS = 2.7
"""Either side of the rate, for about 99%."""


class Model:
    """Days that are not `sound` take no part, and neither do months that are bursts."""

    def __init__(self, days: Ints, counts: Floats, sound: Flags) -> None:
        self._days, self._counts = days, counts
        self._months = Periods(days, "month")
        self._complete = self._months.complete(sound)
        self._years = self._months.means(days) / YEAR
        self.rhythms = [each for find in (seasons.weekly, seasons.monthly) if (each := find(days, counts, sound))]
        self._fit(sound)
        self._fit(sound & ~self._bursts(self._typical_months())[self._months.of_day])
        calm = self._months.complete(self.used)
        if year := seasons.yearly(
            days, self._months, self._months.sums(counts), self._months.sums(self.expected), calm
        ):
            self.rhythms.append(year)
            self._fit(self.used)
        self._fit(sound & ~self._bursts(1)[self._months.of_day])

    @property
    def expected(self) -> Floats:
        return self.trend * self.season

    def growth(self) -> Growth | None:
        """A log-linear fit, whose interval allows for batches and for months that follow each other."""
        usable = self._months.complete(self.used)
        counts, exposure = (self._months.sums(each)[usable] for each in (self._counts, self.season))
        if len(counts) < MIN_MONTHS or np.count_nonzero(counts) < 3:
            return None
        years = self._years[usable] - self._years[usable].mean()
        (level,), (slope,) = _log_lines(np.ones((1, len(years))), years[None], counts, exposure, 1e-3)
        fitted = exposure * level * np.exp(slope * years) + 1e-9
        errors = (counts - fitted) / np.sqrt(fitted)
        echo = np.clip(errors[1:] @ errors[:-1] / (errors @ errors + 1e-9), 0, _MAX_ECHO)
        dispersion = max(errors @ errors / (len(errors) - 2), 1) * (1 + echo) / (1 - echo)
        error = np.sqrt(dispersion / (fitted @ (years - np.average(years, weights=fitted)) ** 2))
        low, yearly, high = np.expm1(np.minimum(slope + _ERRORS * error * np.array([-1, 0, 1]), 9)).round(3).tolist()
        return Growth("rising" if low > 0 else "falling" if high < 0 else "unclear", yearly, low, high)

    def _fit(self, used: Flags) -> None:
        self.used = used
        counts = self._counts * used
        self.levels = [np.ones(each.slots.max() + 1) for each in self.rhythms]
        self.season = np.ones(len(counts))
        for _ in range(3 if self.rhythms else 1):
            self.trend = self._smooth(counts, self.season * used)
            for rhythm, levels in zip(self.rhythms, self.levels, strict=True):
                self.season /= levels[rhythm.slots]
                levels[:] = (np.bincount(rhythm.slots, counts) + 1) / (
                    np.bincount(rhythm.slots, self.expected * used) + 1
                )
                self.season *= levels[rhythm.slots]
            self.season /= self.season.mean()
        self.trend = self._smooth(counts, self.season * used)

    def _smooth(self, counts: Floats, exposure: Floats) -> Floats:
        """Around each month, a log-linear fit of the months near it. Unlike an average, it keeps up at the ends."""
        apart = self._years[None] - self._years[:, None]
        weights = np.exp(-((apart / _SMOOTHING_YEARS) ** 2) / 2)
        levels, _ = _log_lines(weights, apart.clip(-5, 5), self._months.sums(counts), self._months.sums(exposure), 2)
        return np.interp(self._days / YEAR, self._years, levels)

    def _typical_months(self) -> Floats:
        """Each calendar month's median distance from the trend, so that a season's peaks are not taken for bursts."""
        ratios = (self._months.sums(self._counts) + 0.5) / (self._months.sums(self.expected) + 0.5)
        slots = months(self._months.starts) % 12
        same = [ratios[self._complete & (slots == slot)] for slot in range(12)]
        return np.array([max(np.median(each), 1) if len(each) > 1 else 1 for each in same])[slots]

    def _bursts(self, factors: Floats | int) -> Flags:
        if self._complete.sum() < MIN_MONTHS:
            return np.zeros(len(self._complete), bool)
        counts, expected = map(self._months.sums, (self._counts, self.expected))
        return surprises(counts, expected * factors, self._complete, self._months.length)[0]


def _log_lines(weights: Floats, years: Floats, counts: Floats, exposure: Floats, ridge: float) -> tuple[Floats, Floats]:
    """For each row of weights, Poisson's level at year 0 and slope, by Newton's method."""
    total, moment = weights @ counts, (weights * years) @ counts
    slopes = np.zeros(len(weights))
    for _ in range(8):
        pull = weights * exposure * np.exp(slopes[:, None] * years)
        mass = pull.sum(1) + 1e-12
        centre = (pull * years).sum(1) / mass
        spread = (pull * (years - centre[:, None]) ** 2).sum(1) / mass
        slopes += ((moment - total * centre - ridge * slopes) / (total * spread + ridge)).clip(-0.5, 0.5)
    return total / ((weights * exposure * np.exp(slopes[:, None] * years)).sum(1) + 1e-12), slopes
