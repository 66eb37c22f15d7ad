"""Fitting confidences to edges that the model did not see."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from threatloom.infer.links import twins
from threatloom.infer.links.anchors import Evidence
from threatloom.infer.links.confidence import Calibration, log_odds
from threatloom.infer.links.embedded import Embedded
from threatloom.infer.links.fused import Fused
from threatloom.infer.links.graph import Floats, Ints, ends_of, row
from threatloom.infer.ranker import sigmoid

OFFERS = 5
_TWIN_SAMPLE = 1000


def calibrate(scorer: Embedded | Fused, evidence: Evidence, held_out: Ints) -> tuple[Calibration, float]:
    """Also gives the calibration error of first offers, each half of the questions under a fit to the other half."""
    hidden, offers = evidence.graph.with_edges(held_out), []
    questions = [(int(node), slot) for slot in hidden.slots for node in np.unique(ends_of(held_out, slot)[0])]
    for number, (node, slot) in enumerate(questions):
        nodes, scores = scorer.offer(evidence.anchor(node), slot)
        odds, true = log_odds(scores), row(hidden.answers(slot), node)
        order = np.argsort(-scores)[:OFFERS]
        offers += [(number % 2, place, slot, odds[each], nodes[each] in true) for place, each in enumerate(order)]
    half, place, slots, odds, right = np.array(offers).reshape(-1, 5).T
    inputs = np.column_stack([odds, np.eye(len(hidden.slots))[slots.astype(int)]])
    chances = np.empty(len(right))
    for part in (half == 0, half == 1):
        factors, offset = _logistic(inputs[~part], right[~part])
        chances[part] = sigmoid(inputs[part] @ factors + offset)
    factors, offset = _logistic(inputs, right)
    calibration = Calibration(float(factors[0]), (factors[1:] + offset).tolist(), _calibrate_twins(evidence))
    return calibration, calibration_error(chances[place == 0], right[place == 0])


def calibration_error(chances: Floats, right: Floats) -> float:
    gaps = np.bincount((chances * 10).astype(int).clip(max=9), chances - right)
    return round(float(np.abs(gaps).sum() / max(len(right), 1)), 4)


def _calibrate_twins(evidence: Evidence) -> tuple[float, float] | None:
    flaws, pairs = np.flatnonzero(evidence.graph.kinds == twins.FLAW), []
    for flaw in np.random.default_rng(0).permutation(flaws)[:_TWIN_SAMPLE]:
        anchor = evidence.anchor(int(flaw))
        for other in twins.likest_flaws(anchor):
            counts = [len(each) for each in twins.in_common(anchor, other) if each is not None]
            if len(counts) == len(twins.SHARED):
                pairs.append((anchor.by_text[other], all(counts)))
    if not pairs:
        return None
    cosines, alike = np.array(pairs).T
    factors, offset = _logistic(cosines[:, None], alike)
    return float(factors[0]), offset


def _logistic(inputs: Floats, right: Floats) -> tuple[Floats, float]:
    """One neutral case of each outcome keeps a small or one-sided sample from claiming certainty."""
    padded = np.concatenate([inputs, np.zeros((2, inputs.shape[1]))])
    model = LogisticRegression(max_iter=1000).fit(padded, [*right, 0, 1])
    return model.coef_[0], float(model.intercept_[0])
