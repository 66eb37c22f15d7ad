"""A linear model of what a flaw gives, for descriptions that name a fault and not its consequence."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from threatloom.assess.chains.results import Condition
from threatloom.assess.chains.vectors import vector_of
from threatloom.infer.stated import Stated

LIKELY = 0.5

_WORD = re.compile(r"[a-z]{2,}")


def traits_of(flaw: Stated, text: str) -> set[str]:
    words = _WORD.findall(text)
    traits = {*words, *map(" ".join, pairwise(words)), *flaw.weaknesses}
    if vector := vector_of(flaw):
        traits |= {f"AV:{vector.access}", f"PR:{vector.privilege}", f"CIA:{vector.losses}", f"UI:{vector.user_action}"}
    return traits


class TextModel:
    def __init__(self, gains: Sequence[str], traits: Sequence[str], weights: NDArray[np.float16]) -> None:
        """`weights` has a row for each trait, and last one for the bias."""
        self._gains = gains
        self._rows = {trait: row for row, trait in enumerate(traits)}
        self._weights = weights.astype(np.float32)

    def chances(self, flaw: Stated, text: str) -> dict[str, float]:
        rows = sorted(self._rows[trait] for trait in traits_of(flaw, text) if trait in self._rows)
        odds = self._weights[[*rows, -1]].sum(0)
        return dict(zip(self._gains, (0.5 + np.tanh(odds / 2) / 2).tolist(), strict=True))

    def gains(self, chances: dict[str, float]) -> Iterator[Condition]:
        for gain, chance in chances.items():
            if chance >= LIKELY:
                yield Condition(gain, "inferred", "the text model", round(min(chance, 0.75), 2))
