"""Choosing one of many candidates by a weighted sum of their evidence: a conditional logit."""

from typing import NamedTuple

import numpy as np

from threatloom.anticipate.matrix import Array

_STEPS = 30


class Questions(NamedTuple):
    evidence: Array
    """(questions, candidates, columns)."""
    rivals: Array
    """(questions, candidates): who takes part. Other right answers do not."""
    answers: Array

    def part(self, chosen: Array) -> "Questions":
        return Questions(*(each[chosen] for each in self))

    def chances(self, weights: Array) -> Array:
        return chances(self.evidence @ weights.astype(np.float32), self.rivals)

    def log_chances(self, weights: Array) -> Array:
        """Of each right answer."""
        return np.asarray(np.log(self.chances(weights)[np.arange(len(self.answers)), self.answers] + 1e-12))


def chances(scores: Array, rivals: Array) -> Array:
    scores = np.where(rivals, scores, -np.inf)
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(odds / odds.sum(-1, keepdims=True))


def ranks(scores: Array, rivals: Array, answers: Array) -> Array:
    """Of each answer among its rivals, with ties averaged."""
    if np.isnan(scores).any():
        raise ValueError("a score is not a number")
    own = scores[np.arange(len(answers)), answers, None]
    return np.asarray(((scores > own) & rivals).sum(1) + (((scores == own) & rivals).sum(1) + 1) / 2)


def fit_weights(questions: Questions, penalty: float, start: Array | None = None) -> Array:
    """By Newton's method. The penalty on a weight grows with its column's spread, so units do not matter."""
    evidence, _, answers = questions
    flat = evidence.reshape(-1, evidence.shape[2])
    ridge = penalty * np.einsum("ij,ij->j", flat, flat) / len(flat) + 1e-6
    right = evidence[np.arange(len(answers)), answers].sum(0)
    weights = np.zeros(len(ridge)) if start is None else start

    def loss(weights: Array) -> float:
        return float(ridge @ weights**2 / 2 - questions.log_chances(weights).sum())

    least = loss(weights)
    for _ in range(_STEPS):
        shares = questions.chances(weights)
        expected = (shares[:, None] @ evidence)[:, 0]
        scaled = flat * np.sqrt(shares).reshape(-1, 1)
        curvature = scaled.T @ scaled - expected.T @ expected + np.diag(ridge)
        slope = right - expected.sum(0) - ridge * weights
        step = np.linalg.lstsq(curvature, slope)[0]
        if step @ slope < 0.01:
            break
        while (tried := loss(weights + step)) > least and abs(step).max() > 1e-6:
            step /= 2
        weights, least = weights + step, tried
    return np.asarray(weights)
