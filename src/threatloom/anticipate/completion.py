"""What else a report with these techniques would list, in any order and down to the sub-technique."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from threatloom.anticipate.choice import Questions, fit_weights
from threatloom.anticipate.evidence import lift, partial_links
from threatloom.anticipate.matrix import Array, Matrix, parent_of
from threatloom.errors import InputError

SOURCES = {"common": [0], "together": [1, 2, 3, 4], "reports": [5, 6], "kin": [7, 8]}
"""The columns, grouped as they are explained."""
_SHARPNESS = (2, 6)
_USUAL_VOTES = 3
"""Reports that vote for what is usual, so that one small report that happens to match cannot decide."""
_LEAST_SIZE = 10
"""A report of two or three techniques is a fragment, and no closer a match for being short."""
_HIDDEN = 0.12
_MAX_QUESTIONS = 2500


class CompletionCard(Struct):
    reports: int
    hidden_techniques: int


def held_by(matrix: Matrix, reports: Sequence[Iterable[str]]) -> Array:
    """(reports, techniques)."""
    numbers = {technique: number for number, technique in enumerate(matrix.techniques)}
    held = np.zeros((len(reports), len(numbers)), np.float32)
    for row, report in zip(held, reports, strict=True):
        row[[numbers[now] for each in report if (now := matrix.current(each))]] = 1
    return held


class Completion:
    def __init__(self, matrix: Matrix, held: Array) -> None:
        self.held = held
        self.counts = held.sum(0)
        self._sizes = np.maximum(held.sum(1), _LEAST_SIZE)
        together = (held.T / self._sizes) @ held
        np.fill_diagonal(together, 0)
        self.lift = lift(together, 0.1)
        self._partial = [partial_links(held, ridge) for ridge in (20, 300)]
        parents = np.array([parent_of(technique) for technique in matrix.techniques])
        self._kin = (parents[:, None] == parents).astype(np.float32)
        self._lineal = self._kin * (parents == matrix.techniques)[:, None]
        self._lineal += self._lineal.T

    def about(self, known: Array, own_rows: Array | None = None) -> Array:
        """(sets, techniques, columns). `own_rows` are the reports that the sets are, which cannot vouch for them."""
        sizes = np.maximum(known.sum(1, keepdims=True), 1)
        shared = known @ self.held.T
        if own_rows is not None:
            shared[np.arange(len(known)), own_rows] = 0
        cosines = shared / np.sqrt(sizes * self._sizes)
        usual = (self.counts + 0.5) / len(self.held)
        votes = [cosines**power for power in _SHARPNESS]
        columns = [
            np.broadcast_to(np.log(usual), known.shape),
            known @ self.lift / sizes,
            np.array([self.lift[row > 0].max(0, initial=0) for row in known]),
            *(np.arcsinh(20 * known @ links) for links in self._partial),
            *(np.log(each @ self.held / usual + _USUAL_VOTES) for each in votes),
            known @ self._kin > 0,
            known @ self._lineal > 0,
        ]
        evidence = np.stack(columns, -1, dtype=np.float32)
        return np.asarray(evidence - evidence.mean(1, keepdims=True))


def fit_completion(matrix: Matrix, held: Array) -> tuple[Array, CompletionCard]:
    """Hide some techniques of the reports, and learn to find them again."""
    random = np.random.default_rng(0)
    hidden = (held > 0) & (random.random(held.shape) < _HIDDEN)
    known = held * ~hidden
    rows, answers = np.nonzero(hidden & known.any(1, keepdims=True))
    if not len(rows):
        raise InputError("too few techniques of the reports are in the graph's ATT&CK to train on; sync all of ATT&CK")
    chosen = random.permutation(len(rows))[:_MAX_QUESTIONS]
    rows, answers = rows[chosen], answers[chosen]
    distinct, places = np.unique(rows, return_inverse=True)
    listed = held.any(0)
    evidence = Completion(matrix, known).about(known[distinct], distinct)[:, listed][places]
    rivals = held[rows] == 0
    rivals[np.arange(len(rows)), answers] = True
    questions = Questions(evidence, rivals[:, listed], (np.cumsum(listed) - 1)[answers])
    return fit_weights(questions, 3), CompletionCard(len(held), len(rows))
