"""All that flaws are compared by: what they say, what is stated of them, and the nodes that they are tied to."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from threatloom.associate.similar.wording import CVE, Wording, read_wording
from threatloom.associate.standing import described
from threatloom.graph.edges import Link
from threatloom.graph.flaws import Flaw, standing_status
from threatloom.graph.merges import usual_ids
from threatloom.graph.relevance import MIN_CONFIDENCE
from threatloom.graph.sql import EACH, listed
from threatloom.infer.stated import Stated, read_stated
from threatloom.ontology.ids import is_cve


class Tie(NamedTuple):
    """An edge, seen from one end."""

    key: int
    """The node at the other end."""
    link: Link
    confidence: float


class Profile(Struct, gc=False):
    stated: Stated
    wording: Wording
    named: frozenset[str]
    """The other flaws that its description names."""
    ties: dict[str, Tie] = {}
    """By the usual id of the other end."""

    def title(self, flaw: Flaw) -> str:
        return flaw.title or self.stated.text[:160]


def read_profiles(db: sqlite3.Connection, keys: Collection[int], *, masked: bool = False) -> dict[int, Profile]:
    """Nodes that are no flaws in force are left out. `masked` hides which flaws a description names."""
    merged = _merged_into(db, keys)
    flaws = read_stated(db, keys)
    # A CVE of which the graph has no record may still be known by its other id.
    borrowing = {key: usual for key, usual in merged.items() if usual[0] not in flaws}
    for key, flaw in sorted(read_stated(db, borrowing).items(), key=lambda each: (len(each[1].text), each[1].id)):
        usual_key, usual_id = borrowing[key]
        if not standing_status(db, usual_id):
            flaws[usual_key] = replace(flaw, key=usual_key, id=usual_id)
    profiles = {
        key: Profile(flaw, read_wording(flaw.text), frozenset(() if masked else CVE.findall(flaw.text.upper())))
        for key, flaw in flaws.items()
        if flaw.text and (is_cve(flaw.id) or not described(db, key))
    }
    owners = profiles | {key: profiles[usual] for key, (usual, _) in merged.items() if usual in profiles}
    rows = _edges(db, owners)
    usual = usual_ids(db, {row[1] for row in rows})
    for own, other, key, head, relation, tail, confidence in rows:
        profile, other = owners[own], usual.get(other, other)
        held = profile.ties.get(other)
        if other != profile.stated.id and (not held or confidence > held.confidence):
            profile.ties[other] = Tie(key, (head, relation, tail), confidence)
    return profiles


def _merged_into(db: sqlite3.Connection, keys: Collection[int]) -> dict[int, tuple[int, str]]:
    """For each advisory that is merged into one of these, that one's key and id."""
    ids = dict(db.execute(f"SELECT key, id FROM node WHERE id IN {EACH}", [listed(keys)]))
    query = f"SELECT id, target FROM same_as CROSS JOIN node ON key = same_as.node WHERE target IN {EACH}"
    return {key: (ids[target], target) for key, target in db.execute(query, [listed(ids)])}


def _edges(db: sqlite3.Connection, keys: Collection[int]) -> list[tuple[int, str, int, int, str, int, float]]:
    halves = (
        f"""SELECT {near}, key, {far}, head, relation, tail, confidence FROM claim CROSS JOIN node ON node.id = {far}
            WHERE {near} IN (SELECT value FROM json_each(?1)) AND retired IS NULL AND tail IS NOT NULL
            AND relation != 'does_not_affect' AND confidence >= {MIN_CONFIDENCE}"""
        for near, far in (("head", "tail"), ("tail", "head"))
    )
    return db.execute(" UNION ALL ".join(halves), [listed(keys)]).fetchall()
