"""VulnEnrich: how much the feeds together add to NVD alone, and which of them add it."""

import math
import sqlite3
from collections import Counter, defaultdict

from msgspec import Struct

from threatloom.graph.merges import usual_keys


class Gain(Struct):
    kind: str
    relation: str
    nvd: int
    all_feeds: int


class FeedShare(Struct):
    feed: str
    share: float
    edges: int
    only_here: int


class Enrichment(Struct):
    score: float
    nvd_alone: float
    """The score of a graph that holds nothing else."""
    feeds: list[FeedShare]
    gains: list[Gain]


def read_enrichment(db: sqlite3.Connection) -> Enrichment:
    """The sum over kinds and relations of log(all / NVD's + 1), every kind weighing the same.

    Edges are counted after merging. A relation that NVD lacks is set against one edge. Each edge's part of a term is
    split evenly among the feeds that state it.
    """
    usual = usual_keys(db)
    kinds = dict(db.execute("SELECT id, kind FROM node WHERE live"))
    bits = {feed: 1 << place for place, (feed,) in enumerate(db.execute("SELECT DISTINCT name FROM feed ORDER BY 1"))}
    stated: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for head, relation, tail, feed in db.execute(
        """SELECT head, relation, tail, feed FROM claim JOIN record ON record.id = claim.record
           WHERE claim.retired IS NULL AND tail IS NOT NULL AND basis = 'stated'"""
    ):
        head, tail = usual.get(head, head), usual.get(tail, tail)
        if head != tail:
            stated[relation][head << 32 | tail] |= bits[feed]
    cells: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for relation, edges in stated.items():
        for (kind, feeds), count in Counter((kinds[ends >> 32], feeds) for ends, feeds in edges.items()).items():
            cells[kind, relation][feeds] = count

    result = Enrichment(0, 0, [], [])
    shares = {feed: FeedShare(feed, 0, 0, 0) for feed in bits}
    for (kind, relation), counts in sorted(cells.items()):
        gain = Gain(kind, relation, sum(n for feeds, n in counts.items() if feeds & bits.get("nvd", 0)), counts.total())
        result.gains.append(gain)
        term = math.log(gain.all_feeds / max(gain.nvd, 1) + 1)
        result.score += term
        result.nvd_alone += math.log(2) * bool(gain.nvd)
        for feeds, count in counts.items():
            for share in (shares[feed] for feed, bit in bits.items() if feeds & bit):
                share.share += term * count / gain.all_feeds / feeds.bit_count()
                share.edges += count
                share.only_here += count * (feeds.bit_count() == 1)
    for share in shares.values():
        share.share = round(share.share / result.score, 4) if result.score else 0
    result.feeds = sorted((share for share in shares.values() if share.edges), key=lambda share: -share.share)
    result.score, result.nvd_alone = round(result.score, 2), round(result.nvd_alone, 2)
    return result
