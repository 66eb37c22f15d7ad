"""One event's dates as a series: its growth, seasons and bursts, and its periods taken apart."""

from collections.abc import Iterator

import numpy as np

from threatloom.associate.trends import model, seasons
from threatloom.associate.trends.days import Flags, Floats, Ints, Periods, runs, written
from threatloom.associate.trends.model import Model
from threatloom.associate.trends.report import Burst, Gap, Point, Season, Series
from threatloom.associate.trends.tails import surprises
from threatloom.graph.relevance import rounded
from threatloom.ontology.wording import counted

MIN_FLAWS, MIN_DAYS = 20, 56
MAX_BURSTS = 10
"""Of each scale."""
_BURST_SCALES = ("day", "week", "month")
_MIN_PERIODS = 12


def analyse(name: str, dates: Ints, days: Ints, sound: Flags, scale: str) -> Series:
    """`dates` lie among `days`, and `sound` tells which of those the graph covers."""
    counts = np.bincount(dates - days[0], minlength=len(days)).astype(np.float64)
    series = Series(name, len(dates), thin=[Gap(written(days[a]), written(days[b])) for a, b in runs(~sound)])
    fit = None
    if not len(dates):
        series.notes.append(f"No loaded feed says that a flaw was {name} in this span.")
    elif counts[sound].sum() < MIN_FLAWS or sound.sum() < MIN_DAYS:
        series.notes.append(
            f"Too little history for a trend: {counted(int(counts[sound].sum()), 'flaw')} in "
            f"{counted(int(sound.sum()), 'day')} of complete data, where {MIN_FLAWS} in {MIN_DAYS} are needed."
        )
    else:
        fit = Model(days, counts, sound)
        series.fitted, series.growth = True, fit.growth()
        series.seasons = list(_seasons(fit, counts))
        series.bursts = [each for scale in _BURST_SCALES for each in _bursts(days, counts, fit, sound, scale)]
        series.bursts.sort(key=_surprise)
        complete = int(Periods(days, "month").complete(sound).sum())
        if complete < seasons.MIN_MONTHS:
            growth = f"a rate of growth needs {model.MIN_MONTHS}, and " * (complete < model.MIN_MONTHS)
            series.notes.append(
                f"Only {counted(complete, 'complete month')}: {growth}a season of the year needs {seasons.MIN_MONTHS}."
            )
    series.points = _points(name, Periods(days, scale), counts, sound, fit)
    return series


def _seasons(fit: Model, counts: Floats) -> Iterator[Season]:
    for rhythm, levels in zip(fit.rhythms, fit.levels, strict=True):
        name, inside = seasons.peak(rhythm, levels)
        share, even = (np.average(inside, weights=each * fit.used + 1e-12) for each in (counts, fit.trend))
        yield Season(rhythm.period, name, round(float(share), 3), round(float(even), 3), rounded(rhythm.p))


def _bursts(days: Ints, counts: Floats, fit: Model, sound: Flags, scale: str) -> list[Burst]:
    periods = Periods(days, scale)
    if (complete := periods.complete(sound)).sum() < _MIN_PERIODS:
        return []
    seen, expected = periods.sums(counts), periods.sums(fit.expected)
    flagged, chances = surprises(seen, expected, complete, periods.length)
    ends = np.append(periods.starts[1:] - 1, days[-1])
    bursts = [
        Burst(
            scale,
            written(periods.starts[first]),
            written(ends[last]),
            int(seen[first : last + 1].sum()),
            round(float(expected[first : last + 1].sum()), 1),
            rounded(chances[first : last + 1].min()),
        )
        for first, last in runs(flagged)
    ]
    return sorted(bursts, key=_surprise)[:MAX_BURSTS]


def _surprise(burst: Burst) -> tuple[float, float]:
    return burst.p, burst.expected - burst.count


def _points(name: str, periods: Periods, counts: Floats, sound: Flags, fit: Model | None) -> list[Point]:
    thin = periods.sums(~sound) > 0
    points = [
        Point(name, written(start), int(count), "thin" if lacking else "complete" if whole else "partial")
        for start, count, lacking, whole in zip(periods.starts, periods.sums(counts), thin, periods.whole, strict=True)
    ]
    if fit:
        # That February is short is part of the season, not a dent in the trend.
        parts = periods.means(fit.trend) * periods.length, periods.sums(fit.expected)
        for point, trend, expected in zip(points, *(each.round(2).tolist() for each in parts), strict=True):
            if point.state == "complete":
                point.trend, point.season = trend, round(expected - trend, 2)
                point.irregular = round(point.count - expected, 2)
    return points
