"""A linear model of what a flaw gives, for descriptions that name a fault and not its consequence."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from threatloom.assess.chains.results import Condition
from threatloom.assess.chains.vectors import vector_of
from threatloom.errors import ThreatloomError
from threatloom.infer.archive import DAMAGE, read_archive
from threatloom.infer.model_file import models_folder
from threatloom.infer.stated import Stated

SHIPPED = Path(__file__).parent / "shipped.npz"
NAME = "conditions.npz"
FORMAT = 1
LIKELY = 0.5

_WORD = re.compile(r"[a-z]{2,}")


class Header(Struct):
    format: int
    gains: list[str]
    traits: list[str]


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


def load_model(graph: Path) -> TextModel:
    """A model that was trained for a graph stands over the shipped one."""
    own = models_folder(graph) / NAME
    path = own if own.exists() else SHIPPED
    try:
        about, arrays = read_archive(path)
        header = msgspec.json.decode(about, type=Header)
        if header.format != FORMAT or arrays["weights"].shape != (len(header.traits) + 1, len(header.gains)):
            raise ValueError("it is of another format")
    except (*DAMAGE, msgspec.DecodeError) as error:
        remedy = "Install Threatloom again" if path == SHIPPED else "Delete it, or run `threatloom train conditions`"
        raise ThreatloomError(f"the model {path} cannot be used: {error}. {remedy}") from error
    return TextModel(header.gains, header.traits, arrays["weights"])
