"""Fitting PTransE with a margin loss: equation 5 of A4CKGE, with its two distances the right way round."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from msgspec import Struct
from scipy import sparse

from threatloom.anticipate.cases import cases_of, folds_of
from threatloom.anticipate.choice import Questions, fit_weights, ranks
from threatloom.anticipate.flows import Flow, Library
from threatloom.anticipate.matrix import Array, Matrix
from threatloom.anticipate.ptranse import LONGEST, PTransE
from threatloom.errors import InputError

DIMENSIONS = 32
MARGINS = (0.5, 1.0)
STAGES = 5
_PASSES_A_STAGE = 20
_RATE = 0.03
_LEAST_RELIABLE = 0.02


class PTransECard(Struct):
    templates: int
    margin: float
    passes: int
    validation_mrr: float


def fit_ptranse(matrix: Matrix, library: Library, templates_only: bool = False) -> tuple[PTransE, PTransECard]:
    """It learns from every template, flow and plan. A fourth of the real families first choose its settings."""
    real, templates = library.of("flow", "plan"), library.of("template")
    folds = list(zip(folds_of(real, 4), real, strict=True))
    cases = [case for fold, flow in folds if not fold and flow.kind == "flow" for case in cases_of(matrix, flow)]
    if templates_only:  # as in the paper
        real, folds = [], []
    learned = [*templates, *(flow for fold, flow in folds if fold)]
    if not (cases and learned):
        raise InputError("too few steps of the flows are in the graph's ATT&CK to train on; sync all of ATT&CK")
    rivals, answers = np.array([case.rivals for case in cases]), np.array([case.answer for case in cases])
    paths, tried = _Paths(matrix, learned), []
    for margin in MARGINS:
        for stage, model in enumerate(islice(paths.descend(margin), STAGES)):
            closeness = np.array([model.closeness(matrix.places(case.seen)) for case in cases])
            mrr = float((1 / ranks(closeness[..., 0], rivals, answers)).mean())
            tried.append((mrr, margin, stage, closeness))
    mrr, margin, stage, closeness = max(tried, key=lambda each: each[0])
    model = next(islice(_Paths(matrix, [*templates, *real]).descend(margin), stage, None))
    weights = fit_weights(Questions(closeness, rivals, answers), 1)
    return model._replace(weights=weights), PTransECard(len(templates), margin, (stage + 1) * _PASSES_A_STAGE, mrr)


class _Paths:
    """One table holds all vectors: the parents, the groups, a relation for each tactic, and `uses`."""

    def __init__(self, matrix: Matrix, flows: Sequence[Flow]) -> None:
        size, tactics = len(matrix.parents), sorted({own[0] for own in matrix.tactics_of if own})
        groups = [used for user, used in matrix.uses.items() if user.startswith("G")]
        self._entities = size + len(groups)
        self._into = self._entities + np.array([tactics.index(o[0]) + 1 if o else 0 for o in matrix.tactics_of])
        uses = self._entities + len(tactics) + 1

        starts: list[list[int]] = []
        ends, weights = [], []
        for flow in flows:
            for (first, *between, last), reliability in _walks(matrix, flow):
                starts.append([first, *self._into[between]])
                ends.append(last)
                weights.append(reliability)
        for group, used in enumerate(groups, size):
            for place in dict.fromkeys(matrix.places(used)):
                starts.append([group])
                ends.append(size + place)
                weights.append(0.2)
        # A path's miss is its row of `starts` plus its row of `goals`, times the table.
        self._starts = _sums(starts, uses + 1)
        last_steps = _sums([[relation] for relation in (*self._into, *[uses] * size)], uses + 1)
        self._goals = last_steps - _sums([[place] for place in range(size)] * 2, uses + 1)
        self._ends, self._weights = np.array(ends, int), np.array(weights, np.float32)
        self._heads = np.array([start[0] for start in starts], int)
        self._true = np.zeros((self._entities, 2 * size), bool)
        self._true[self._heads, self._ends] = True

    def descend(self, margin: float) -> Iterator[PTransE]:
        """Adam on the whole batch, with new wrong ends each pass. Yields the model after each stage."""
        random, size = np.random.default_rng(0), len(self._into)
        table = random.normal(0, 0.02, (self._starts.shape[1], DIMENSIONS)).astype(np.float32)
        mean, square = np.zeros_like(table), np.zeros_like(table)
        right = self._starts + self._goals[self._ends]
        for done in range(1, STAGES * _PASSES_A_STAGE + 1):
            others = self._ends // size * size + random.integers(size, size=len(self._ends))
            wrong = self._starts + self._goals[others]
            misses = right @ table, wrong @ table
            near, far = (np.sqrt(np.einsum("ij,ij->i", each, each)) + 1e-9 for each in misses)
            weights = self._weights * (margin + near > far) * ~self._true[self._heads, others]
            slope = right.T @ (misses[0] * (weights / near)[:, None]) - wrong.T @ (misses[1] * (weights / far)[:, None])
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope**2 - square)
            table -= _RATE * mean / (1 - 0.9**done) / (np.sqrt(square / (1 - 0.999**done)) + 1e-8)
            table /= np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1)
            if done % _PASSES_A_STAGE == 0:
                yield PTransE(table[:size].copy(), table[self._into], np.ones(LONGEST))


def _walks(matrix: Matrix, flow: Flow) -> Iterator[tuple[list[int], float]]:
    """Each path, with the share of a unit that reaches its end when every branching divides it (PCRA)."""
    places = {step: place for step, each in enumerate(flow.steps) if (place := matrix.place(each)) is not None}
    after = defaultdict(list)
    for start, end in flow.arrows:
        if start in places and end in places:
            after[start].append(end)
    walks = [([start, end], 1.0) for start, ends in after.items() for end in ends]
    for _ in range(LONGEST):
        yield from (([places[s] for s in walk], share) for walk, share in walks if places[walk[0]] != places[walk[-1]])
        onward = ((walk, share / len(after[walk[-1]])) for walk, share in walks if walk[-1] in after)
        walks = [([*walk, end], share) for walk, share in onward if share > _LEAST_RELIABLE for end in after[walk[-1]]]


def _sums(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    columns: Array = np.array([column for row in rows for column in row], int)
    bounds = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, bounds), shape=(len(rows), width))
