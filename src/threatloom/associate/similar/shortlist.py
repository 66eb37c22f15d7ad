"""The flaws worth a close comparison: those that share the most of one's rare words and ties, and those it names."""

import sqlite3
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from threatloom.associate.similar.profiles import Profile
from threatloom.associate.similar.wording import HOLDERS, Rarity, phrase
from threatloom.associate.standing import naming
from threatloom.graph.merges import usual_ids
from threatloom.graph.sql import EACH, listed, read_numbers
from threatloom.infer.stated import keys_of

SHORTLIST = 200
_TIES = 40
"""Of one relation. A flaw in hundreds of models of one device is found by a few of them."""
_TIED = 0.8
"""What a node counts for, beside a word that is as rare."""
_RECORDS_A_FLAW = 4

_NEIGHBOURS = """SELECT json_group_array(id) FROM record WHERE node IN (
    SELECT head FROM claim WHERE tail = ?1 AND retired IS NULL
    UNION ALL SELECT tail FROM claim WHERE head = ?1 AND retired IS NULL AND tail IS NOT NULL)"""


def shortlist(db: sqlite3.Connection, flaw: Profile, rarity: Rarity, most: int, *, masked: bool = False) -> set[int]:
    scores = _by_words(db, flaw, rarity) + _TIED * _by_ties(db, flaw, rarity)
    records = np.flatnonzero(scores)
    if len(records) > (wanted := _RECORDS_A_FLAW * most):
        records = records[scores[records] >= np.partition(scores[records], -wanted)[-wanted]]
    rows = db.execute(
        f"""SELECT record.id, key FROM record CROSS JOIN node ON node.id = record.node
            WHERE record.id IN {EACH} AND retired IS NULL AND kind IN ('vulnerability', 'advisory')""",
        [listed(records.tolist())],
    ).fetchall()
    rows.sort(key=lambda row: (scores[row[0]], row[1]), reverse=True)
    usual = usual_ids(db, [node for _, node in rows[:wanted]])
    best = list(dict.fromkeys(usual.get(node, node) for _, node in rows[:wanted]))[: most + 1]
    named = () if masked else (*flaw.named, *naming(db, flaw.stated.id))
    return set(keys_of(db, {*best, *named})) - {flaw.stated.key}


def _by_words(db: sqlite3.Connection, flaw: Profile, rarity: Rarity) -> NDArray[np.float64]:
    scores = np.zeros(rarity.records)
    for word in sorted(flaw.wording.words):
        query = f"SELECT count(*), json_group_array(id) FROM ({HOLDERS})"
        count, holders = db.execute(query, [phrase(word), rarity.common]).fetchone()
        rarity[word] = rarity.of_count(count)
        if count < rarity.common:
            scores[_numbers(holders)] += rarity[word]
    return scores


def _by_ties(db: sqlite3.Connection, flaw: Profile, rarity: Rarity) -> NDArray[np.float64]:
    """Of each relation, the rarest shared node counts."""
    ends = defaultdict(list)
    for _, tie in sorted(flaw.ties.items()):
        ends[tie.link[1]].append(tie.key)
    scores = np.zeros(rarity.records)
    for _, nodes in sorted(ends.items()):
        best = np.zeros(rarity.records)
        for node in nodes[:: -(-len(nodes) // _TIES)]:
            holders = _numbers(db.execute(_NEIGHBOURS, [node]).fetchone()[0])
            best[holders] = np.maximum(best[holders], rarity.of_count(len(holders)) ** 0.5)
        scores += best
    return scores


def _numbers(array: str) -> NDArray[np.int64]:
    return np.array(read_numbers(array), np.int64)
