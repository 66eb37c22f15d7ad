"""Fitting the boosted method."""

from typing import Any

import lightgbm
import numpy as np

from threatloom.forecast.boosted import SPLITS, columns_of
from threatloom.forecast.days import Floats, Ints
from threatloom.forecast.learn.examples import HALF_LIFE, Examples
from threatloom.forecast.learn.logistic import fit_logistic
from threatloom.forecast.lexicon import Arrays

TREES = 100
# With a thousand events to learn from, trees alone do worse than the linear model, and must be held back.
_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.04,
    "num_leaves": SPLITS + 1,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.3,
    "lambda_l2": 100,
    "max_delta_step": 1.5,
    "max_bin": 63,
    "extra_trees": True,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def fit_boosted(examples: Examples, trees: int = TREES) -> Arrays:
    inputs, labels, weights = columns_of(examples.features).T, examples.labels, examples.recency(HALF_LIFE)
    mean, spread = inputs.mean(0), inputs.std(0) + 0.1
    fitted = fit_logistic((inputs - mean) / spread, labels, weights, ridge=80, steps=80, offsets=examples.offsets)
    slopes = fitted[1:] / spread
    bias = fitted[0] - mean @ slopes
    dumped = []
    if trees:
        data = lightgbm.Dataset(inputs, labels, weight=weights, init_score=inputs @ slopes + bias + examples.offsets)
        dumped = lightgbm.train(_SETTINGS, data, trees).dump_model()["tree_info"]
    return {"bias": np.array(bias), "slopes": slopes} | tabulate(dumped)


def tabulate(trees: list[dict[str, Any]]) -> Arrays:
    tables = [_table(tree["tree_structure"]) for tree in trees]
    return {name: np.array([each[at] for each in tables]) for at, name in enumerate(("asked", "thresholds", "leaves"))}


def _table(root: dict[str, Any]) -> tuple[Ints, Floats, Floats]:
    """A LightGBM tree's features and thresholds, and the leaf for each byte of answers."""
    asked, thresholds, leaves = np.zeros(SPLITS, np.int32), np.zeros(SPLITS, np.float32), np.zeros(1 << SPLITS)
    waiting = [(root, np.arange(1 << SPLITS))]
    while waiting:
        node, answers = waiting.pop()
        if "leaf_value" in node:
            leaves[answers] = node["leaf_value"]
        else:
            split = node["split_index"]
            asked[split], thresholds[split] = node["split_feature"], node["threshold"]
            above = (answers >> split & 1).astype(bool)
            waiting += [(node["left_child"], answers[~above]), (node["right_child"], answers[above])]
    return asked, thresholds, leaves
