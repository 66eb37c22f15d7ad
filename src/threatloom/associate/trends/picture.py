"""Trends as a PNG or SVG file."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from threatloom.associate.trends.days import SCALES, numbered, period_starts, runs
from threatloom.associate.trends.phrases import growth_text, main_bursts, title_of
from threatloom.associate.trends.report import Ripple, Series, Trends
from threatloom.errors import InputError

_FORMATS = ("png", "svg")
_BLUE, _DARK, _RED, _GREY, _DARK_GREY = "#8db3d9", "#16324f", "#c8372d", "#e4e4e4", "#b4b4b4"
_MAX_WAVES, _MAX_BURSTS = 25, 8
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "threatloom",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
}


def check_picture(path: Path) -> None:
    if path.suffix.lower()[1:] not in _FORMATS:
        raise InputError(f"a plot is a .png or an .svg file, and {path.name} is neither")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path} is a folder" if path.is_dir() else f"there is no folder {path.parent}")


def draw(trends: Trends, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    shown = [series for series in trends.series if series.fitted]
    ripples = [] if shown else trends.ripples[:1]
    heights = [2.2] * len(shown) + [0.9 + 0.22 * min(len(each.waves), _MAX_WAVES) for each in ripples]
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure = Figure(figsize=(10, sum(heights) + 0.7), layout="constrained")
        panels = figure.subplots(len(heights), squeeze=False, sharex=True)[:, 0]
        for axes, series in zip(panels, shown, strict=False):
            _draw_series(axes, series, trends.scale)
        for ripple in ripples:
            _draw_ripple(panels[0], ripple)
        named = {label: mark for axes in panels for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)}
        if named:
            figure.legend(named.values(), named, loc="outside lower center", ncols=len(named), frameon=False)
        figure.suptitle("".join(filter(str.isprintable, title_of(trends)))[:100], x=0.01, ha="left", weight="bold")
        kind = path.suffix.lower()[1:]
        figure.savefig(
            picture := io.BytesIO(), format=kind, dpi=110, metadata={"Date": None} if kind == "svg" else None
        )
    path.write_bytes(picture.getvalue())


def _draw_series(axes: Any, series: Series, scale: str) -> None:
    points = series.points
    starts = numbered([point.start for point in points])
    edges = np.append(starts, period_starts(starts[-1:] + int(1.1 * SCALES[scale]), scale)).astype("datetime64[D]")
    complete = np.array([point.state == "complete" for point in points])
    counts = np.array([point.count for point in points], float)
    trend, season = (np.array([getattr(point, part) for point in points], float) for part in ("trend", "season"))
    axes.stairs(np.where(complete, counts, 0), edges, fill=True, color=_BLUE, label="flaws")
    if any(SCALES[each.period] > SCALES[scale] for each in series.seasons):
        axes.stairs(trend + season, edges, baseline=None, color=_DARK, alpha=0.45, lw=0.7, label="trend and season")
    axes.plot(edges[:-1] + np.diff(edges) // 2, trend, color=_DARK, lw=1.8, label="trend")
    for start, end in runs(~complete):
        axes.axvspan(edges[start], edges[end + 1], color=_GREY, lw=0, label="incomplete data")
    if counts[~complete].any():
        axes.stairs(np.where(complete, 0, counts), edges, fill=True, color=_DARK_GREY, label="at least so many")
    for burst in main_bursts(series.bursts, _MAX_BURSTS):
        first, last = numbered([burst.start, burst.end])
        place = np.searchsorted(starts, middle := (first + last) // 2, "right") - 1
        if complete[place]:
            axes.plot(np.datetime64(int(middle), "D"), counts[place], "v", color=_RED, ms=5, label="burst")
    growth = f": {growth_text(series.growth)}" if series.growth else ""
    axes.set(title=f"{series.name.capitalize()}{growth}", ylabel=f"a {scale}", xlim=(edges[0], edges[-1]), ylim=0)
    axes.yaxis.get_major_locator().set_params(integer=True)


def _draw_ripple(axes: Any, ripple: Ripple) -> None:
    waves = ripple.waves[:_MAX_WAVES]
    labels = [f"{wave.vendor[:30]}  ({'no date' if wave.days is None else f'day {wave.days:,}'})" for wave in waves]
    bars = axes.barh(labels, [len(wave.products) for wave in waves], color=[_DARK if w.date else _BLUE for w in waves])
    axes.bar_label(bars, padding=3)
    axes.invert_yaxis()
    axes.xaxis.get_major_locator().set_params(integer=True)
    more = f"; the first {len(waves)} of {len(ripple.waves)} makers" * (len(ripple.waves) > len(waves))
    source = f" from {ripple.component}" if ripple.component else ""
    axes.set(title=f"Products that carry {ripple.flaw}{source}{more}", xlabel="products")
