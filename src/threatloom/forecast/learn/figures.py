"""How good some days' forecasts were."""

import numpy as np
from msgspec import Struct

from threatloom.forecast.days import Floats, Ints, Mask


class Figures(Struct):
    average_precision: float
    roc_auc: float
    top_100: float
    top_1000: float
    """The share of the exploited that were among so many of their day's first."""


class Standings:
    """Where each positive stands, pooled and within its day. `stands_for` weighs negatives that are a sample."""

    def __init__(self, scores: Floats, labels: Mask, days: Ints, stands_for: Floats | None = None) -> None:
        weights = np.ones(len(scores)) if stands_for is None else stands_for
        self.scores, self._negatives = scores[labels], weights[~labels].sum()
        self._above, self._level = ahead_of(self.scores, scores[~labels], weights[~labels])
        self.ahead, self.tied = np.zeros((2, len(self.scores)))
        for day in np.unique(days[labels]):
            own = days[labels] == day
            self.ahead[own], self.tied[own] = ahead_of(self.scores[own], scores[days == day], weights[days == day])

    def caught(self, top: int) -> Floats:
        """Each positive's chance of being among its day's first, if ties are broken at random."""
        return np.asarray(np.clip((top - self.ahead) / self.tied, 0, 1))

    def figures(self, counts: Floats | None = None) -> Figures:
        """`counts` says how often each positive was drawn, for a bootstrap."""
        counts = np.ones(len(self.scores)) if counts is None else counts
        right = np.maximum(sum(ahead_of(self.scores, self.scores, counts)), 1e-9)
        each = (
            right / (right + self._above + self._level),
            1 - (self._above + self._level / 2) / self._negatives,
            self.caught(100),
            self.caught(1000),
        )
        return Figures(*(float(np.average(values, weights=counts)) for values in each))


def ahead_of(scores: Floats, rivals: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each score, the weight of the rivals above it, and of those level with it."""
    order = np.argsort(rivals)
    ranked, below = rivals[order], np.concatenate([[0], np.cumsum(weights[order])])
    lower, upper = (below[np.searchsorted(ranked, scores, side)] for side in ("left", "right"))
    return below[-1] - upper, upper - lower
