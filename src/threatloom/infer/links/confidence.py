"""From scores to the chance that an edge is true."""

import numpy as np
from msgspec import Struct

from threatloom.infer.links.anchors import Anchor
from threatloom.infer.links.fused import log_softmax
from threatloom.infer.links.graph import Floats
from threatloom.infer.ranker import sigmoid


class Calibration(Struct):
    slope: float
    offsets: list[float]
    """One for each slot."""
    twins: tuple[float, float] | None = None
    """Slope and offset, from the cosine of two flaws' texts to their sharing a product and a weakness."""

    def given_a_gap(self, scores: Floats, slot: int) -> Floats:
        """The chance that each candidate is right, if the slot lacks an answer."""
        return sigmoid(self.slope * log_odds(scores) + self.offsets[slot])


def chance_of_a_gap(anchor: Anchor, slot: int, stated: int) -> float:
    """Of the nodes of its kind with at least `stated` answers, the share that have more.

    Scores only rank candidates. This is what keeps a CVE from being given a second weakness as surely as a first.
    """
    graph = anchor.evidence.graph
    counts = np.diff(graph.answers(slot).indptr)[graph.kinds == anchor.kind]
    return float((np.count_nonzero(counts > stated) + 0.5) / (np.count_nonzero(counts >= stated) + 1))


def log_odds(scores: Floats) -> Floats:
    """Of each candidate against all the others."""
    logs = log_softmax(scores).clip(-30, -1e-4)
    return np.asarray(logs - np.log(-np.expm1(logs)))
