"""The forecaster with less to go on: feeds absent or stale, attributes hidden, whole kinds of software never seen."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import diags_array

from forecast_backtest import FITTED, HEADER, Backtest
from measure import print_table
from threatloom.forecast.days import NEVER, Floats, Mask, day_of
from threatloom.forecast.evidence import TEMPLATE, UNVERIFIED
from threatloom.forecast.flaws import Flaws, Signs
from threatloom.forecast.learn.run import Lessons
from threatloom.forecast.model import Model, chance_of
from threatloom.forecast.terms import Terms

HIDDEN, STALE_DAYS = 0.3, 90
CATEGORIES = {
    "Routers, cameras and other devices": r"router|firmware|camera|\bnas\b|d-link|tp-link|tenda|totolink|netgear|zyxel",
    "WordPress and other CMSs": r"wordpress|joomla|drupal|cms\b",
    "Microsoft's software": r"microsoft|^windows",
}


def feeds_table(test: Backtest, model: Model) -> None:
    flaws, signs = test.data.flaws, test.data.flaws.signs
    default, hidden = replace(_with_signs(flaws, signs.kinds != UNVERIFIED), exploited=test.data.kev), _hide(flaws)

    def stale(day: int) -> Flaws:
        exploited = np.where(flaws.exploited <= day - STALE_DAYS, flaws.exploited, NEVER)
        return replace(_with_signs(flaws, signs.known <= day - STALE_DAYS), exploited=exploited)

    views: dict[str, Callable[[int], Flaws]] = {
        "Default feeds only: KEV, Exploit-DB, nuclei": lambda _: default,
        "No feed of exploits or templates": lambda _: without_signs(flaws),
        "No feed of exploitation": lambda _: replace(flaws, exploited=np.full(len(flaws), NEVER)),
        f"All evidence {STALE_DAYS} days stale": stale,
        f"{HIDDEN:.0%} of attributes hidden": lambda _: hidden,
    }
    odds = ((name, model.log_odds(test.features(model, seen))) for name, seen in views.items())
    rows = ((name, *test.cells(each), f"{chance_of(each).sum():.0f}") for name, each in odds)
    print_table(("The same model, with", *HEADER, "Expected"), rows)


def categories_table(test: Backtest, odds: Floats) -> None:
    flaws, rows = test.data.flaws, []
    for name, pattern in CATEGORIES.items():
        search = re.compile(pattern).search
        inside = np.array([bool(search(text.lower())) for text in flaws.texts])
        model = Lessons(test.data.db, _subset(flaws, ~inside), day_of(FITTED), "boosted", lambda _: None).fit()
        only = inside[test.rows]
        scores = (model.log_odds(test.features(model, only=only)), odds[only], test.epss[only])
        rows.append((name, test.labels[only].sum(), *(test.cells(each, only)[1] for each in scores)))
    print_table(("ROC AUC within", "Exploited", "Held out", "Trained on it", "EPSS"), rows)


def without_signs(flaws: Flaws) -> Flaws:
    return _with_signs(flaws, np.zeros(len(flaws.signs.rows), bool))


def _hide(flaws: Flaws) -> Flaws:
    """Each flaw loses each of its description, products, weaknesses, exploits and template by chance."""
    text, products, weaknesses, exploits, templates = np.random.default_rng(0).random((5, len(flaws))) >= HIDDEN
    signs, links = flaws.signs, flaws.links.rows.copy()
    owners = np.repeat(np.arange(len(flaws)), np.diff(links.indptr))
    links.data *= np.where(flaws.link_kinds[links.indices] == 2, weaknesses[owners], products[owners])
    links.eliminate_zeros()
    words, pairs = (
        t._replace(rows=diags_array(text.astype(np.float32)).tocsr() @ t.rows) for t in (flaws.words, flaws.pairs)
    )
    flaws = _with_signs(flaws, np.where(signs.kinds == TEMPLATE, templates[signs.rows], exploits[signs.rows]))
    return replace(flaws, words=words, pairs=pairs, links=flaws.links._replace(rows=links))


def _with_signs(flaws: Flaws, kept: Mask) -> Flaws:
    signs = flaws.signs
    return replace(flaws, signs=Signs([], signs.rows[kept], signs.kinds[kept], signs.known[kept], signs.appeared[kept]))


def _subset(flaws: Flaws, kept: Mask) -> Flaws:
    rows, signs = np.flatnonzero(kept), _with_signs(flaws, kept[flaws.signs.rows]).signs
    return Flaws(
        flaws.keys[rows],
        [flaws.ids[row] for row in rows],
        [],
        flaws.published[rows],
        *(Terms(each.names, each.hashes, each.rows[rows]) for each in (flaws.words, flaws.pairs, flaws.links)),
        replace(signs, rows=np.searchsorted(rows, signs.rows)),
        flaws.exploited[rows],
        flaws.backfilled[rows],
    )
