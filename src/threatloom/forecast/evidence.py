"""Evidence of exploits and of exploitation, each piece with the day from which it was known.

What has no date of its own is known from the sync that loaded it, so it never reaches an earlier forecast.
"""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import astuple

from threatloom.graph.flaws import CISA_KEV, EXPLOITED_NODES, SEEN_ACTIVE_NODES, fact_value
from threatloom.graph.sql import EACH, listed

UNVERIFIED, CATALOGUED, TEMPLATE = range(3)

_KEV_BACKFILL_ENDS = "2022-07-01"
_ROBOT = "github.com/live-hack-cve/"
"""It made 11,000 repositories that hold only a CVE's description."""
_INDEXES = {"metasploit": "MSF", "nuclei": "NUCLEI"}


class Exploited(NamedTuple):
    day: str
    by: str
    dated: bool
    """Whether a feed states it, with its day. Only such evidence is history, or is learned from."""

    @property
    def is_backfill(self) -> bool:
        return self.by == CISA_KEV and self.day < _KEV_BACKFILL_ENDS


class Sign(NamedTuple):
    """A public exploit, or a scanner's template."""

    flaw: int
    kind: int
    known: str
    appeared: str
    """If it is undated: the sync before the one that brought it, or else "" for as early as the flaw."""
    source: str
    id: str
    dated: bool


def read_exploited(db: sqlite3.Connection) -> dict[int, list[Exploited]]:
    """For each node, the earliest dated evidence and the earliest of any other, in order."""
    loaded = _sync_days(db)
    catalogue_day = db.execute("SELECT substr(max(modified), 1, 10) FROM feed WHERE name = 'kev'").fetchone()[0] or ""
    earliest: dict[tuple[int, bool], Exploited] = {}
    claims = db.execute(
        f"""SELECT head, relation, value, public, basis, feed, claim.added
            FROM (SELECT head AS flaw FROM {EXPLOITED_NODES} UNION SELECT head FROM {SEEN_ACTIVE_NODES})
            CROSS JOIN claim ON head = flaw CROSS JOIN record ON record.id = claim.record
            WHERE claim.retired IS NULL AND relation IN ('exploited', 'ssvc', 'sighting')
                AND (relation != 'sighting' OR instr(value, CAST('"kind":"exploited"' AS BLOB)))"""
    ).fetchall()
    verdicts = [(node, fact_value(relation, value)) for node, relation, value, *_ in claims if relation == "ssvc"]
    last_verdict = dict(sorted(verdicts, key=lambda each: (each[1].date, astuple(each[1]))))
    for node, relation, value, day, basis, feed, sync in claims:
        fact = fact_value(relation, value)
        if relation == "exploited":
            stands, by = feed not in ("nvd", "cve") or fact.added >= catalogue_day, fact.catalogue
        elif relation == "ssvc":  # its value changes while its date stays
            stands, by, day = fact.exploitation == last_verdict[node].exploitation == "active", "CISA SSVC", None
        else:
            stands, by = fact.verified, (fact.source or "a sighting") if basis == "stated" else "a read report"
        if stands:
            dated = bool(day) and basis == "stated"
            new = Exploited(day[:10] if dated else loaded[sync], by, dated)
            earliest[node, dated] = min(new, earliest.get((node, dated), new))
    found: dict[int, list[Exploited]] = {}
    for (node, _), each in sorted(earliest.items(), key=lambda item: item[1]):
        found.setdefault(node, []).append(each)
    return found


def read_signs(db: sqlite3.Connection, keys: Collection[int]) -> list[Sign]:
    """VulnCheck's are left out: it lists the earlier exploits of a flaw only once that has been exploited."""
    loaded, signs = _sync_days(db), dict[tuple[int, int, str], Sign]()
    query = "SELECT min(added) FROM node JOIN record ON node = node.id WHERE key BETWEEN ?1 || ':' AND ?1 || ';'"
    first_sync = {feed: db.execute(query, [prefix]).fetchone()[0] for feed, prefix in _INDEXES.items()}
    for node, value, day, feed, sync, exploit in db.execute(
        f"""SELECT head, value, public, feed, claim.added, iif(kind = 'exploit', key, '')
            FROM claim CROSS JOIN record ON record.id = claim.record CROSS JOIN node ON node.id = record.node
            WHERE head IN {EACH} AND relation = 'sighting' AND claim.retired IS NULL AND basis = 'stated'
                AND feed != 'vulncheck'""",
        [listed(keys)],
    ):
        seen = fact_value("sighting", value)
        if seen.kind == "exploited" or _ROBOT in seen.url.lower():
            continue
        kind = TEMPLATE if seen.kind == "scanner-template" else CATALOGUED if seen.verified else UNVERIFIED
        if day:
            known = appeared = day[:10]
        else:
            known, appeared = loaded[sync], loaded.get(sync - 1, "") if sync > (first_sync.get(feed) or sync) else ""
        sign = Sign(node, kind, known, appeared, seen.source, exploit or seen.url or seen.source, bool(day))
        same = node, kind, seen.url or f"{seen.source} {known}"
        signs[same] = min(sign, signs.get(same, sign))
    return sorted(signs.values(), key=lambda sign: sign[1:])


def _sync_days(db: sqlite3.Connection) -> dict[int, str]:
    return dict(db.execute("SELECT id, substr(started, 1, 10) FROM sync"))
