"""The one evaluator: filtered ranks against every node or relation, with ties averaged, and triple classification."""

from typing import Protocol

import numpy as np
import torch
from msgspec import Struct

from threatloom.errors import ThreatloomError
from threatloom.infer.links.graph import Floats, Ints, LinkGraph, ends_of, row
from threatloom.infer.links.interactions import Array

_CELLS = 4_000_000
"""How many scores are held at once."""


class Predictor(Protocol):
    def ends(self, anchors: Ints, slot: int) -> Array:
        """The score of every node as each anchor's answer."""

    def pairs(self, heads: Ints, relation: int, tails: Ints) -> Array:
        """Scores that can be compared between heads, and between relations."""


class Figures(Struct):
    mrr: float
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float
    mean_rank: float


def summarise(ranks: Floats, weights: Floats | None = None) -> Figures:
    each = (1 / ranks, ranks <= 1, ranks <= 3, ranks <= 10, ranks)
    return Figures(*(round(float(np.average(values, weights=weights)), 4) for values in each))


def rank_ends(predictor: Predictor, known: LinkGraph, edges: Ints, *, heads: bool = False) -> Floats:
    """The rank of each edge's tail, or head. `known` holds every true edge, and no other true answer counts."""
    ranks, step = np.empty(len(edges)), max(1, _CELLS // len(known))
    for relation in np.unique(edges[:, 1]):
        slot, places = 2 * int(relation) + heads, np.flatnonzero(edges[:, 1] == relation)
        anchors, answers = ends_of(edges, slot)
        asked, line_of = np.unique(anchors, return_inverse=True)
        for start in range(0, len(asked), step):
            scores = _checked(predictor.ends(asked[start : start + step], slot))
            here = np.flatnonzero((start <= line_of) & (line_of < start + step))
            lines = line_of[here] - start
            truths = scores[lines, answers[here]]
            scores[lines, answers[here]] = -np.inf
            for line, anchor in enumerate(asked[start : start + step]):
                scores[line, row(known.answers(slot), anchor)] = -np.inf
            ranks[places[here]] = [_rank(scores[line], truth) for line, truth in zip(lines, truths, strict=True)]
    return ranks


def rank_relations(predictor: Predictor, known: LinkGraph, edges: Ints) -> Floats:
    heads, relations, tails = edges.T
    scores = np.column_stack([_checked(predictor.pairs(heads, each, tails)) for each in range(len(known.relations))])
    truths = scores[np.arange(len(edges)), relations]
    for each in range(len(known.relations)):
        true = known.states(np.column_stack([heads, np.full(len(edges), each), tails])) | (relations == each)
        scores[true, each] = -np.inf
    return np.array([_rank(line, truth) for line, truth in zip(scores, truths, strict=True)])


def classify(predictor: Predictor, known: LinkGraph, tuning: Ints, edges: Ints) -> float:
    """Accuracy on edges and as many false ones, with a threshold for each relation that is chosen on `tuning`.

    A false edge takes the tail of another edge of its relation, so that neither kind nor popularity gives it away.
    """
    chance, right = np.random.default_rng(0), []
    for relation in map(int, np.unique(edges[:, 1])):
        true, false = _true_and_false(predictor, known, tuning, relation, chance)
        cuts = np.unique(np.concatenate([true, false, [np.inf]]))
        cut = cuts[np.argmax(np.searchsorted(np.sort(false), cuts) - np.searchsorted(np.sort(true), cuts))]
        true, false = _true_and_false(predictor, known, edges, relation, chance)
        right += [true >= cut, false < cut]
    return round(float(np.concatenate(right).mean()), 4)


def best_tails(predictor: Predictor, known: LinkGraph, edges: Ints, count: int) -> list[list[tuple[str, float]]]:
    """For each edge, the best tails and their scores, best first. Its own tail competes, and other true ones do not."""
    found = []
    for head, relation, tail in edges:
        scores = _checked(predictor.ends(np.array([head]), 2 * int(relation)))[0]
        others = row(known.answers(2 * int(relation)), head)
        scores[others[others != tail]] = -np.inf
        order = np.argsort(-scores, kind="stable")[:count]
        found.append([(known.ids[node], float(scores[node])) for node in order if scores[node] > -np.inf])
    return found


def _true_and_false(
    predictor: Predictor, known: LinkGraph, edges: Ints, relation: int, chance: np.random.Generator
) -> tuple[Floats, Floats]:
    true = edges[edges[:, 1] == relation]
    false, tails = true.copy(), ends_of(known.edges, 2 * relation)[1]
    for _ in range(20):
        again = known.states(false)
        false[again, 2] = chance.choice(tails, again.sum())
    false = false[~known.states(false)]
    first, second = (_checked(predictor.pairs(each[:, 0], relation, each[:, 2])) for each in (true, false))
    return first, second


def _rank(others: Floats, truth: float) -> float:
    return float(1 + np.count_nonzero(others > truth) + np.count_nonzero(others == truth) / 2)


def _checked(scores: Array) -> Floats:
    """NaN compares as false, and so would rank first."""
    tensor = torch.as_tensor(scores)
    if not tensor.sum().isfinite():
        raise ThreatloomError("The model gives scores that are not numbers. Train it again, with fewer epochs")
    return tensor.cpu().numpy()
