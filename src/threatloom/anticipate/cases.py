"""The steps of real flows as questions with known answers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from threatloom.anticipate.flows import Flow
from threatloom.anticipate.matrix import Array, Matrix


class Case(NamedTuple):
    seen: list[str]
    """Current ids, the latest last."""
    answer: int
    rivals: Array
    """The parents of its domain, less the latest technique's and whatever else follows that in this flow."""


def cases_of(matrix: Matrix, flow: Flow) -> Iterator[Case]:
    """One for each pair of different parents that an arrow joins."""
    first: dict[tuple[int, int], list[str]] = {}
    for seen, then in flow.histories():
        ends = matrix.places([seen[-1], then])
        if len(set(ends)) == 2 and matrix.among(ends[:1])[ends[1]]:
            first.setdefault((ends[0], ends[1]), [now for each in seen if (now := matrix.current(each))])
    for (start, end), seen in first.items():
        rivals = matrix.among([start])
        rivals[[start, *(other for since, other in first if since == start and other != end)]] = False
        yield Case(seen, end, rivals)


def folds_of(flows: Sequence[Flow], most: int) -> Array:
    """A fold's number for each flow, the same for all of a family."""
    return np.asarray(np.unique([flow.family for flow in flows], return_inverse=True)[1] % most)
