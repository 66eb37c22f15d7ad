"""Words as an encoder's pieces. A long text goes in as overlapping windows, and comes out as one run of words."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from threatloom.extract.model.words import Words, shape_of

Integers = NDArray[np.int64]
WINDOW = 224
"""In pieces, besides the words that are repeated at each side as context."""
_CONTEXT = 8
_WORD_PIECES = 4
"""A hash has forty pieces, and they say nothing."""


class Cut(NamedTuple):
    words: Words
    windows: list[tuple[list[int], list[int]]]
    """The pieces of each, and their words' shapes."""
    places: Integers
    """For each word: its window, its first and last piece there, and its sentence."""

    @property
    def size(self) -> int:
        return len(self.windows) * max(len(pieces) for pieces, _ in self.windows)


class Batch(NamedTuple):
    pieces: Integers
    shapes: Integers
    """Like `pieces`, windows by length. 0 marks padding."""
    words: Integers
    """Texts by words by 3: first and last piece, counted through all windows, and sentence. 0 marks padding."""


class Cutter:
    def __init__(self, tokenizer: str) -> None:
        """`tokenizer` is the text of a tokenizer.json."""
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._opening, *_, self._closing = self._tokenizer.encode("a").ids
        self._pieces_of = lru_cache(50_000)(self._pieces)

    def cut(self, words: Words, costs: Sequence[int] | None = None) -> Cut:
        """`costs` say what is lost by ending a window after each word. Without them it ends with a sentence."""
        pieces, sentences = [self._pieces_of(word) for word in words.texts], words.sentences()
        offsets = [0, *accumulate(map(len, pieces))]
        costs = costs or [int(own == following) for own, following in zip(sentences, [*sentences[1:], -1], strict=True)]
        windows, places = [], []
        for window, (start, end) in enumerate(_stretches(offsets, costs)):
            seen = range(max(start - _CONTEXT, 0), min(end + _CONTEXT, len(pieces)))
            shapes = [shape for at in seen for shape in [shape_of(words.texts[at])] * len(pieces[at])]
            windows.append(([self._opening, *chain(*pieces[seen.start : seen.stop]), self._closing], [1, *shapes, 1]))
            before = offsets[seen.start]
            places += [
                (window, offsets[n] - before + 1, offsets[n + 1] - before, sentences[n]) for n in range(start, end)
            ]
        return Cut(words, windows, np.array(places, np.int64))

    def _pieces(self, word: str) -> list[int]:
        pieces = self._tokenizer.encode(f" {word[:60]}", add_special_tokens=False).ids or [self._closing]
        return pieces if len(pieces) <= _WORD_PIECES else [*pieces[: _WORD_PIECES - 1], pieces[-1]]


def _stretches(offsets: list[int], costs: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Of about equal length, so that little is padding."""
    start, count = 0, len(offsets) - 1
    while (left := offsets[-1] - offsets[start]) > WINDOW:
        share = left / -(-left // WINDOW)
        near = np.searchsorted(offsets, [offsets[start] + 0.85 * share, offsets[start] + min(1.15 * share, WINDOW)])
        end = min(range(near[0], near[1] + 1), key=lambda at: costs[at - 1])
        yield start, end
        start = end
    if start < count:
        yield start, count


def batch_of(cuts: Sequence[Cut]) -> Batch:
    windows = [window for cut in cuts for window in cut.windows]
    length = max(len(pieces) for pieces, _ in windows)
    pieces, shapes = np.zeros((2, len(windows), length), np.int64)
    for row, (own, their_shapes) in enumerate(windows):
        pieces[row, : len(own)], shapes[row, : len(own)] = own, their_shapes
    words, done = np.zeros((len(cuts), max(len(cut.places) for cut in cuts), 3), np.int64), 0
    for row, (_, own_windows, places) in enumerate(cuts):
        words[row, : len(places)] = places[:, 1:]
        words[row, : len(places), :2] += (done + places[:, :1]) * length
        done += len(own_windows)
    return Batch(pieces, shapes, words)


def by_size(sizes: Sequence[float], budget: int) -> list[list[int]]:
    """Places in `sizes`, in groups of like size that fill about `budget` once they are padded."""
    groups: list[list[int]] = []
    for at in sorted(range(len(sizes)), key=sizes.__getitem__):
        if not groups or (len(groups[-1]) + 1) * sizes[at] > budget:
            groups.append([])
        groups[-1].append(at)
    return groups
