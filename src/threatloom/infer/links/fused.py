"""The default predictor: a small network ranks a shortlist by what the graph and the texts say of each candidate."""

from collections.abc import Mapping

import numpy as np

from threatloom.infer.links.anchors import Anchor, Evidence
from threatloom.infer.links.features import shortlist
from threatloom.infer.links.graph import Floats, Ints
from threatloom.infer.links.interactions import Array

UNLISTED = -60.0
"""The log-probability of a node of the right kind that missed the shortlist. One of a wrong kind gets twice this."""


def network(weights: Mapping[str, Array], features: Array, highest: Array, slots: Array) -> Array:
    """Score [..., candidates, features], given each feature's highest value on the list. NumPy or PyTorch."""
    setting = (highest - weights["mean"]) / weights["spread"] @ weights["list"] + weights["slot"][slots]
    hidden = (features - weights["mean"]) / weights["spread"] @ weights["first"] + setting[..., None, :]
    hidden = hidden.clip(min=0) @ weights["second"] + weights["bias"]
    return hidden.clip(min=0) @ weights["last"]


class Fused:
    def __init__(self, evidence: Evidence, weights: Mapping[str, Floats]) -> None:
        self.evidence, self.weights = evidence, weights
        self._asked: dict[tuple[int, int], tuple[Ints, Floats]] = {}

    def offer(self, anchor: Anchor, slot: int) -> tuple[Ints, Floats]:
        """Candidates, and their scores."""
        listed = shortlist(anchor, slot)
        return listed.nodes, self.weigh(listed.features, slot)

    def weigh(self, features: Floats, slot: int) -> Floats:
        return np.asarray(network(self.weights, features, features.max(0, initial=0), slot))

    def ends(self, anchors: Ints, slot: int) -> Floats:
        """The log-probability of every node as each anchor's missing answer."""
        graph = self.evidence.graph
        kinds = graph.kinds[anchors]
        unlisted = {kind: self._unlisted(slot, kind, np.arange(len(graph))) for kind in set(kinds)}
        scores = np.array([unlisted[kind] for kind in kinds])
        for line, anchor in zip(scores, anchors, strict=True):
            nodes, chances = self._ask(int(anchor), slot)
            line[nodes] = chances
        return scores

    def pairs(self, heads: Ints, relation: int, tails: Ints) -> Floats:
        """The log-probability of the relation given the ends' kinds, and of the tail given the rest."""
        graph, slot = self.evidence.graph, 2 * relation
        counts = graph.fits[::2, graph.kinds[heads], graph.kinds[tails]]
        scores = self._unlisted(slot, graph.kinds[heads], tails)
        for place in np.flatnonzero(counts[relation]):
            nodes, chances = self._ask(int(heads[place]), slot)
            scores[place] = chances[nodes == tails[place]].max(initial=scores[place])
        return np.asarray(scores + np.log((counts[relation] + 0.1) / (counts.sum(0) + 1)))

    def _unlisted(self, slot: int, kinds: Array, nodes: Ints) -> Floats:
        graph = self.evidence.graph
        floor = np.where(graph.fits[slot, kinds, graph.kinds[nodes]], UNLISTED, 2 * UNLISTED)
        return np.asarray(floor + np.log1p(graph.degrees(slot ^ 1, nodes)), np.float32)

    def _ask(self, node: int, slot: int) -> tuple[Ints, Floats]:
        if (node, slot) not in self._asked:
            nodes, scores = self.offer(self.evidence.anchor(node), slot)
            self._asked[node, slot] = nodes, log_softmax(scores).clip(min=UNLISTED / 2)
        return self._asked[node, slot]


def log_softmax(scores: Floats) -> Floats:
    shifted = scores - scores.max(initial=-np.inf)
    return np.asarray(shifted - np.log(np.exp(shifted).sum() or 1))
