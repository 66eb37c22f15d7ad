"""Days as numbers. What is dated on a day is known on that day, and a forecast is for the 30 days after it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

HORIZON = 30
NEVER = 10_000_000


def day_of(iso: str) -> int:
    return int(np.datetime64(iso[:10], "D").astype(int))


def days_of(isos: Sequence[str]) -> Ints:
    return np.array(isos, "datetime64[D]").astype(np.int32)


def iso_of(day: int) -> str:
    return str(np.datetime64(int(day), "D"))
