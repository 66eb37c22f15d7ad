"""Forecasts with their reasons. A reason is a factor whose removal moves the model, and says by how much."""

import numpy as np
from msgspec.structs import replace

from threatloom.forecast.accounts import Accounts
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

# What a factor says when it raises the chance, and when it lowers it; and how its counterfactual starts.
_WORDS = {
    "exploit": ("a public exploit", "a public exploit that has led to nothing", "without a public exploit"),
    "template": ("a scanner's template", "a scanner's template that has led to nothing", "without the template"),
    "age": ("newly published", "long published", "at a typical age"),
    "wording": ("worded like flaws that attackers take up", "worded unlike those", "with typical wording"),
    "product": ("its product has exploited flaws", "its product's history", "without that history"),
    "vendor": ("its vendor has exploited flaws", "its vendor has few exploited flaws", "with a typical vendor"),
    "weakness": ("its weakness is often exploited", "its weakness is seldom exploited", "with a typical weakness"),
    "similar": ("resembles exploited flaws", "resembles no exploited flaw", "with a typical likeness"),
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
    published = flaws.published[rows].astype("datetime64[D]").astype(str)

    forecasts = []
    columns = (rows, published, rounded(odds), order, pulls, effects.round(3), rounded(otherwise))
    for place, each in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        row, since, chance, ranked, pull, effect, without = each
        forecast = Forecast(flaws.ids[row], since, chance, [], day, model.card.as_of, flaws.texts[row][:_TITLE])
        for at in [at for at in ranked if abs(pull[at]) >= _LEAST_PULL] or ranked[:1]:
            name, raises = FACTORS[at], pull[at] > 0
            text = _WORDS[name][not raises]
            if place < detailed:
                exact, routes = accounts.of(name, place, raises)
                paths = [replace(route, contribution=round(route.contribution * effect[at], 3)) for route in routes]
                forecast.factors.append(Factor(name, text := exact or text, effect[at], without[at], paths))
            if len(forecast.reasons) < REASONS:
                forecast.reasons.append(f"{text}; {counterfactual(name, without[at])}")
        if forecast.factors:
            edges = (edge for factor in forecast.factors for path in factor.paths for edge in path.edges)
            forecast.subgraph = list(dict.fromkeys(edges))
        forecasts.append(forecast)
    return forecasts


def counterfactual(factor: str, probability: float) -> str:
    return f"{_WORDS[factor][2]}: {chance_text(probability)}"
