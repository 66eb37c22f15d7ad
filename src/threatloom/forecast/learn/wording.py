"""Fitting a lexicon to what was known on one day."""

import sqlite3
from collections.abc import Sequence

import numpy as np
from scipy.sparse import hstack

from threatloom.forecast.days import NEVER, Floats, Ints, Mask
from threatloom.forecast.evidence import TEMPLATE
from threatloom.forecast.flaws import SETTLED_AFTER, Flaws
from threatloom.forecast.learn.logistic import fit_logistic
from threatloom.forecast.lexicon import Arrays, Lexicon
from threatloom.graph.flaws import fact_value
from threatloom.graph.sql import EACH, listed
from threatloom.infer.vectors import base_metrics

_FEWEST = {"word": 3, "pair": 20, "link": 2}
_OTHERS = 45_000
"""How many flaws, drawn at random, each head is taught against."""
_POSITIVE_WEIGHT = 2000


def read_severities(db: sqlite3.Connection, flaws: Flaws) -> Floats:
    """For the heads `open` and `takeover`: 1 or 0 by each flaw's CVSS 3 vectors, or NaN without any."""
    severities = np.full((len(flaws), 2), np.nan, np.float32)
    row_of = {key: row for row, key in enumerate(flaws.keys.tolist())}
    found: dict[int, str] = {}
    for key, value in db.execute(
        f"""SELECT head, value FROM claim CROSS JOIN record ON record.id = claim.record WHERE head IN {EACH}
            AND relation = 'cvss' AND claim.retired IS NULL AND basis = 'stated' AND feed IN ('nvd', 'cve')""",
        [listed(row_of)],
    ):
        if metrics := base_metrics(fact_value("cvss", value).vector):
            found[row_of[key]] = max(metrics, found.get(row_of[key], ""))
    if found:
        severities[list(found)] = [(each[0] + each[2:4] == "NNN", each[5:7] == "HH") for each in found.values()]
    return severities


def fit_lexicon(flaws: Flaws, severities: Floats, day: int) -> Arrays:
    size = flaws.count_by(day)
    arrays: Arrays = {"size": np.array(size, np.float32)}
    kept = {}
    for name, terms in (("word", flaws.words), ("pair", flaws.pairs), ("link", flaws.links)):
        counts = np.bincount(terms.rows.indices[: terms.rows.indptr[size]], minlength=len(terms.hashes))
        kept[name] = np.flatnonzero(counts >= _FEWEST[name])
        arrays |= {f"{name}s": terms.hashes[kept[name]], f"{name}_counts": counts[kept[name]].astype(np.uint32)}

    lexicon, fitted = Lexicon(arrays, flaws), []
    for rows, labels, weights in _lessons(flaws, severities, day):
        words, pairs = lexicon.vectors(rows)
        inputs = hstack([words[:, kept["word"]], pairs[:, kept["pair"]]], format="csr")
        fitted.append(fit_logistic(inputs, labels, weights, ridge=1, steps=25))
    biases, word_weights, pair_weights = np.split(np.column_stack(fitted), [1, 1 + len(kept["word"])])
    return arrays | {
        "head_biases": biases[0].astype(np.float32),
        "word_weights": word_weights.astype(np.float16),
        "pair_weights": pair_weights.astype(np.float16),
    }


def _lessons(flaws: Flaws, severities: Floats, day: int) -> Sequence[tuple[Ints, Mask, Floats]]:
    size, signs, lessons = flaws.count_by(day), flaws.signs, []
    drawn = np.random.default_rng(0).random(size) * size < _OTHERS
    firsts = [flaws.exploited]
    for chosen in (signs.kinds == TEMPLATE, signs.kinds != TEMPLATE):
        firsts.append(np.full(len(flaws), NEVER, np.int32))
        chosen &= signs.known <= day
        np.minimum.at(firsts[-1], signs.rows[chosen], signs.appeared[chosen])
    for first, half_life in zip(firsts, (900, 1500, 600), strict=True):
        rows = np.flatnonzero(drawn | (first[:size] <= day))
        labels, weights = first[rows] <= day, np.ones(len(rows))
        if labels.any():
            recency = 0.5 ** ((day - first[rows[labels]]) / half_life)
            weights[labels] = recency * _POSITIVE_WEIGHT * drawn.sum() / _OTHERS / recency.sum()
        lessons.append((rows, labels, weights))
    for column in severities[:size].T:
        rows = np.flatnonzero(drawn & ~np.isnan(column) & (flaws.published[:size] <= day - SETTLED_AFTER))
        lessons.append((rows, column[rows] == 1, np.ones(len(rows))))
    return lessons
