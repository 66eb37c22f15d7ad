"""CVEs as the forecaster may see them, oldest first.

A record is as of its last change, and the flaws that get exploited are the first to be analysed and changed. So only
its description, its day of publication and its CNA's products count at once. Analysts' products and weaknesses count
after a year, when nearly every flaw has them. References, tags, SSVC, scores and the feed that holds it never do.
"""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from threatloom.forecast.days import NEVER, Ints, Mask, day_of, days_of, iso_of
from threatloom.forecast.evidence import Exploited, Sign, read_exploited, read_signs
from threatloom.forecast.terms import MAX_TEXT, Terms, read_names, read_words
from threatloom.graph.flaws import standing_status
from threatloom.graph.sql import EACH, listed

SETTLED_AFTER = 365
LINK_KINDS = ("product", "vendor", "weakness")
_CVES = "key BETWEEN 'CVE-' AND 'CVE.'"


@dataclass
class Signs:
    each: list[Sign]
    rows: Ints
    kinds: Ints
    known: Ints
    appeared: Ints


@dataclass
class Flaws:
    keys: Ints
    ids: list[str]
    texts: list[str]
    published: Ints
    words: Terms
    pairs: Terms
    links: Terms
    """Products, vendors and weaknesses. An entry is the age of the flaw from which it counts, plus one."""
    signs: Signs
    exploited: Ints
    """The day of the first dated evidence, or NEVER."""
    backfilled: Mask
    """Whether that day is only when a new catalogue caught up."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def link_kinds(self) -> Ints:
        return np.array([2 if name.startswith("CWE-") else int(":" not in name) for name in self.links.names], np.int8)

    @cached_property
    def id_years(self) -> Ints:
        return np.array([int(each[4:8]) for each in self.ids], np.int32)

    def count_by(self, day: int) -> int:
        """How many were published by then."""
        return int(np.searchsorted(self.published, day, "right"))

    def at_risk(self, day: int) -> Mask:
        return (self.published <= day) & (self.exploited > day)


def published_keys(db: sqlite3.Connection, day: int) -> list[int]:
    query = f"""SELECT id FROM node WHERE {_CVES}
                AND id IN (SELECT node FROM record WHERE retired IS NULL AND published > '' AND published <= ?)"""
    return [key for (key,) in db.execute(query, [iso_of(day)])]


def read_table(
    db: sqlite3.Connection,
    day: int,
    keys: Collection[int] | None = None,
    exploited: dict[int, list[Exploited]] | None = None,
    present: bool = False,
) -> Flaws:
    """Those of `keys`, or all, that were published by `day`, and every exploited one. Nothing later is read.

    If `day` is the `present`, all that the graph holds without a date is known by then.
    """
    exploited = read_exploited(db) if exploited is None else exploited
    last = iso_of(day)
    first = {key: each for key, found in exploited.items() for each in found if each.dated and each.day <= last}
    described = _described(db, {*(published_keys(db, day) if keys is None else keys), *first}, last)
    days, ids, nodes, texts = ([each[place] for each in described] for place in range(4))
    published, row_of = days_of(days), {key: row for row, key in enumerate(nodes)}

    signs = [sign for sign in read_signs(db, nodes) if sign.known <= last or (present and not sign.dated)]
    rows = np.array([row_of[sign.flaw] for sign in signs], np.int32)
    known = days_of([min(sign.known, last) for sign in signs])
    appeared = days_of([sign.appeared or days[row_of[sign.flaw]] for sign in signs])
    appeared = np.where([sign.dated for sign in signs], appeared, np.clip(appeared, published[rows], day))
    return Flaws(
        np.array(nodes, np.int64),
        ids,
        texts,
        published,
        *read_words(texts),
        _links(db, row_of),
        Signs(signs, rows, np.array([sign.kind for sign in signs], np.int8), known, appeared),
        np.array([day_of(first[key].day) if key in first else NEVER for key in nodes], np.int32),
        np.array([key in first and first[key].is_backfill for key in nodes], bool),
    )


def _described(db: sqlite3.Connection, keys: Collection[int], last: str) -> list[list[Any]]:
    """Published, id, key and text. The CVE list and NVD give one text, so it tells nothing of who holds the record."""
    flaws: dict[int, list[Any]] = {}
    doubted = set()
    for key, flaw, feed, published, status, text in db.execute(
        f"""SELECT node.id, key, feed, published, status, substr(summary, 1, {MAX_TEXT})
            FROM node CROSS JOIN record ON record.node = node.id
            WHERE node.id IN {EACH} AND +{_CVES} AND feed IN ('nvd', 'cve') AND retired IS NULL""",
        [listed(keys)],
    ):
        entry = flaws.setdefault(key, [published, flaw, key, ""])
        if published and (published < entry[0] or not entry[0]):
            entry[0] = published
        if status:
            doubted.add(key)
        elif text and (feed == "nvd" or not entry[3]):
            entry[3] = text
    sound = (each for each in flaws.values() if "" < each[0] <= last and each[3])
    return sorted(each for each in sound if each[2] not in doubted or not standing_status(db, each[1]))


def _links(db: sqlite3.Connection, row_of: dict[int, int]) -> Terms:
    """Merges are left aside, since later records make them."""
    rows: list[dict[str, int]] = [{} for _ in row_of]
    for key, name, by_cna in db.execute(
        f"""SELECT head, key, relation = 'affects' AND instr(value, CAST('"by":"cna"' AS BLOB))
            FROM claim CROSS JOIN record ON record.id = claim.record CROSS JOIN node ON node.id = tail
            WHERE head IN {EACH} AND relation IN ('affects', 'has_weakness') AND claim.retired IS NULL
                AND basis = 'stated' AND feed IN ('nvd', 'cve') AND kind != 'package'""",
        [listed(row_of)],
    ):
        links, vendor = rows[row_of[key]], name.partition(":")[0]
        if by_cna:
            links[name] = links[vendor] = 1
        else:
            links.setdefault(name, SETTLED_AFTER + 1)
            links.setdefault(vendor, SETTLED_AFTER + 1)
    return read_names(rows)
