"""What flaws are compared by, and the vector that a scored one lends."""

import re
import sqlite3
from collections.abc import Collection
from functools import lru_cache

from msgspec import Struct

from threatloom.graph.flaws import cvss_preference, fact_value, standing_status
from threatloom.graph.sql import EACH, listed
from threatloom.ontology.facts import Cvss

METRICS = {"AV": "NALP", "AC": "LH", "PR": "NLH", "UI": "NR", "S": "UC", "C": "HLN", "I": "HLN", "A": "HLN"}
MAX_TEXT = 1000
"""Beyond this a description is a stack trace or a list of products."""

_WORD = re.compile(r"[^\W\d_]{2,}")


class Profile(Struct, gc=False):
    key: int
    id: str
    published: str = ""
    text: str = ""
    words: frozenset[str] = frozenset()
    weaknesses: frozenset[int] = frozenset()
    products: frozenset[int] = frozenset()
    assigner: str = ""
    metrics: str = ""
    """The stated v3 vector, as one letter for each of METRICS. Empty if there is none, or the flaw is rejected."""


def read_profiles(db: sqlite3.Connection, keys: Collection[int]) -> dict[int, Profile]:
    profiles: dict[int, Profile] = {}
    doubted = set()
    for key, flaw_id, feed, published, status, text in db.execute(
        f"""SELECT node.id, key, feed, published, status, substr(summary, 1, {MAX_TEXT})
            FROM node CROSS JOIN record ON record.node = node.id
            WHERE node.id IN {EACH} AND kind IN ('vulnerability', 'advisory') AND retired IS NULL
            ORDER BY node.id, feed, part""",
        [listed(keys)],
    ):
        profile = profiles.get(key) or profiles.setdefault(key, Profile(key, flaw_id))
        if published and (published < profile.published or not profile.published):
            profile.published = published
        if text and (feed == "nvd" or not profile.text):
            profile.text = text
        if status:
            doubted.add(key)
    for key in doubted:
        if standing_status(db, profiles[key].id):
            del profiles[key]
    for profile in profiles.values():
        profile.words = frozenset(_WORD.findall(profile.text.lower()))
    scores: dict[int, list[Cvss]] = {}
    links: dict[tuple[int, str], list[int]] = {}
    for key, relation, tail in db.execute(
        f"SELECT head, relation, tail FROM claim WHERE head IN {EACH} AND relation IN ('affects', 'has_weakness') AND retired IS NULL",
        [listed(profiles)],
    ):
        links.setdefault((key, relation), []).append(tail)
    for key, relation, value in db.execute(
        f"""SELECT head, relation, value FROM claim
            WHERE head IN {EACH} AND relation IN ('cvss', 'details') AND retired IS NULL AND basis = 'stated'""",
        [listed(profiles)],
    ):
        fact = fact_value(relation, value)
        if relation == "details":
            profiles[key].assigner = max(profiles[key].assigner, fact.get("assigner", ""))
        elif fact.version.startswith("3") and base_metrics(fact.vector):
            scores.setdefault(key, []).append(fact)
    for key, profile in profiles.items():
        profile.products = frozenset(links.get((key, "affects"), ()))
        profile.weaknesses = frozenset(links.get((key, "has_weakness"), ()))
        if key in scores:
            profile.metrics = base_metrics(max(scores[key], key=cvss_preference).vector)
    return profiles


@lru_cache(maxsize=10_000)
def base_metrics(vector: str) -> str:
    given = dict(part.partition(":")[::2] for part in vector.split("/"))
    letters = [given.get(name, "") for name in METRICS]
    sound = all(len(letter) == 1 and letter in known for letter, known in zip(letters, METRICS.values(), strict=True))
    return "".join(letters) if sound else ""
