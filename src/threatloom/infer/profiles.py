"""What flaws are compared by, and the vector that a scored one lends."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection

from msgspec import Struct

from threatloom.graph.flaws import fact_value, standing_status
from threatloom.graph.sql import EACH, listed
from threatloom.graph.trust import Rival, rank_scores
from threatloom.infer.terms import read_terms
from threatloom.infer.vectors import base_metrics

MAX_TEXT = 700
"""Beyond this a description is a stack trace or a list of products."""


class Profile(Struct, gc=False):
    key: int
    id: str
    published: str = ""
    terms: frozenset[str] = frozenset()
    weaknesses: frozenset[int] = frozenset()
    products: frozenset[int] = frozenset()
    assigners: frozenset[str] = frozenset()
    """The CNA, which NVD names by its address and the CVE list by its short name."""
    metrics: str = ""
    """The stated v3 vector, as `base_metrics` gives it; empty if there is none. Flaws are not compared by it."""


def read_profiles(db: sqlite3.Connection, keys: Collection[int]) -> dict[int, Profile]:
    """Rejected flaws, and nodes that are not flaws or have no record, are left out."""
    profiles = _described(db, keys)
    wanted = [listed(profiles)]
    for key, relation, tails in db.execute(
        f"""SELECT head, relation, group_concat(tail) FROM claim
            WHERE head IN {EACH} AND relation IN ('affects', 'has_weakness') AND retired IS NULL
            GROUP BY head, relation""",
        wanted,
    ):
        linked = frozenset(map(int, tails.split(",")))
        if relation == "affects":
            profiles[key].products = linked
        else:
            profiles[key].weaknesses = linked
    scores: dict[int, list[Rival]] = defaultdict(list)
    for key, name, value, feed, modified in db.execute(
        f"""SELECT head, relation, value, feed, modified FROM claim CROSS JOIN record ON record.id = claim.record
            WHERE head IN {EACH} AND relation IN ('cvss', 'details') AND claim.retired IS NULL AND basis = 'stated'""",
        wanted,
    ):
        fact = fact_value(name, value)
        if name == "cvss":
            if fact.version.startswith("3") and base_metrics(fact.vector):
                scores[key].append(Rival(fact, feed, modified))
        elif "assigner" in fact:
            profiles[key].assigners |= {fact["assigner"]}
    for key, stated in scores.items():
        profiles[key].metrics = base_metrics(rank_scores(stated)[0].vector)
    return profiles


def _described(db: sqlite3.Connection, keys: Collection[int]) -> dict[int, Profile]:
    profiles: dict[int, Profile] = {}
    doubted = set()
    for key, flaw_id, published, status, text in db.execute(
        f"""SELECT node.id, key, published, status, substr(summary, 1, {MAX_TEXT})
            FROM node CROSS JOIN record ON record.node = node.id
            WHERE node.id IN {EACH} AND kind IN ('vulnerability', 'advisory') AND retired IS NULL
            ORDER BY node.id, feed != 'nvd', feed != 'cve', feed, part""",
        [listed(keys)],
    ):
        profile = profiles.get(key) or profiles.setdefault(key, Profile(key, flaw_id))
        if published and (published < profile.published or not profile.published):
            profile.published = published
        if status:
            doubted.add(key)
        elif not profile.terms:
            profile.terms = read_terms(text)
    return {key: each for key, each in profiles.items() if key not in doubted or not standing_status(db, each.id)}
