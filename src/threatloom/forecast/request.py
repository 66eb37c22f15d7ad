"""`forecast`: the likeliest flaws, or those that were named."""

import re
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from threatloom.errors import InputError
from threatloom.forecast.coverage import feed_warnings
from threatloom.forecast.days import iso_of
from threatloom.forecast.explain import explain
from threatloom.forecast.forecaster import Forecaster, Scored, rounded
from threatloom.forecast.results import Forecast
from threatloom.graph.flaws import read_flaws
from threatloom.graph.lookup import Node, resolve
from threatloom.graph.sql import EACH, listed
from threatloom.infer.order import Tell
from threatloom.ontology.ids import is_cve

TOP = 20
_BETWEEN_CVES = re.compile(r"(?<=\d)[,;\s]+(?=CVE-)", re.IGNORECASE)


def run_request(
    db: sqlite3.Connection, graph: Path, ids: Sequence[str], as_of: str | None, top: int | None, warn: Tell
) -> list[Forecast]:
    if top is not None and top < 1:
        raise InputError(f"top must be at least 1, not {top}")
    forecaster = Forecaster(db, graph, as_of, warn)
    if ids:
        forecasts = _named(db, forecaster, ids)
        if top:
            forecasts = sorted(forecasts, key=lambda each: -(each.probability or 0))[:top]
    else:
        scored = forecaster.likeliest(top or TOP)
        forecasts = explain(forecaster.model, scored, _ranked(scored)[: top or TOP])
    for warning in feed_warnings(db, iso_of(forecaster.day), forecaster.is_present):
        warn(warning)
    if forecaster.is_present:
        query = f"SELECT cve, probability FROM epss WHERE cve IN {EACH}"
        scores = dict(db.execute(query, [listed(each.id for each in forecasts)]))
        for forecast in forecasts:
            forecast.epss = scores.get(forecast.id)
    return forecasts


def _ranked(scored: Scored) -> np.ndarray:
    """Of equals, the newest first."""
    return np.lexsort((-scored.rows, -rounded(scored.log_odds)))


def _named(db: sqlite3.Connection, forecaster: Forecaster, ids: Sequence[str]) -> list[Forecast]:
    typed = (each for given in ids for each in _BETWEEN_CVES.split(given.rstrip(",;")))
    nodes = list(dict.fromkeys(resolve(db, each).node for each in typed))
    for node in nodes:
        if not is_cve(node.id):
            raise InputError(f"only a CVE can be forecast, and {node.id} is not one; `threatloom show` lists its CVEs")
    scored = forecaster.score([node.key for node in nodes])
    found = {each.id: each for each in explain(forecaster.model, scored, np.arange(len(scored.rows)), len(nodes))}
    rest = {node.id: _unforecast(db, forecaster, node) for node in nodes if node.id not in found}
    if not found and not any(node.key in forecaster.exploited for node in nodes):
        raise InputError(f"{nodes[0].id} {rest[nodes[0].id].reasons[0]}")
    return [found.get(node.id) or rest[node.id] for node in nodes]


def _unforecast(db: sqlite3.Connection, forecaster: Forecaster, node: Node) -> Forecast:
    flaw, day = read_flaws(db, [node.id])[node.id], iso_of(forecaster.day)
    if seen := forecaster.exploited.get(node.key):
        since = f", {seen.day}" if seen.dated else ""
        reason = f"is already known to be exploited ({seen.by}{since})"
    elif flaw.status:
        reason = f"is {flaw.status}, so it has no forecast"
    elif flaw.published > day:
        reason = f"was not published until {flaw.published}, so it has no forecast as of {day}"
    else:
        reason = "has no dated description from NVD or the CVE list in the graph, so it has no forecast"
    published = flaw.published if "" < flaw.published <= day else None
    return Forecast(node.id, published, None, [reason], day, forecaster.model.card.as_of)
