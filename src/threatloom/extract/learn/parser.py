"""Dependencies and parts of speech, from spaCy, for words that are already cut."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from threatloom.errors import ThreatloomError
from threatloom.extract.model.words import Words

MODEL = "en_core_web_sm"
LABELS = 64
"""More than it has kinds of dependency, or parts of speech."""
_VERSION = re.compile(r"[vV]?\d+(?:\.\w+)+")
_IDENTIFIER = re.compile(r".*(?:://|\w\.\w|\[\.\]|\d[A-Za-z]|[A-Za-z]\d)")


class Parse(NamedTuple):
    """For each word. A root is its own head."""

    heads: list[int]
    dependencies: list[int]
    parts_of_speech: list[int]

    def crossings(self) -> list[int]:
        """How many dependencies a cut after each word would break."""
        counts = [0] * len(self.heads)
        for word, head in enumerate(self.heads):
            for between in range(min(word, head), max(word, head)):
                counts[between] += 1
        return counts


def masked(word: str) -> str:
    """A parser that learned from news breaks its tree at a version or a hash."""
    return "2" if _VERSION.fullmatch(word) else "Acme" if _IDENTIFIER.match(word) else word


def parse_all(texts: Sequence[Words]) -> list[Parse]:
    from spacy.tokens import Doc

    nlp = _spacy()
    dependencies, tags = nlp.get_pipe("parser").labels, nlp.get_pipe("tagger").labels
    return [
        Parse(
            [token.head.i for token in doc],
            [dependencies.index(token.dep_) for token in doc],
            [tags.index(token.tag_) for token in doc],
        )
        for doc in nlp.pipe(Doc(nlp.vocab, [masked(word) for word in words.texts]) for words in texts)
    ]


@cache
def _spacy() -> Any:
    import spacy

    try:
        return spacy.load(MODEL, exclude=["attribute_ruler", "lemmatizer", "ner"])
    except OSError as error:
        raise ThreatloomError(f"this method needs an English parser; run: python -m spacy download {MODEL}") from error
