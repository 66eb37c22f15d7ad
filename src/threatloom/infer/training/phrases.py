"""Fitting the linear model of weakness: one classifier for each, with its small weights dropped."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import normalize

from threatloom.infer.phrases import phrase_codes
from threatloom.infer.stated import Stated
from threatloom.infer.tokens import Lexicon
from threatloom.infer.training.lessons import ages

YEARS, HALF_LIFE = 5, 1.5
LEAST_FLAWS, LEAST_EXAMPLES = 4, 3
WEIGHTS = 600_000
NEVER = -1.5


def fit_phrases(flaws: Sequence[Stated], lexicon: Lexicon, labels: Sequence[str]) -> dict[str, Any]:
    chosen = [(flaw, age) for flaw, age in zip(flaws, ages(flaws), strict=True) if flaw.weaknesses and age < YEARS]
    rows = [np.unique(phrase_codes(lexicon.encode(flaw.text))) for flaw, _ in chosen]
    codes, columns, counts = np.unique(np.concatenate(rows), return_inverse=True, return_counts=True)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    rarity = (np.log(len(rows) / counts) + 1).astype(np.float32)
    kept = counts >= LEAST_FLAWS
    matrix = normalize(sparse.csr_array((rarity[columns], columns.astype(np.int32), starts))[:, kept])
    recency = 0.5 ** (np.array([age for _, age in chosen]) / HALF_LIFE)

    weights, bias = np.zeros((matrix.shape[1], len(labels)), np.float32), np.full(len(labels), NEVER, np.float32)
    for place, label in enumerate(labels):
        has = np.array([label in flaw.weaknesses for flaw, _ in chosen])
        if LEAST_EXAMPLES <= has.sum() < len(has):
            classifier = SGDClassifier("modified_huber", alpha=1 / len(has), max_iter=4, tol=None, random_state=0)
            classifier.fit(matrix, has, sample_weight=recency / recency.mean())
            weights[:, place], bias[place] = classifier.coef_[0], classifier.intercept_[0]
    sizes = np.abs(weights[weights != 0])
    weights[np.abs(weights) < (np.sort(sizes)[-WEIGHTS] if len(sizes) > WEIGHTS else 0)] = 0
    pruned = sparse.csr_array(weights)
    return {
        "phrases.codes": codes[kept].astype(np.uint32),
        "phrases.rarity": rarity[kept],
        "phrases.starts": pruned.indptr.astype(np.int32),
        "phrases.columns": pruned.indices.astype(np.int16),
        "phrases.values": pruned.data,
        "phrases.bias": bias,
    }
