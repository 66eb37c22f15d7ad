"""A CVSS vector for a flaw that has none, voted by its nearest scored neighbours."""

import sqlite3
from collections import Counter
from collections.abc import Collection

from msgspec import Struct

from threatloom.graph.sql import EACH, listed
from threatloom.infer.profiles import METRICS, read_profiles
from threatloom.ontology.cvss import read_cvss, severity


class Estimate(Struct):
    vector: str
    score: float
    severity: str
    confidence: float
    """The chance that `severity` is the band of the score that the flaw will be given."""
    neighbours: list[str]
    basis: str = "inferred"
    method: str = "knn"


def estimate_cvss(db: sqlite3.Connection, ids: Collection[str]) -> dict[str, Estimate]:
    """Flaws with too little to go on are left out."""
    keys = [key for (key,) in db.execute(f"SELECT id FROM node WHERE key IN {EACH}", [listed(ids)])]
    estimates = {}
    for flaw in read_profiles(db, keys).values():
        query = "SELECT head FROM claim WHERE tail = ? AND retired IS NULL AND head != ? ORDER BY head DESC LIMIT 20"
        linked = {key for link in flaw.weaknesses | flaw.products for (key,) in db.execute(query, [link, flaw.key])}
        scored = [each for each in read_profiles(db, linked).values() if each.metrics]
        near = sorted(scored, key=lambda each: -len(each.words & flaw.words) / (1 + len(each.words | flaw.words)))[:5]
        if len(near) >= 3:
            voted = [Counter(each).most_common(1)[0] for each in zip(*(each.metrics for each in near), strict=True)]
            vector = "CVSS:3.1/" + "/".join(f"{name}:{vote[0]}" for name, vote in zip(METRICS, voted, strict=True))
            if cvss := read_cvss(vector, ""):
                agreed = min(count for _, count in voted) / (len(near) + 2)
                estimates[flaw.id] = Estimate(vector, cvss.score, severity(cvss.score), agreed, [n.id for n in near])
    return estimates
