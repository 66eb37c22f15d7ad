"""Forecasts with their reasons. A reason is a factor whose removal moves the model, and says by how much."""

import numpy as np
from msgspec.structs import replace

from threatloom.forecast.accounts import Accounts, ago
from threatloom.forecast.days import Ints, iso_of
from threatloom.forecast.features import FACTORS
from threatloom.forecast.forecaster import Scored, rounded
from threatloom.forecast.model import Model, calibrated
from threatloom.forecast.results import Factor, Forecast, chance_text

DETAILED = 1000
"""In a list, only so many get factors, paths and a subgraph. The rest have reasons in general words."""
REASONS = 4
_LEAST_PULL = 0.2
_TITLE = 160
_SLIGHT = 0.3
"""Of an effect on the log-odds."""

# What a factor says when it raises the chance, and when it lowers it.
_WORDS = {
    "exploit": ("a public exploit", "a public exploit that has led to nothing"),
    "template": ("a scanner's template", "a scanner's template that has led to nothing"),
    "wording": ("worded like flaws that attackers take up", "worded unlike flaws that attackers take up"),
    "product": ("its product has exploited flaws", "its product's exploited flaws are few or old"),
    "vendor": ("its vendor has exploited flaws", "its vendor is seldom attacked, or not yet counted"),
    "weakness": ("its weakness is often exploited", "its weakness is seldom exploited, or not yet counted"),
    "similar": ("resembles exploited flaws", "less like exploited flaws than most"),
}
_OTHERWISE = {
    "exploit": "without a public exploit",
    "template": "without the template",
    "age": "at a typical age",
    "wording": "with typical wording",
    "product": "without that history",
    "vendor": "with a typical vendor",
    "weakness": "with a typical weakness",
    "similar": "with a typical likeness",
}


def explain(model: Model, scored: Scored, places: Ints, detailed: int = DETAILED) -> list[Forecast]:
    """`places` picks from what was scored, in order."""
    flaws, rows, odds = scored.scene.flaws, scored.rows[places], scored.log_odds[places]
    features = {name: each[places] for name, each in scored.features.items()}
    raw = np.column_stack([model.raw_odds(features, without=factor) for factor in (None, *FACTORS)])
    otherwise = calibrated(raw[:, 1:], model.arrays["calibration"])
    # Factors are chosen before calibration, under whose ceiling several strong ones would hide each other.
    effects, pulls = odds[:, None] - otherwise, raw[:, :1] - raw[:, 1:]
    # What raises a chance is what users can act on, so it comes before what lowers it as much.
    order = np.argsort(-np.where(pulls > 0, pulls, -pulls / 2), axis=1, kind="stable")
    accounts, day = Accounts(scored.scene, rows[:detailed]), iso_of(scored.scene.day)
    published = flaws.published[rows]
    days, ages = published.astype("datetime64[D]").astype(str), scored.scene.day - published

    forecasts = []
    columns = (rows, days, ages, rounded(odds), order, pulls, effects.round(3), rounded(otherwise))
    for place, each in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        row, since, age, chance, ranked, pull, effect, without = each
        forecast = Forecast(flaws.ids[row], since, chance, [], day, model.card.as_of, _title(flaws.texts[row]))
        for at in [at for at in ranked if abs(pull[at]) >= _LEAST_PULL] or ranked[:1]:
            name, raises = FACTORS[at], pull[at] > 0
            text = _age_text(forecast, age) if name == "age" else _WORDS[name][not raises]
            if place < detailed:
                exact, routes = accounts.of(name, place, raises)
                paths = [replace(route, contribution=round(route.contribution * effect[at], 3)) for route in routes]
                forecast.factors.append(Factor(name, text := exact or text, effect[at], without[at], paths))
            if len(forecast.reasons) < REASONS:
                forecast.reasons.append(f"{text}; {counterfactual(name, effect[at], without[at], chance)}")
        if forecast.factors:
            edges = (edge for factor in forecast.factors for path in factor.paths for edge in path.edges)
            forecast.subgraph = list(dict.fromkeys(edges))
        forecasts.append(forecast)
    return forecasts


def counterfactual(factor: str, effect: float, without: float, probability: float) -> str:
    """Where it would print as the forecast itself does, it says only which way that would move."""
    if (outcome := chance_text(without)) == chance_text(probability):
        outcome = f"{'a little ' * (abs(effect) < _SLIGHT)}{'lower' if without < probability else 'higher'}"
    return f"{_OTHERWISE[factor]}: {outcome}"


def _age_text(forecast: Forecast, days: int) -> str:
    """The model also weighs how long an id had been reserved."""
    reserved = int(year := forecast.id[4:8]) < int(str(forecast.published)[:4]) - 1
    return f"published {ago(days)}{f', under an id of {year}' * reserved}"


def _title(text: str) -> str:
    return text if len(text) <= _TITLE else f"{text[: _TITLE - 1].rsplit(' ', 1)[0]} …"
