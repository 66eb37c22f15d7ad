"""A predictor that holds a vector for each node and relation. Every method but the fused one ends as this."""

import numpy as np

from threatloom.infer.links.anchors import Anchor
from threatloom.infer.links.graph import Floats, Ints, best
from threatloom.infer.links.interactions import INTERACTIONS, Array

STAND_INS = 8


class Embedded:
    def __init__(self, interaction: str, nodes: Array, relations: Array) -> None:
        self.interaction, self.nodes, self.relations = interaction, nodes, relations
        self._form = INTERACTIONS[interaction]
        self._last: tuple[object, Array] = (None, None)

    def ends(self, anchors: Ints, slot: int) -> Array:
        """The score of every node as each anchor's answer."""
        return self._moved(self.nodes[anchors], slot, as_anchor=True) @ self._answers(slot, None, slice(None)).T

    def pairs(self, heads: Ints, relation: int, tails: Ints) -> Array:
        form, vector = self._form, self.relations[relation]
        return form.pairs(form.head(self.nodes[heads], vector), form.tail(self.nodes[tails], vector))

    def offer(self, anchor: Anchor, slot: int) -> tuple[Ints, Floats]:
        """Candidates, and their scores."""
        sources, weights = stand_ins(anchor)
        if not len(sources):
            return sources, weights
        pool, wanted = anchor.evidence.graph.pool(slot, anchor.kind), anchor.open_answers(slot)
        vector = self._moved((weights @ self.nodes[sources])[None], slot, as_anchor=True)[0]
        return wanted, (self._answers(slot, anchor.kind, pool) @ vector)[np.isin(pool, wanted, kind="table")]

    def _answers(self, slot: int, kind: int | None, pool: Ints | slice) -> Array:
        """Moving them costs far more than scoring them, and like questions come together, so the last are kept."""
        if self._last[0] != (slot, kind):
            self._last = (slot, kind), self._moved(self.nodes[pool], slot, as_anchor=False)
        return self._last[1]

    def _moved(self, nodes: Array, slot: int, as_anchor: bool) -> Array:
        move = self._form.sides(slot)[not as_anchor]
        return self._form.widened(move(nodes, self.relations[slot // 2]), as_anchor)


def stand_ins(anchor: Anchor) -> tuple[Ints, Floats]:
    """Whose vectors make an anchor's: its own if an edge trained it, else those most like it in words and links."""
    evidence = anchor.evidence
    if anchor.node is not None and evidence.degrees[anchor.node]:
        return np.array([anchor.node]), np.ones(1, np.float32)
    likeness = (anchor.by_text + anchor.by_links) * ((evidence.graph.kinds == anchor.kind) & (evidence.degrees > 0))
    sources = best(likeness, STAND_INS)
    sources = sources[np.argsort(-likeness[sources])]
    weights = likeness[sources] ** 8
    return sources, weights / (weights.sum() + 1e-30)
