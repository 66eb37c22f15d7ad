"""Which counts are too high to be chance, where flaws come in batches and so vary far more than Poisson's law says."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import betainc

from threatloom.associate.trends.days import Flags, Floats

LEVEL = 0.01
"""The chance that a test finds something in noise. For bursts it is shared among all the periods of a scale."""
MIN_BURST, MIN_RATIO = 5, 1.5
_SUSPECT = 0.05
_WINDOW_DAYS = 730


def surprises(counts: Floats, expected: Floats, usable: Flags, days_each: float) -> tuple[Flags, Floats]:
    """The periods that are bursts, and each one's chance of so high a count under a negative binomial law."""
    expected = np.maximum(expected, 1e-3)
    squares = (counts - expected) ** 2 / (expected + 0.05)
    candidates = usable & (counts >= MIN_BURST) & (counts >= MIN_RATIO * expected)
    periods = max(int(usable.sum()), 1)
    # A burst must not widen the noise that it is judged by, so the likeliest start as bursts and are then cleared.
    bursts = candidates & (squares >= np.quantile(squares[usable], 1 - _SUSPECT)) if usable.any() else candidates
    doubt = 1 + 3 / periods**0.5
    for _ in range(5):
        quiet = (usable & ~bursts).astype(np.float64)
        spread, weight = (
            gaussian_filter1d(each, _WINDOW_DAYS / days_each, truncate=2) for each in (squares * quiet, quiet)
        )
        dispersion = doubt * np.maximum(spread / (weight + 1e-9), 1)
        chances: Floats = betainc(np.maximum(counts, 1), expected / (dispersion - 1), 1 - 1 / dispersion)
        bursts = candidates & (chances < LEVEL / periods)
    return bursts, chances
