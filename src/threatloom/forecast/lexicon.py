"""What a model knows of words and names: how common each was, and what wording says of a flaw."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from threatloom.forecast.days import Floats, Ints
from threatloom.forecast.flaws import Flaws

HEADS = ("exploited", "template", "exploits", "open", "takeover")
"""What a description is scored for: being like those of flaws that were exploited, that got a scanner's template, that
got a public exploit, that anyone on the network can reach, and that give control."""

PAIR_WEIGHT = 0.7
_COMMON = 0.0125
"""A word in more than this share of descriptions does not make two of them similar."""
_FEWEST_COMMON = 50

Arrays = dict[str, NDArray[Any]]


@dataclass
class Lexicon:
    """A model's arrays, laid over the columns of one table of flaws."""

    arrays: Arrays
    flaws: Flaws

    @cached_property
    def word_counts(self) -> Floats:
        return self.flaws.words.among(self.arrays["words"], self.arrays["word_counts"])

    @cached_property
    def link_counts(self) -> Floats:
        return self.flaws.links.among(self.arrays["links"], self.arrays["link_counts"])

    @cached_property
    def word_weights(self) -> Floats:
        return self.flaws.words.among(self.arrays["words"], self.arrays["word_weights"])

    @cached_property
    def _pair_weights(self) -> Floats:
        return self.flaws.pairs.among(self.arrays["pairs"], self.arrays["pair_weights"])

    @cached_property
    def rarities(self) -> tuple[Floats, Floats]:
        pair_counts = self.flaws.pairs.among(self.arrays["pairs"], self.arrays["pair_counts"])
        size = self.arrays["size"]
        words, pairs = (np.log1p(size / (counts + 20)) * (counts > 0) for counts in (self.word_counts, pair_counts))
        return words, pairs

    @cached_property
    def _likeness(self) -> tuple[Floats, Floats]:
        size = self.arrays["size"]
        rare = self.word_counts <= max(_COMMON * float(size), _FEWEST_COMMON)
        return np.log1p(size / (self.word_counts + 5)) ** 1.5, rare.astype(np.float32)

    def vectors(self, rows: Ints) -> tuple[csr_array, csr_array]:
        """TF-IDF of words, and of pairs."""
        words, pairs = self.rarities
        return _unit(self.flaws.words.rows[rows], words), _unit(self.flaws.pairs.rows[rows], pairs) * PAIR_WEIGHT

    def scores(self, rows: Ints) -> Floats:
        """A column for each of HEADS."""
        words, pairs = self.vectors(rows)
        return np.asarray(words @ self.word_weights + pairs @ self._pair_weights + self.arrays["head_biases"])

    def rare_words(self, rows: Ints) -> csr_array:
        """Rows whose products are the descriptions' similarities."""
        weights, rare = self._likeness
        matrix = _unit(self.flaws.words.rows[rows], weights)
        matrix.data *= rare[matrix.indices]
        matrix.eliminate_zeros()
        return matrix


def _unit(matrix: csr_array, weights: Floats) -> csr_array:
    lengths = np.sqrt(matrix @ weights**2) + np.float32(1e-6)
    matrix.data = (weights[matrix.indices] / np.repeat(lengths, np.diff(matrix.indptr))).astype(np.float32)
    return matrix
