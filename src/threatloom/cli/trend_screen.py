"""What `trends` shows in a terminal."""

from itertools import pairwise

from threatloom.associate.trends.phrases import burst_text, growth_text, main_bursts, season_text, title_of
from threatloom.associate.trends.report import Epoch, LifeCycle, Ripple, Sequel, Series, Shift, Trends
from threatloom.cli.terminal import Cell, columns, dim, heading, labelled, wrapped
from threatloom.cli.trend_chart import INCOMPLETE, chart, periods_in_a_bar
from threatloom.ontology.wording import counted, percent, some

_BURSTS, _MOTIFS, _EPOCHS = 3, 3, 4
_PRODUCT_NAMES = 4
_SHADED = f"{INCOMPLETE} The graph lacks records or days here. It is no dip, and no test counts it."


def trends_screen(trends: Trends, *, whole: bool) -> list[str]:
    if not trends.series:
        return _ripple(trends.ripples[0])
    lines = [heading(title_of(trends), f"{trends.since} to {trends.until}")]
    for place, series in enumerate(trends.series):
        lines += ["", *_series(series, trends.scale, 3 if place else 6, None if whole else _BURSTS)]
    if any(point.state != "complete" for series in trends.series if series.fitted for point in series.points):
        lines += ["", *map(dim, wrapped(_SHADED))]
    motifs = None if whole else _MOTIFS
    epochs = list(pairwise(trends.evolution))[0 if whole else -_EPOCHS :]
    sections = {
        ("Life cycles", "flaws, and the median from first to last"): map(_life_cycle, trends.life_cycles[:motifs]),
        ("Sequels", "within 30 days, in another flaw of the same product"): map(_sequel, trends.sequels[:motifs]),
        ("Evolution", "likeness of two periods' flaws, and what changed"): (_epoch(*pair) for pair in epochs),
        ("Ripples", "`threatloom trends ID` lists the products"): map(_ripple_row, trends.ripples),
    }
    for title, rows in sections.items():
        if body := columns(list(rows)):
            lines += ["", heading(*title), *body]
    return lines


def _series(series: Series, scale: str, height: int, most_bursts: int | None) -> list[str]:
    aside = counted(series.total, "flaw")
    lines = []
    if series.fitted:
        bursts = main_bursts(series.bursts, most_bursts or len(series.bursts))
        each = periods_in_a_bar(series.points)
        aside += f"; a bar is {f'a {scale}' if each == 1 else f'the mean of {each} {scale}s'}"
        rows = [("Trend", growth_text(series.growth))] if series.growth else []
        rows += _listed("Season", list(map(season_text, series.seasons))) + _listed(
            "Bursts", list(map(burst_text, bursts))
        )
        lines = chart(series.points, bursts, scale, height) + labelled(rows, "dim", 2)
    notes = (dim(line) for note in series.notes for line in wrapped(note, "  "))
    return [heading(series.name.capitalize(), aside), *lines, *notes]


def _listed(label: str, texts: list[str]) -> list[tuple[str, str]]:
    return [("" if place else label, text) for place, text in enumerate(texts or ["none found"])]


def _life_cycle(cycle: LifeCycle) -> tuple[Cell, ...]:
    days = counted(round(cycle.median_days), "day") if len(cycle.events) > 1 else "one day"
    return f"{cycle.flaws:,}", (days, "dim"), " → ".join(" and ".join(same) for same in cycle.events)


def _sequel(sequel: Sequel) -> tuple[Cell, ...]:
    return f"{sequel.first} → {sequel.then}", f"{percent(sequel.share)} ({percent(sequel.usual_share)} at other times)"


def _epoch(before: Epoch, epoch: Epoch) -> tuple[Cell, ...]:
    """Both are named, since periods with too few flaws are passed over."""
    shifts = sorted([*epoch.rising, *epoch.falling], key=lambda each: -abs(each.after - each.before))
    return f"{before.period} → {epoch.period}", f"{epoch.kernel:.2f}", ", ".join(map(_shift, shifts[:3]))


def _shift(shift: Shift) -> str:
    return f"{shift.id} {shift.before:.0%} → {shift.after:.0%}"


def _ripple_row(ripple: Ripple) -> tuple[Cell, ...]:
    return ripple.flaw, ripple.component or "", _reach(ripple)


def _reach(ripple: Ripple) -> str:
    makers = counted(len(ripple.waves), "other maker" if ripple.component else "maker")
    return f"{counted(ripple.products, 'product')} of {makers}"


def _ripple(ripple: Ripple) -> list[str]:
    events = {"disclosed": ripple.disclosed, "exploited": ripple.exploited, "fix known": ripple.fixed}
    lines = [heading(ripple.flaw, f"in {ripple.component or 'a component that its description does not name'}")]
    lines += columns([((event, "dim"), day) for event, day in events.items() if day])
    if not ripple.waves:
        return [*lines, "", "No loaded feed ties it to another maker's product."]
    rows: list[tuple[Cell, ...]] = [
        (
            wave.date or ("no date", "dim"),
            ("" if wave.days is None else f"day {wave.days:,}", "dim"),
            wave.vendor,
            str(len(wave.products)),
            ("".join(wave.through[:1]), "dim"),
            some(
                (product.partition("/" if product.startswith("pkg:") else ":")[2] for product in wave.products),
                _PRODUCT_NAMES,
            ),
        )
        for wave in ripple.waves
    ]
    return [*lines, "", heading("Ripple", _reach(ripple)), *columns(rows)]
