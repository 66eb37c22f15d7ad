"""A series as a bar chart of text."""

from __future__ import annotations

from math import ceil
from typing import TYPE_CHECKING

from threatloom.cli.terminal import dim, size, styled

if TYPE_CHECKING:
    from threatloom.associate.trends.report import Burst, Point

INCOMPLETE = "░"
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_MARGIN = 9
_WIDEST_BAR = 6


def periods_in_a_bar(points: list[Point]) -> int:
    return ceil(len(points) / _room())


def chart(points: list[Point], bursts: list[Burst], scale: str, height: int) -> list[str]:
    """A bar is the mean of its complete periods. One that has none is shaded, so that a gap never looks like a dip."""
    each = periods_in_a_bar(points)
    groups = [points[start : start + each] for start in range(0, len(points), each)]
    width = min(_room() // len(groups), _WIDEST_BAR)
    values = [_mean([point.count for point in group if point.state == "complete"]) for group in groups]
    top = max(filter(None, values), default=1)
    starts = [group[0].start for group in groups]
    hot = {sum(start <= burst.start for start in starts) - 1 for burst in bursts}
    lines = []
    for row in reversed(range(height)):
        label = (f"{top:,.0f}" if top >= 10 else f"{top:.2g}") if row == height - 1 else "" if row else "0"
        bars = (_bar(value, top, row, height, width, at in hot) for at, value in enumerate(values))
        lines.append((dim(f"{label:>{_MARGIN - 2}} │") + "".join(bars)).rstrip())
    return [*lines, dim(" " * _MARGIN + _dates(starts, width, scale))]


def _room() -> int:
    return max(min(size().columns, 140) - _MARGIN, 20)


def _mean(counts: list[int]) -> float | None:
    return sum(counts) / len(counts) if counts else None


def _bar(value: float | None, top: float, row: int, height: int, width: int, hot: bool) -> str:
    if value is None:
        return dim(INCOMPLETE * width)
    block = _EIGHTHS[min(max(ceil(8 * height * value / top) - 8 * row, 0), 8)]
    return " " * width if block == " " else styled(block * width, "red" if hot else "cyan")


def _dates(starts: list[str], width: int, scale: str) -> str:
    """Each label starts under the first bar of its year, month or day."""
    years, months = (len({start[:length] for start in starts}) for length in (4, 7))
    length = 4 if years > 3 or scale == "year" else 7 if months > 2 else 10
    line = ""
    for at, start in enumerate(starts):
        begins = start[:length] != starts[at - 1][:length] if at else "0000-01-01"[length:] == start[length:]
        if begins and len(line) + 2 * bool(line) <= at * width <= _room() - length:
            line = line.ljust(at * width) + start[:length]
    return line or starts[0]
