"""Logistic regression with a ridge, by SciPy, so that fitting a forecaster needs no `train` extra."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from threatloom.forecast.days import Floats, Mask
from threatloom.infer.ranker import sigmoid


def fit_logistic(
    inputs: Any, labels: Mask, weights: Floats, ridge: float, steps: int, offsets: Floats | float = 0
) -> Floats:
    """The bias, and then a coefficient for each column of a dense or sparse matrix."""
    transposed, weights = inputs.T, weights.astype(np.float32)

    def loss(guess: Floats) -> tuple[float, Floats]:
        bias, slopes = np.float32(guess[0]), guess[1:].astype(np.float32)
        odds = inputs @ slopes + bias + offsets
        errors = (sigmoid(odds) - labels) * weights
        total = np.sum(weights * (np.logaddexp(0, odds) - labels * odds), dtype=float) + ridge / 2 * slopes @ slopes
        return total, np.concatenate([[errors.sum()], transposed @ errors + ridge * slopes], dtype=float)

    start = np.zeros(inputs.shape[1] + 1)
    start[0] = np.log((weights[labels].sum() + 0.5) / (weights[~labels].sum() + 0.5)) - np.mean(offsets)
    options = {"maxiter": steps, "maxcor": 5}
    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
