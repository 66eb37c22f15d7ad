"""What flaws are compared by, and the vector that a scored one lends."""

import sqlite3
from collections.abc import Collection

from msgspec import Struct

from threatloom.infer.knn.terms import read_terms
from threatloom.infer.stated import Stated, read_stated

MAX_TEXT = 700
"""Beyond this a description is a stack trace or a list of products."""


class Profile(Struct, gc=False):
    key: int
    id: str
    published: str = ""
    terms: frozenset[str] = frozenset()
    weaknesses: frozenset[str] = frozenset()
    products: frozenset[str] = frozenset()
    assigners: frozenset[str] = frozenset()
    metrics: str = ""
    """Flaws are not compared by this."""


def profile_of(flaw: Stated) -> Profile:
    weaknesses, products, assigners = map(frozenset, (flaw.weaknesses, flaw.products + flaw.relayed, flaw.assigners))
    terms = read_terms(flaw.text[:MAX_TEXT])
    return Profile(flaw.key, flaw.id, flaw.published, terms, weaknesses, products, assigners, flaw.metrics)


def read_profiles(db: sqlite3.Connection, keys: Collection[int]) -> dict[int, Profile]:
    return {key: profile_of(flaw) for key, flaw in read_stated(db, keys).items()}
