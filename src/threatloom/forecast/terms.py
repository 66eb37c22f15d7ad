"""Descriptions and links as sparse rows. Columns are in the order of their hashes, by which a model names them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from threatloom.forecast.days import Floats, Ints

MAX_TEXT = 700
PAIR_BUCKETS = 1 << 18

_SPACED = bytes(code if code < 128 and chr(code).isalnum() else 32 for code in range(256)).lower()


class Terms(NamedTuple):
    names: list[str]
    hashes: Ints
    rows: csr_array

    def among(self, hashes: Ints, values: Floats | Ints) -> Floats:
        """A model's values, which follow its sorted `hashes`, for each column. A term that it lacks gets zero."""
        spread = np.zeros((len(self.hashes), *values.shape[1:]), np.float32)
        if len(self.hashes):
            own = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
            shared = self.hashes[own] == hashes
            spread[own[shared]] = values[shared]
        return spread


def read_words(texts: Sequence[str]) -> tuple[Terms, Terms]:
    """The words that each text has, and its pairs of neighbouring words. Numbers and versions are dropped."""
    numbers: dict[bytes, int] = defaultdict(count().__next__)
    tokens, lengths = list[int](), []
    for text in texts:
        words = text.encode(errors="replace").translate(_SPACED).split()
        tokens += map(numbers.__getitem__, words)
        lengths.append(len(words))
    names, hashes, places = _by_hash(word.decode() for word in numbers)
    columns, rows = places[np.array(tokens, np.int32)], np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
    kept = np.array([not name.removeprefix("v").isdigit() for name in names], bool)[columns]
    columns, rows = columns[kept], rows[kept]
    hashed, joined = hashes[columns], rows[1:] == rows[:-1]
    pairs = ((hashed[:-1] * np.uint32(2654435761) >> 7 ^ hashed[1:]) % PAIR_BUCKETS)[joined].astype(np.int32)
    return (
        Terms(names, hashes, _having(rows, columns, len(texts), len(names))),
        Terms([], np.arange(PAIR_BUCKETS, dtype=np.uint32), _having(rows[1:][joined], pairs, len(texts), PAIR_BUCKETS)),
    )


def read_names(rows: Sequence[dict[str, int]]) -> Terms:
    """Each row's names, with the values that it gives them."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    columns = np.array([numbers[name] for row in rows for name in row], np.int32)
    names, hashes, places = _by_hash(numbers)
    values = np.array([value for row in rows for value in row.values()], np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    matrix = csr_array((values, places[columns], starts), shape=(len(rows), len(names)))
    matrix.sort_indices()
    return Terms(names, hashes, matrix)


def row_max(matrix: csr_array, values: Floats) -> Floats:
    """The greatest of `values`, which follow the matrix's entries, in each row; zero in an empty one."""
    greatest = np.maximum.reduceat(np.append(values, values.dtype.type(0)), matrix.indptr[:-1])
    return np.asarray(greatest * (np.diff(matrix.indptr) > 0))


def _by_hash(terms: Iterable[str]) -> tuple[list[str], Ints, Ints]:
    """So that sums are taken in one order, whichever flaws were read. The few terms that share a hash are one."""
    names = list(terms)
    every = np.array([crc32(name.encode()) for name in names], np.uint32)
    hashes, firsts, places = np.unique(every, return_index=True, return_inverse=True)
    return [names[first] for first in firsts.tolist()], hashes, places.astype(np.int32)


def _having(rows: Ints, columns: Ints, height: int, width: int) -> csr_array:
    starts = np.searchsorted(rows, np.arange(height + 1, dtype=np.int32)).astype(np.int32)
    matrix = csr_array((np.ones(len(rows), np.float32), columns.copy(), starts), shape=(height, width))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix
