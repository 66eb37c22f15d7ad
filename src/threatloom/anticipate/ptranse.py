"""PTransE, after A4CKGE's equation 4: a path of steps carries its first technique to its last, h + r1 + ... + rn = t.

The relation of a step is the tactic that it leads into, so "then Execution" and "then Impact" differ.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from threatloom.anticipate.matrix import Array

LONGEST = 3


class PTransE(NamedTuple):
    points: Array
    """(parents, dimensions)."""
    steps: Array
    """(parents, dimensions): the relation that leads into each."""
    weights: Array
    """(LONGEST,): what the path from each of the latest techniques counts for."""

    def closeness(self, places: Sequence[int]) -> Array:
        """(parents, LONGEST): how near the path from the latest technique, the one before, and so on, ends."""
        columns = np.zeros((len(self.points), LONGEST), np.float32)
        between = np.zeros(self.points.shape[1], np.float32)
        for back, start in enumerate(list(dict.fromkeys(reversed(places)))[:LONGEST]):
            distances = np.linalg.norm(self.points[start] + between + self.steps - self.points, axis=1)
            columns[:, back] = distances.mean() - distances
            between += self.steps[start]
        return columns

    def scores(self, places: Sequence[int]) -> Array:
        return np.asarray(self.closeness(places) @ self.weights)
