"""A description as the network takes it in: numbered words, their shapes, and hints of what else is stated."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from threatloom.infer.stated import MAX_TEXT, Stated
from threatloom.infer.vectors import METRICS

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

START, END = 120, 48
"""How many tokens are read from each end of a long text. Vendors put the impact last."""
HINT_BUCKETS = 1 << 12
UNKNOWN = 1
"""The number of a word that the lexicon lacks; 0 pads."""
HINTED = ("assigners", "weaknesses", "products", "relayed", "metrics", "other_vectors")

TOKEN = re.compile(r"[vV]?\d+(?:\.\w+)+|\w+|[^\w\s]")
_SHAPES = [
    r"[vV]?\d+(?:\.\w+)+",
    r"\d+",
    r"[a-z]+",
    r"[A-Z][a-z]+",
    r"[A-Z]+",
    r"(?:[A-Z][a-z]+)+[A-Z]*",
    r"[a-z]+[A-Z][a-zA-Z]*",
    r"[a-zA-Z]+",
    r"[A-Z0-9]+",
    r"[a-z0-9]+",
    r"[a-zA-Z0-9]+",
    r"[a-z0-9_]+",
    r"\w+",
    r".*",
]
_SHAPE = re.compile("|".join(f"({shape})" for shape in _SHAPES))
SHAPES = len(_SHAPES) + 1


class Encoded(NamedTuple):
    tokens: list[str]
    words: Ints
    shapes: Ints


class Lexicon:
    """Words are numbered from the commonest."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self.numbers = {word: number for number, word in enumerate(words, UNKNOWN + 1)}
        self._code = lru_cache(maxsize=200_000)(self._code_of)

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    def encode(self, text: str) -> Encoded:
        tokens = TOKEN.findall(text[:MAX_TEXT]) or ["."]
        del tokens[START:-END]
        words, shapes = np.divmod(np.fromiter(map(self._code, tokens), np.int64, len(tokens)), SHAPES)
        return Encoded(tokens, words, shapes)

    def _code_of(self, token: str) -> int:
        shape = _SHAPE.fullmatch(token)
        return self.numbers.get(token.lower(), UNKNOWN) * SHAPES + ((shape and shape.lastindex) or 0)


def hints(flaw: Stated, fields: Iterable[str] = HINTED) -> list[int]:
    """The buckets of what else is stated. Bucket 0 is always there, so that none is empty."""
    said = [f"{field} {value}" for field in fields for value in _hinted(flaw, field)]
    return [0, *(crc32(each.encode()) % (HINT_BUCKETS - 1) + 1 for each in said)]


def _hinted(flaw: Stated, field: str) -> list[str]:
    if field == "metrics":
        return [f"{name}:{letter}" for name, letter in zip(METRICS, flaw.metrics, strict=False)]
    if field == "other_vectors":
        parts = (
            f"{vector.startswith('CVSS:4')} {part}" for vector in flaw.other_vectors for part in vector.split("/")[:12]
        )
        return sorted(set(parts))
    values: list[str] = getattr(flaw, field)
    return sorted({value.partition(":")[0] for value in values})[:4]
