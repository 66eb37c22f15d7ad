"""The stretches of a description that the tagger takes for a product's or a vendor's name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from threatloom.infer.network import INSIDE, Reading
from threatloom.ontology.names import fold

LONGEST = 12
LEAST = -8
"""The lowest log probability that is worth a look-up."""


class Name(NamedTuple):
    tokens: Sequence[str]
    folded: str
    chance: float

    @property
    def text(self) -> str:
        return self._joined(" ")

    @property
    def slug(self) -> str:
        """As CPE would spell it."""
        return self._joined("_").lower()

    def _joined(self, space: str) -> str:
        text = ""
        for token in self.tokens:
            if token not in ",:;()[]\"'®™":
                text += space + token if text and token not in "-./+@!#" and text[-1] not in "-./@" else token
        return text


def names_in(reading: Reading, tag: int, most: int) -> list[Name]:
    """The likeliest first. A name that occurs twice counts once."""
    tags, tokens = reading.tags, reading.encoded.tokens
    starts = np.flatnonzero(tags[:, tag] > LEAST)
    going_on = np.concatenate([tags[:, tag + INSIDE], np.full(LONGEST, -30, np.float32)])
    following = going_on[starts[:, None] + np.arange(1, LONGEST + 1)]
    scores = tags[starts, tag, None] + np.cumsum(following, 1) - following + np.log(1.001 - np.exp(following))
    found: dict[str, Name] = {}
    cells = np.argsort(-scores, None)[: 3 * most]
    for cell, score in zip(cells.tolist(), scores.ravel()[cells].tolist(), strict=True):
        if score < LEAST or len(found) == most:
            break
        start = int(starts[cell // LONGEST])
        span = tokens[start : start + cell % LONGEST + 1]
        if span[0][0].isalnum() and (folded := fold("".join(span))) not in found:
            found[folded] = Name(span, folded, min(2.718281828**score, 1))
    return list(found.values())
