"""A linear model of weakness over words and pairs of words. It knows rare weaknesses better than the network does."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from threatloom.infer.tokens import UNKNOWN, Encoded, Floats, Ints


def phrase_codes(text: Encoded) -> Ints:
    """Each word's number, then each pair's."""
    return np.concatenate([text.words, text.words[:-1] << 16 | text.words[1:]])


class Phrases:
    """`codes` are sorted, and each has a rarity and a row of a sparse matrix with a column for each weakness."""

    def __init__(self, weights: Mapping[str, Any]) -> None:
        self._codes, self._rarity, self._starts, self._columns, self._values, self._bias = (
            weights[f"phrases.{name}"] for name in ("codes", "rarity", "starts", "columns", "values", "bias")
        )

    def read(self, text: Encoded) -> "Phrasing":
        codes, first = np.unique(phrase_codes(text), return_index=True)
        rows = np.minimum(np.searchsorted(self._codes, codes.astype(self._codes.dtype)), len(self._codes) - 1)
        known = self._codes[rows] == codes
        rows, first = rows[known], first[known]
        rarity = self._rarity[rows]
        starts = self._starts[rows]
        lengths = self._starts[rows + 1] - starts
        cells = np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
        values = self._values[cells] * np.repeat(rarity / max(float(rarity @ rarity), 1e-9) ** 0.5, lengths)
        return Phrasing(text, self._columns[cells], values, np.repeat(first, lengths), self._bias)


class Phrasing:
    """What each phrase of one text adds to each weakness's score."""

    def __init__(self, text: Encoded, columns: Ints, values: Floats, places: Ints, bias: Floats) -> None:
        self._text, self._columns, self._values, self._places = text, columns, values, places
        self.scores = np.bincount(columns, values, len(bias)) + bias

    def credit(self, column: int) -> Floats:
        """For each token; a pair's goes to both."""
        count, own = len(self._text.words), self._columns == column
        shares = np.bincount(self._places[own], self._values[own], 2 * count - 1).astype(np.float32)
        credit = shares[:count]
        credit[:-1] += shares[count:] / 2
        credit[1:] += shares[count:] / 2
        return np.where(self._text.words == UNKNOWN, 0, credit)
