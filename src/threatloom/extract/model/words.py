"""A text as words, which are what models mark."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from threatloom.extract.model.passage import Span

SHAPES = 8
_HAN = "\u3400-\u9fff"
_WORD = re.compile(rf"\w+://\S*[\w/]|[^\W{_HAN}]+(?:(?:\.|\[\.\])(?![A-Z][a-z]+ [a-z])[^\W{_HAN}]+)*|\S")
_CHARACTER = re.compile(r"\S")
_STOPS = frozenset(".!?\u3002")


class Words(NamedTuple):
    texts: list[str]
    starts: list[int]
    ends: list[int]

    @classmethod
    def of(cls, text: str, *, by_character: bool = False) -> "Words":
        found = list((_CHARACTER if by_character else _WORD).finditer(text))
        return cls([each[0] for each in found], [each.start() for each in found], [each.end() for each in found])

    def place(self, span: Span) -> tuple[int, int]:
        """The first and last word that it touches."""
        first = min(bisect_right(self.ends, span.start), len(self.ends) - 1)
        return first, max(bisect_left(self.starts, span.end) - 1, first)

    def span(self, first: int, last: int, kind: str, confidence: float = 1.0) -> Span:
        return Span(self.starts[first], self.ends[last], kind, confidence)

    def sentences(self) -> list[int]:
        """The number of each word's sentence."""
        numbers, number = [], 0
        for word in self.texts:
            numbers.append(number)
            number += word in _STOPS
        return numbers


def shape_of(word: str) -> int:
    """What an uncased encoder would not see. 0 is for padding."""
    if word.isalpha():
        return 1 if word.islower() else 2 if word.istitle() else 3 if word.isupper() else 4
    return 5 if word[0].isdigit() else 6 if len(word) > 1 else 7
