"""Every flaw's dates, products and weaknesses, in arrays that the nodes' keys index."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from functools import cached_property

import numpy as np

from threatloom.associate.trends.days import NEVER, Flags, Ints, numbered
from threatloom.graph.flaws import standing_status
from threatloom.graph.merges import usual_keys
from threatloom.graph.sql import EACH, listed, read_numbers

DISCLOSED, EXPLOIT, EXPLOITED, FIXED = "disclosed", "exploit published", "exploited", "fixed"
MAIN_FEED = 0.25
"""Where a feed that gives this share of an event's dates ends, the rest is too thin to count."""

# CISA's list began on 2021-11-03, and until this day mostly caught up on flaws that had been exploited long before.
_BACKFILL_END, _FRESH_DAYS = numbered(["2022-06-30"])[0], 90
_DAY = "CAST(julianday({}) - 2440587.5 AS INTEGER)".format

_WANTED = f"""SELECT CASE relation WHEN 'affects' THEN '{FIXED}' WHEN 'exploited' THEN '{EXPLOITED}'
        ELSE iif(instr(value, '"kind":"exploited"'), '{EXPLOITED}', '{EXPLOIT}') END AS event,
        feed, head, {_DAY("coalesce(public, nullif(published, ''))")} AS day
    FROM record CROSS JOIN claim ON claim.record = record.id
    WHERE record.id IN {EACH} AND claim.retired IS NULL AND basis = 'stated' AND day NOT NULL AND CASE relation
        WHEN 'affects' THEN feed IN ('osv', 'csaf') AND (instr(value, '"before"') OR instr(value, '"fixes"'))
        WHEN 'exploited' THEN public NOT NULL
        WHEN 'sighting' THEN public NOT NULL AND NOT instr(value, '"verified":false')
            AND NOT instr(value, '"kind":"scanner-template"') END"""


class Chronicle:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.size: int = db.execute("SELECT coalesce(max(id), 0) + 1 FROM node").fetchone()[0]
        self.usual = np.arange(self.size)
        merged = usual_keys(db)
        self.usual[list(merged)] = list(merged.values())
        self.cves, self.serials = self.columns(
            "node WHERE key > 'CVE-' AND key < 'CVE.' AND +kind = 'vulnerability'", "id", serial_of("key")
        )
        self._described: dict[int, list[int]] = defaultdict(list)
        for head, tail in zip(*self._links("describes", "vulnerability"), strict=True):
            self._described[head].append(tail)
        self.retired = self._retired()
        self.recorded = self._earliest(
            *self.columns("record WHERE retired IS NULL AND published > ''", "node", _DAY("published"))
        )
        """The day of each node's own first record."""
        self.dates = {
            DISCLOSED: np.where(self.recorded < NEVER, self.recorded, self._earliest(self.usual, self.recorded))
        }
        self.backfill = np.full(self.size, NEVER)
        """The days on which CISA listed old flaws that have no other date of exploitation."""
        dated = self.cves if (self.recorded[self.cves] < NEVER).any() else self.products[0]
        self.spans = {DISCLOSED: _span(self.dates[DISCLOSED][dated])}
        """For each event, the first day of the graph's evidence and the last on which it is dense."""
        self._read_evidence()

    def columns(self, source: str, *columns: str) -> list[Ints]:
        """SQLite hands over one long text much faster than it does rows."""
        row = self.db.execute(f"SELECT {', '.join(f'json_group_array({each})' for each in columns)} FROM {source}")
        return [np.array(read_numbers(each), np.int64) for each in row.fetchone()]

    def flaws_of(self, heads: Iterable[int]) -> Ints:
        """The flaws in force that these flaws and advisories stand for."""
        found = [flaw for head in heads for flaw in self._flaws(head)]
        flaws = np.unique(np.array(found, np.int64))
        return flaws[~self.retired[flaws]]

    def ids(self, keys: Iterable[int]) -> dict[int, str]:
        return dict(self.db.execute(f"SELECT id, key FROM node WHERE id IN {EACH}", [listed(map(int, keys))]))

    @cached_property
    def products(self) -> tuple[Ints, Ints]:
        """Pairs of a flaw and a product or package."""
        return self._pairs("affects")

    @cached_property
    def weaknesses(self) -> tuple[Ints, Ints]:
        return self._pairs("has_weakness")

    @cached_property
    def vendor(self) -> Ints:
        """Of each product. A package is its own."""
        vendor = np.arange(self.size)
        products, vendors = self._links("made_by", "vendor")
        vendor[products] = self.usual[vendors]
        return vendor

    @cached_property
    def vendor_counts(self) -> Ints:
        flaws, products = self.products
        return np.bincount(self._distinct(flaws, self.vendor[products])[0], minlength=self.size)

    @cached_property
    def main_product(self) -> Ints:
        """Of each flaw; 0 if it has none. It is the one whose flaws are most often its own, so not a distribution."""
        flaws, products = self.products
        own = np.bincount(products, self.vendor_counts[flaws] == 1) / (np.bincount(products) + 2)
        order = np.lexsort((own[products], flaws))
        main = np.zeros(self.size, np.int64)
        main[flaws[order]] = products[order]
        return main

    def _flaws(self, head: int) -> list[int]:
        usual = int(self.usual[head])
        return self._described.get(usual) or [usual]

    def _links(self, relation: str, *kinds: str) -> list[Ints]:
        return self.columns(
            f"""node CROSS JOIN claim ON tail = node.id AND relation = '{relation}' AND retired IS NULL
                WHERE kind IN ({", ".join(map(repr, kinds))})""",
            "head",
            "tail",
        )

    def _pairs(self, relation: str) -> tuple[Ints, Ints]:
        heads, tails = self._links(relation, *(("product", "package") if relation == "affects" else ("weakness",)))
        return self._distinct(self.usual[heads], self.usual[tails])

    def _distinct(self, heads: Ints, tails: Ints) -> tuple[Ints, Ints]:
        pairs = np.sort(heads * self.size + tails)  # np.unique hashes, which takes ten times as long
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        return pairs // self.size, pairs % self.size

    def _earliest(self, nodes: Ints, days: Ints) -> Ints:
        earliest = np.full(self.size, NEVER)
        np.minimum.at(earliest, nodes, days)
        return earliest

    def _retired(self) -> Flags:
        query = "SELECT DISTINCT node.id, key FROM record CROSS JOIN node ON node.id = record.node WHERE status != ''"
        retired = np.zeros(self.size, bool)
        retired[[key for key, node in self.db.execute(query).fetchall() if standing_status(self.db, node)]] = True
        return retired

    def _read_evidence(self) -> None:
        (records,) = self.columns("record WHERE feed NOT IN ('nvd', 'cve', 'cnvd')", "id")
        told: dict[str, dict[str, list[tuple[int, int]]]] = {
            each: defaultdict(list) for each in (EXPLOIT, EXPLOITED, FIXED)
        }
        for event, feed, head, day in self.db.execute(_WANTED, [listed(records.tolist())]):
            told[event][feed] += [(flaw, day) for flaw in self._flaws(head)]
        for event, feeds in told.items():
            pairs = {feed: np.array(rows).T for feed, rows in feeds.items()}
            firsts = {feed: self._earliest(*each) for feed, each in pairs.items()}
            days = self.dates[event] = np.min([np.full(self.size, NEVER), *firsts.values()], axis=0)
            if event == EXPLOITED and "kev" in firsts:
                old = abs(days - self.dates[DISCLOSED]) > _FRESH_DAYS
                caught_up = (days == firsts["kev"]) & (days <= _BACKFILL_END) & old
                self.backfill[caught_up], days[caught_up] = days[caught_up], NEVER
            known = days < NEVER
            main = [feed for feed, own in firsts.items() if (own == days)[known].sum() >= MAIN_FEED * known.sum()]
            first, last = _span(days)
            self.spans[event] = first, min((_span(pairs[feed][1])[1] for feed in main), default=last)


def serial_of(column: str) -> str:
    """SQL for a number that orders CVE ids."""
    return f"CAST(substr({column}, 5, 4) AS INTEGER) * 1000000000 + CAST(substr({column}, 10, 9) AS INTEGER)"


def _span(days: Ints) -> tuple[int, int]:
    """A date in the future is a slip, unless they all are."""
    known = days[days < NEVER]
    past = known[known <= numbered([date.today().isoformat()])[0] + 1]
    usable = past if len(past) else known
    return (int(usable.min()), int(usable.max())) if len(usable) else (NEVER, -NEVER)
