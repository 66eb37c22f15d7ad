"""The default method: gradient-boosted trees that start from a linear model. NumPy serves it."""

import numpy as np

from threatloom.forecast.days import Floats, Ints
from threatloom.forecast.features import FACTORS, Features, Scene
from threatloom.forecast.lexicon import Arrays

SPLITS = 7
"""At most, in a tree. So a flaw's answers to them all are one byte, which finds its leaf in a table."""
_BITS = (1 << np.arange(SPLITS, dtype=np.uint8))[:, None]


def describe(arrays: Arrays, scene: Scene, rows: Ints) -> Features:
    return scene.features(rows)


def columns_of(features: Features) -> Floats:
    """A row for each feature. Wording and exploits say more of a flaw while it is new."""
    new = features["age"][:, 2:3]
    blocks = [*(features[name] for name in FACTORS), new * (features["wording"] + 3), new * features["exploit"][:, :1]]
    return np.ascontiguousarray(np.hstack(blocks).T)


def log_odds(arrays: Arrays, features: Features) -> Floats:
    columns = columns_of(features)
    odds = np.full(columns.shape[1], float(arrays["bias"]))
    for slope, column in zip(arrays["slopes"], columns, strict=True):  # BLAS would round by a row's place
        odds += slope * column
    return np.asarray(odds + leaf_sums(arrays, columns))


def leaf_sums(arrays: Arrays, columns: Floats) -> Floats:
    odds = np.zeros(columns.shape[1])
    for asked, thresholds, leaves in zip(arrays["asked"], arrays["thresholds"], arrays["leaves"], strict=True):
        answers = (columns[asked] > thresholds[:, None]).view(np.uint8)
        odds += leaves[np.bitwise_or.reduce(answers * _BITS)]
    return odds
