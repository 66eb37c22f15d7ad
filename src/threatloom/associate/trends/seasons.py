"""The rhythms of the calendar. Each week or month is one vote, so that one large batch makes no season."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betainc, chdtrc, fdtrc

from threatloom.associate.trends.days import SCALES, Flags, Floats, Ints, Periods, months, period_starts, weekdays
from threatloom.associate.trends.tails import LEVEL

MIN_MONTHS = 24
"""For a season of the year."""
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_LATE = 2
"""Records often come out a day or two after the patches, or after midnight in UTC."""
_MIN_VOTES, _MIN_ON_THE_DAY = 0.25, 0.15
_MONTH_DAYS = SCALES["month"]


class Rhythm(NamedTuple):
    period: Literal["week", "month", "year"]
    slots: Ints
    """For each day, its place in the cycle."""
    p: float
    name: str = ""


def weekly(days: Ints, counts: Floats, sound: Flags) -> Rhythm | None:
    votes = np.bincount(weekdays(days), _votes(Periods(days, "week"), counts, sound), 7)
    if votes.sum() < 8:
        return None
    p = float(chdtrc(6, ((votes - votes.mean()) ** 2).sum() / votes.mean()))
    return Rhythm("week", weekdays(days), p) if p < LEVEL else None


def monthly(days: Ints, counts: Floats, sound: Flags) -> Rhythm | None:
    """A patch day: the nth weekday or the date on which, or just after which, most months have their busiest day."""
    votes = _votes(Periods(days, "month"), counts, sound)
    anchors = list(_anchors(days))
    found = []
    for name, marks, rivals, chance in anchors:
        places = np.arange(len(days))
        since = places - np.maximum.accumulate(np.where(marks, places, -99))
        won, cast = votes[since <= _LATE].sum(), votes[rivals].sum()
        if won >= max(_MIN_VOTES * votes.sum(), 1) and votes[marks].sum() >= _MIN_ON_THE_DAY * won:
            p = float(betainc(won, cast - won + 1, chance)) * len(anchors)
            found.append((round(won + votes[marks].sum() / 10, 6), Rhythm("month", np.minimum(since, 7), p, name)))
    return max((each for each in found if each[1].p < LEVEL), key=lambda each: each[0], default=(0, None))[1]


def yearly(days: Ints, periods: Periods, counts: Floats, expected: Floats, usable: Flags) -> Rhythm | None:
    """An analysis of variance of the months' distances from the trend."""
    slots = (months(periods.starts) % 12)[usable]
    sizes = np.bincount(slots, minlength=12)
    if len(slots) < MIN_MONTHS or not sizes.all():
        return None
    distances = (np.sqrt(counts + 3 / 8) - np.sqrt(expected + 3 / 8))[usable]
    means = (np.bincount(slots, distances) / sizes)[slots]
    between, within = ((means - distances.mean()) ** 2).sum() / 11, ((distances - means) ** 2).sum() / (len(slots) - 12)
    p = float(fdtrc(11, len(slots) - 12, between / max(within, 0.1)))  # Poisson's noise alone would give 0.25
    return Rhythm("year", months(days) % 12, p) if p < LEVEL else None


def peak(rhythm: Rhythm, levels: Floats) -> tuple[str, Flags]:
    """Its name, and its days. `levels` are the slots'."""
    if rhythm.period == "month":
        return rhythm.name, rhythm.slots <= _LATE
    high = [slot for slot in np.argsort(-levels)[:4] if levels[slot] - 1 >= 0.6 * (levels.max() - 1)]
    names = _WEEKDAYS if rhythm.period == "week" else _MONTHS
    return ", ".join(names[slot] for slot in sorted(high)), np.isin(rhythm.slots, high)


def _votes(periods: Periods, counts: Floats, sound: Flags) -> Floats:
    """Each complete period's vote, shared among its busiest days."""
    most = np.zeros(len(periods.starts))
    np.maximum.at(most, periods.of_day, counts)
    busiest = (counts > 0) & (counts == most[periods.of_day]) & periods.complete(sound)[periods.of_day]
    return np.asarray(busiest / np.maximum(periods.sums(busiest), 1)[periods.of_day])


def _anchors(days: Ints) -> Iterator[tuple[str, Flags, Flags, float]]:
    """Each one's name and days, the days that it competes with, and its share of those."""
    dates, weekday = days - period_starts(days, "month") + 1, weekdays(days)
    last = months(days + 7) != months(days)
    for number, name in enumerate(_WEEKDAYS):
        rivals = (weekday - number) % 7 <= _LATE
        for week, nth in enumerate(("first", "second", "third", "fourth")):
            yield f"{nth} {name}", (weekday == number) & ((dates - 1) // 7 == week), rivals, 7 / _MONTH_DAYS
        yield f"last {name}", (weekday == number) & last, rivals, 7 / _MONTH_DAYS
    every = np.ones(len(days), bool)
    for date in range(1, 29):
        yield f"day {date}", dates == date, every, (_LATE + 1) / _MONTH_DAYS
    yield "last day", months(days + 1) != months(days), every, (_LATE + 1) / _MONTH_DAYS
