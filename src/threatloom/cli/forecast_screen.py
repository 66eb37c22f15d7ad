"""Forecasts on a terminal, and as rows."""

from collections.abc import Sequence

from msgspec import Struct

from threatloom.cli.terminal import Cell, columns, dim, heading, labelled, wrapped
from threatloom.forecast.explain import counterfactual
from threatloom.forecast.results import Factor, Forecast, chance_text
from threatloom.ontology.indicators import unlinked

_BRIEF = {"similar": "similar flaws", "template": "scanner's template", "wording": "wording"}
_COLOURS = ((0.02, "red"), (0.002, "yellow"), (0, ""))


class Row(Struct):
    id: str
    published: str | None
    probability: float | None
    epss: float | None
    reasons: str
    title: str
    as_of: str


def row_of(forecast: Forecast) -> Row:
    reasons = " | ".join(forecast.reasons)  # each has a semicolon of its own
    return Row(
        forecast.id, forecast.published, forecast.probability, forecast.epss, reasons, forecast.title, forecast.as_of
    )


def list_screen(forecasts: Sequence[Forecast]) -> list[str]:
    if not forecasts:
        return ["The graph has no CVE that is published and not yet known to be exploited."]
    has_epss = any(each.epss is not None for each in forecasts)
    rows: list[list[Cell]] = [[(name, "dim") for name in ("", "chance", "EPSS" * has_epss, "published", "why")]]
    for each in forecasts:
        why = ", ".join(_brief(factor) for factor in each.factors[:4] if factor.effect > 0) or each.reasons[0]
        epss = "" if each.epss is None else chance_text(each.epss)
        rows.append([each.id, _chance(each), epss, each.published or "", why])
    return [_heading(forecasts[0]), *columns(rows), "", dim("`threatloom forecast ID` explains one.")]


def detail_screen(forecasts: Sequence[Forecast]) -> list[str]:
    lines = [_heading(forecasts[0])]
    for each in forecasts:
        if each.probability is None:
            lines += ["", *wrapped(f"{each.id} {each.reasons[0]}.")]
            continue
        epss = "" if each.epss is None else f"EPSS {chance_text(each.epss)}"
        lines += [
            "",
            heading(f"{each.id}  {chance_text(each.probability)}", epss),
            *map(dim, wrapped(each.title, "  ", 2)),
        ]
        labels = [f"{'▲' if factor.effect > 0 else '▼'} {factor.name:8}" for factor in each.factors]
        for label, factor in zip(labels, each.factors, strict=True):
            text = f"{factor.text}; {counterfactual(factor.name, factor.effect, factor.without, each.probability)}"
            lines += labelled([(label, text)], "yellow" if factor.effect > 0 else "green", 3)
            lines += columns([[(unlinked(path.text), "dim")] for path in factor.paths], indent=" " * (len(label) + 6))
    return lines


def _heading(forecast: Forecast) -> str:
    return heading(f"First exploitation in the 30 days after {forecast.as_of}", f"model of {forecast.model_as_of}")


def _chance(forecast: Forecast) -> Cell:
    if (chance := forecast.probability) is None:
        return "none", "dim"
    return chance_text(chance), next(colour for least, colour in _COLOURS if chance >= least)


def _brief(factor: Factor) -> str:
    """The list has room only to name a factor."""
    if factor.name == "exploit":
        return factor.text.partition(" (")[0].replace("public ", "")
    if factor.name == "age":
        age, before, _ = factor.text.removeprefix("published ").partition(" before")
        return f"{age} old" if before else "new"
    return _BRIEF.get(factor.name, f"{factor.name}'s history")
