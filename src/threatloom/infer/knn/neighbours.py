"""The scored flaws most like a given one: a shortlist from the index of recent flaws, then a closer comparison."""

import sqlite3
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from threatloom.graph.sql import EACH, listed
from threatloom.infer.knn.profiles import Profile, read_profiles
from threatloom.infer.knn.recent import Feature, Recent
from threatloom.infer.knn.terms import CUE_TERMS

K = 10
SHORTLIST = 30
MIN_SHARED = 2
"""One word, or a weakness alone, does not make two flaws alike."""
MIN_SIMILARITY = 0.15
"""Below this, neighbours estimate no better than the median does."""

# Weights, where a plain word has 1. Weighting words by their rarity did worse: rare ones are names, which say little.
CUE = 4
LINK = 4
HUB = 0.02
MAX_LINKS = 8
"""A flaw in hundreds of models of one device is compared by a few of them."""
EXTRA_WORD, EXTRA_CUE = 0.5, 1.0
"""What a candidate loses by saying something that the flaw does not."""
SAME_ASSIGNER = 1.5


class Neighbour(NamedTuple):
    similarity: float
    flaw: Profile


class Neighbourhood:
    """Searches share what they read, but none changes the result of another."""

    def __init__(self, db: sqlite3.Connection, before: str = "9") -> None:
        """Only flaws published `before` that day can be neighbours."""
        self._db = db
        self._recent = Recent(db, before)
        self._scored: dict[int, Profile | None] = {}

    def nearest(self, flaw: Profile) -> list[Neighbour]:
        links = self._link_weights(flaw.weaknesses) | self._link_weights(flaw.products)
        cues = flaw.terms & CUE_TERMS
        whole = len(flaw.terms) + (CUE - 1) * len(cues) + sum(links.values())
        weights: dict[Feature, int] = {word: 1 for word in flaw.terms - cues if not self._recent.commonplace(word)}
        weights.update([*links.items(), *((cue, CUE) for cue in cues)])
        neighbours = []
        for other in self._shortlist(flaw, self._recent.ranked(weights)):
            terms, other_cues = len(flaw.terms & other.terms), other.terms & CUE_TERMS
            linked = [weight for link, weight in links.items() if link in other.products or link in other.weaknesses]
            shared = terms + (CUE - 1) * len(cues & other_cues) + sum(linked)
            extra = EXTRA_WORD * (len(other.terms) - terms) + EXTRA_CUE * len(other_cues - cues)
            similarity = shared / (whole + extra) / (1 if flaw.assigners & other.assigners else SAME_ASSIGNER)
            if terms + len(linked) >= MIN_SHARED and similarity >= MIN_SIMILARITY:
                neighbours.append(Neighbour(similarity, other))
        return sorted(neighbours, key=lambda n: (n.similarity, n.flaw.published, n.flaw.id), reverse=True)[:K]

    def _link_weights(self, links: frozenset[str]) -> dict[str, int]:
        """Links of one kind share the weight. A hub, which more than HUB of all flaws have, gets half."""
        links = frozenset(sorted(links)[:MAX_LINKS])
        return {link: max(1, LINK // len(links) // (2 if self._recent.share(link) > HUB else 1)) for link in links}

    def _shortlist(self, flaw: Profile, ranked: Iterator[list[int]]) -> list[Profile]:
        query = """SELECT tail FROM claim WHERE head = :key AND relation = 'describes' AND retired IS NULL
            UNION ALL SELECT head FROM claim WHERE tail = :key AND relation = 'describes' AND retired IS NULL"""
        itself = {flaw.key, *(key for (key,) in self._db.execute(query, {"key": flaw.key}))}
        found: list[Profile] = []
        while len(found) < SHORTLIST and (groups := _take(ranked, SHORTLIST - len(found))):
            self._read([key for group in groups for key in group if key not in self._scored])
            for group in groups:
                others = (other for key in group if key not in itself and (other := self._scored[key]))
                found += sorted(others, key=attrgetter("id"), reverse=True)
        return found[:SHORTLIST]

    def _read(self, keys: list[int]) -> None:
        if not keys:
            return
        # Thousands of unscored flaws can be alike, as the Linux kernel's are, so these are weeded out cheaply first.
        # So are advisories, which would let one flaw vote twice.
        query = f"""SELECT id FROM node WHERE id IN {EACH} AND kind = 'vulnerability'
            AND EXISTS (SELECT 1 FROM claim WHERE head = node.id AND relation = 'cvss' AND retired IS NULL)"""
        profiles = read_profiles(self._db, [key for (key,) in self._db.execute(query, [listed(keys)])])
        scored = {key: profile for key, profile in profiles.items() if profile.metrics}
        self._scored.update(dict.fromkeys(keys) | scored)
        if len(scored) < len(keys):
            self._recent.drop(key for key in keys if key not in scored)


def _take(groups: Iterator[list[int]], wanted: int) -> list[list[int]]:
    taken = []
    while wanted > 0 and (group := next(groups, None)):
        taken.append(group)
        wanted -= len(group)
    return taken
