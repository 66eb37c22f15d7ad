"""Fitting the model of techniques on analysts' mappings."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from threatloom.errors import NotFoundError
from threatloom.graph.lookup import resolve
from threatloom.graph.sql import EACH, listed
from threatloom.infer.guesses import Question
from threatloom.infer.predictor import Predictor
from threatloom.infer.stated import Stated

LEAST_FLAWS, LEAST_EXAMPLES = 3, 2
UNDATED_WEIGHT = 0.3
"""The first published mappings, which have no date, follow other habits than today's."""
FREEDOM = 0.6
_DATED = """SELECT head FROM claim CROSS JOIN record ON record.id = claim.record
    WHERE head IN {} AND relation = 'has_technique' AND claim.retired IS NULL AND modified > ''"""


def parent_techniques(db: sqlite3.Connection, techniques: Sequence[str]) -> set[str]:
    """Older mappings name techniques that have since been revoked."""
    parents = set()
    for technique in techniques:
        try:
            parents.add(resolve(db, technique).node.id.partition(".")[0])
        except NotFoundError:
            parents.add(technique.partition(".")[0])
    return parents


def traits_of(predictor: Predictor, flaws: Sequence[Stated]) -> list[dict[str, float]]:
    cases = predictor.cases([Question(flaw, ["techniques"]) for flaw in flaws])
    return [predictor.traits.of(case.flaw, case.reading) for case in cases]


def fit_techniques(
    db: sqlite3.Connection, predictor: Predictor, flaws: Sequence[Stated]
) -> tuple[dict[str, list[str]], dict[str, Any]]:
    """Labels and weights. Each flaw is read twice: from its description alone, and with all that is stated."""
    traits = traits_of(predictor, [*(Stated(flaw.id, flaw.text) for flaw in flaws), *flaws])
    mapped = [parent_techniques(db, flaw.techniques) for flaw in flaws] * 2
    dated = {key for (key,) in db.execute(_DATED.format(EACH), [listed(flaw.key for flaw in flaws)])}
    undated = np.array([bool(dated) and flaw.key not in dated for flaw in flaws] * 2)
    counts = Counter(trait for each in traits for trait in each)
    vectoriser = DictVectorizer()
    matrix = vectoriser.fit_transform(
        {t: v for t, v in each.items() if counts[t] >= 2 * LEAST_FLAWS} for each in traits
    )
    matrix = sparse.hstack([matrix, 3.0 * undated[:, None]], "csr")  # a column that takes up the older habits
    examples = Counter(technique for each in mapped for technique in each)
    labels = sorted(technique for technique, count in examples.items() if 2 * LEAST_EXAMPLES <= count < len(mapped))
    fitted = [
        LogisticRegression(C=FREEDOM).fit(
            matrix, [label in each for each in mapped], np.where(undated, UNDATED_WEIGHT, 1)
        )
        for label in labels
    ]
    return {"techniques": labels, "traits": list(vectoriser.feature_names_)}, {
        "techniques.weight": np.stack([each.coef_[0, :-1] for each in fitted], 1).astype(np.float32),
        "techniques.bias": np.array([each.intercept_[0] for each in fitted], np.float32),
    }
