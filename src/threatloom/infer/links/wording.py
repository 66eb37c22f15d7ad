"""The terms of every node's name and text, weighted by rarity. A term is a word, or two that make part of a name."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from threatloom.infer.links.graph import Floats, Ints, Node, row

_WORD = re.compile(r"[^\W_]+")
# A CPE name ends so where a description names the device alone.
_UNSPOKEN = " firmware"


def read_words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


class Wording:
    def __init__(self, terms: Ints, texts: csr_array, names: csr_array) -> None:
        """`terms` are sorted hashes. The matrices have a row for each node and a one for each of its terms."""
        self.terms, self.texts, self.names = terms, texts, names
        self.by_text, self.by_name = texts.T.tocsr(), names.T.tocsr()
        self.rarity: Floats = np.log((texts.shape[0] + 1) / (np.diff(self.by_text.indptr) + 0.5)).astype(np.float32)
        self.lengths: Floats = np.sqrt(texts @ self.rarity**2) + 1e-6

    @classmethod
    def of(cls, nodes: Sequence[Node]) -> "Wording":
        names = [_hashes(node.name.removesuffix(_UNSPOKEN)) for node in nodes]
        words = {word for node in nodes for word in read_words(node.text)}
        terms = np.unique(np.concatenate([_hashed(words), *names]))
        return cls(terms, _matrix(terms, [_hashes(node.text) for node in nodes]), _matrix(terms, names))

    def read(self, node: Node) -> tuple[Ints, Ints]:
        """The known terms of any node's text, and of its name."""
        text, name = _hashes(node.text), _hashes(node.name.removesuffix(_UNSPOKEN))
        return _matrix(self.terms, [text]).indices, _matrix(self.terms, [name]).indices

    def cosines(self, terms: Ints, weights: Floats | None = None) -> Floats:
        """How like these terms each node's text is."""
        weights = self.rarity[terms] if weights is None else weights
        unit = weights / (np.linalg.norm(weights) + 1e-6)
        return np.asarray((unit * self.rarity[terms]) @ self.by_text[terms] / self.lengths)

    def rarity_in(self, node: int, words: Sequence[str]) -> Floats:
        """The rarity of each word, or zero if the node's text lacks it."""
        terms = row(self.texts, node)
        return np.asarray((_hashed(words)[:, None] == self.terms[terms]) @ self.rarity[terms])

    @cached_property
    def name_weights(self) -> Floats:
        return np.asarray(self.names @ self.rarity + 1e-6)

    @cached_property
    def text_weights(self) -> Floats:
        return np.asarray(self.texts @ self.rarity + 1e-6)


def _hashes(text: str) -> Ints:
    """Pairs are joined with no space, so that "SD 425" finds "sd425"."""
    words = read_words(text)
    return _hashed({*words, *map("".join, pairwise(words))})


def _hashed(terms: Iterable[str]) -> Ints:
    return np.fromiter(map(crc32, map(str.encode, terms)), np.uint32)


def _matrix(terms: Ints, rows: Sequence[Ints]) -> csr_array:
    hashes = np.concatenate(rows)
    columns = np.searchsorted(terms, hashes).astype(np.int32)
    known = terms.take(columns, mode="clip") == hashes if len(terms) else np.zeros(len(hashes), bool)
    ends = np.fromiter(chain([0], map(len, rows)), np.int64).cumsum()
    starts = np.concatenate([[0], known.cumsum()])[ends].astype(np.int32)
    return csr_array((np.ones(starts[-1], np.float32), columns[known], starts), shape=(len(rows), len(terms)))
