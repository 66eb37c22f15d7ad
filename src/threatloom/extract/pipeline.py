"""The stages, in order. Each takes a document and returns it with more marked on it."""

import sqlite3
from collections.abc import Callable
from functools import partial

from threatloom.errors import InputError
from threatloom.extract.document import Document, Source
from threatloom.extract.english import is_english
from threatloom.extract.exploitation import find_exploitation
from threatloom.extract.identifiers import find_identifiers
from threatloom.extract.indicators import find_indicators
from threatloom.extract.lexicon import Lexicon
from threatloom.extract.listings import find_listed_facts
from threatloom.extract.mending import mend
from threatloom.extract.names import find_names
from threatloom.extract.patterns import find_stated_facts
from threatloom.extract.pronouns import resolve_pronouns
from threatloom.extract.sentences import split_sentences
from threatloom.extract.victims import find_victims

Stage = Callable[[Document], Document]
MAX_CHARACTERS = 5_000_000


def stages(db: sqlite3.Connection) -> list[Stage]:
    return [
        split_sentences,
        find_indicators,
        partial(find_identifiers, db),
        partial(find_names, Lexicon(db)),
        find_victims,
        resolve_pronouns,
        find_stated_facts,
        find_listed_facts,
        find_exploitation,
    ]


def annotate(source: Source, steps: list[Stage]) -> Document:
    if len(source.text) > MAX_CHARACTERS:
        raise InputError(f"it has more than the limit of {MAX_CHARACTERS:,} characters; split it")
    document = mend(source)
    if not document.text.strip():
        raise InputError("it has no text")
    if not is_english(document.text):
        raise InputError("it is not in English, which is the only language that can be read; translate it first")
    for stage in steps:
        document = stage(document)
    return document
