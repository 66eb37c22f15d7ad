"""How often flows put one parent technique after, or beside, another."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import permutations
from typing import NamedTuple

import numpy as np

from threatloom.anticipate.flows import Flow
from threatloom.anticipate.matrix import Array, Matrix

_WEIGHTS = {"flow": 1.0, "plan": 0.5, "story": 1.0, "template": 1.0}
"""A plan is a scenario, and lists side by side steps that do not lead to each other."""


class Orders(NamedTuple):
    """Each is (parents, parents), and counts a flow once however often it repeats itself."""

    follows: Array
    soon: Array
    """Two or three steps later."""
    beside: Array
    """On branches that part from one step, or meet in one."""
    holds: Array
    """(parents,): how many flows have the technique at all."""

    def without(self, part: "Orders") -> "Orders":
        return Orders(*(whole - less for whole, less in zip(self, part, strict=True)))


def orders_of(matrix: Matrix, flows: Iterable[Flow]) -> Orders:
    size = len(matrix.parents)
    pairs, holds = np.zeros((3, size, size), np.float32), np.zeros(size, np.float32)
    for flow in flows:
        places = [matrix.place(step) for step in flow.steps]
        holds[list(set(matrix.places(flow.steps)))] += _WEIGHTS[flow.kind]
        for counts, related in zip(pairs, _related(flow), strict=True):
            for first, second in {(places[a], places[b]) for a, b in related}:
                if first is not None and second is not None and first != second:
                    counts[first, second] += _WEIGHTS[flow.kind]
    return Orders(pairs[0], pairs[1], pairs[2], holds)


def _related(flow: Flow) -> list[set[tuple[int, int]]]:
    after, before = defaultdict(set), defaultdict(set)
    for start, end in flow.arrows:
        after[start].add(end)
        before[end].add(start)
    second = {(start, end) for start, middle in flow.arrows for end in after[middle]}
    third = {(start, end) for start, middle in second for end in after[middle]}
    branches = {pair for ends in (*after.values(), *before.values()) for pair in permutations(ends, 2)}
    return [set(flow.arrows), second | third, branches]
