"""What the feeds, taken together, say about a flaw: whether it stands, how bad it is, and whether it is exploited."""

import sqlite3
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from threatloom.graph.sql import EACH, listed
from threatloom.ontology.cvss import severity
from threatloom.ontology.facts import FACTS, Cvss, Exploitation, Rating, Ssvc

EXPLOITED_NODES = "(SELECT head FROM claim INDEXED BY claim_exploited WHERE retired IS NULL AND relation = 'exploited')"
SEEN_ACTIVE_NODES = """(SELECT head FROM claim
    WHERE relation = 'ssvc' AND retired IS NULL AND instr(value, CAST('"active"' AS BLOB)))"""
"""The flaws that count as exploited by SSVC alone are among these. The condition is that of an index."""


class Epss(Struct, gc=False):
    probability: float
    percentile: float | None


class Flaw(Struct, gc=False):
    id: str
    title: str = ""
    """A name where a feed gives one, else the start of the description."""
    published: str = ""
    status: str = ""
    cvss: Cvss | None = None
    rating: Rating | None = None
    epss: Epss | None = None
    exploited: Exploitation | None = None
    ssvc: Ssvc | None = None

    @property
    def score(self) -> float | None:
        return self.cvss.score if self.cvss else None

    @property
    def likelihood(self) -> float | None:
        return self.epss.probability if self.epss else None

    @property
    def severity(self) -> str | None:
        if self.cvss:
            return severity(self.cvss.score, self.cvss.version)
        return self.rating.level if self.rating else None


def read_flaws(db: sqlite3.Connection, ids: Collection[str]) -> dict[str, Flaw]:
    """One entry for each id, however little is known of it."""
    flaws = {flaw: Flaw(flaw) for flaw in ids}
    wanted = [listed(sorted(ids))]
    for flaw_id, feed, published, status, name, opening in db.execute(
        f"""SELECT key, feed, published, status, name, substr(summary, 1, 160)
            FROM node JOIN record ON record.node = node.id
            WHERE key IN {EACH} AND retired IS NULL ORDER BY key, name != '', feed = 'kev', modified, feed""",
        wanted,
    ):
        flaw = flaws[flaw_id]
        flaw.title = name or opening or flaw.title
        if published and (published < flaw.published or not flaw.published):
            flaw.published = published
        if status and feed != "kev":
            flaw.status = status
    for flaw in flaws.values():
        if flaw.status:
            flaw.status = standing_status(db, flaw.id)
    for flaw_id, probability, percentile in db.execute(f"SELECT * FROM epss WHERE cve IN {EACH}", wanted):
        flaws[flaw_id].epss = Epss(probability, percentile)

    catalogue_day = db.execute("SELECT substr(max(modified), 1, 10) FROM feed WHERE name = 'kev'").fetchone()[0] or ""
    for flaw_id, name, value in db.execute(
        f"""SELECT key, relation, value FROM node JOIN claim ON head = node.id
            WHERE key IN {EACH} AND relation IN ('cvss', 'rating', 'ssvc') AND retired IS NULL""",
        wanted,
    ):
        flaw, fact = flaws[flaw_id], fact_value(name, value)
        if name == "cvss":
            flaw.cvss = max(flaw.cvss, fact, key=cvss_preference) if flaw.cvss else fact
        elif name == "rating":
            flaw.rating = max(flaw.rating or fact, fact, key=lambda r: (LEVELS.get(r.level, 0), r.scorer, r.level))
        else:
            flaw.ssvc = max(flaw.ssvc or fact, fact, key=lambda s: (s.date, s.exploitation, astuple(s)))
    for flaw_id, feed, value in db.execute(
        f"""SELECT key, feed, value FROM node CROSS JOIN claim ON head = node.id JOIN record ON record.id = claim.record
            WHERE key IN {EACH} AND relation = 'exploited' AND claim.retired IS NULL
            ORDER BY feed = 'kev', feed = 'nvd', value""",
        wanted,
    ):
        listing = fact_value("exploited", value)
        # Other feeds repeat CISA's list. Their copy counts only where ours is too old to have the entry.
        if feed == "kev" or listing.added >= catalogue_day:
            flaws[flaw_id].exploited = listing
    for flaw in flaws.values():
        if not flaw.exploited and flaw.ssvc and flaw.ssvc.exploitation == "active":
            flaw.exploited = Exploitation("CISA SSVC", flaw.ssvc.date)
    return flaws


LEVELS = {"none": 0.0, "low": 2.0, "medium": 5.5, "high": 8.0, "critical": 9.5}
"""The middle of each CVSS band, to rank a flaw that has only a word."""


def standing_status(db: sqlite3.Connection, node_id: str) -> str:
    """A rejection can be undone, so the newest record has the last word. Only NVD and the CVE list speak for a CVE."""
    row = db.execute(
        """SELECT status FROM node JOIN record ON record.node = node.id
           WHERE key = ? AND retired IS NULL AND feed != 'kev'
           ORDER BY feed IN ('nvd', 'cve') DESC, modified DESC, status DESC LIMIT 1""",
        [node_id],
    ).fetchone()
    return row[0] if row else ""


def cvss_preference(cvss: Cvss) -> tuple[object, ...]:
    """Any later version before v2; then NVD's, which scores all vendors alike; then the newer version."""
    return (
        cvss.version != "2.0",
        cvss.scorer == "NVD",
        cvss.version,
        cvss.score,
        cvss.vector,
        "@" not in cvss.scorer,
        cvss.scorer,
    )


@lru_cache(maxsize=20_000)
def fact_value(name: str, value: bytes) -> Any:
    """Decode a fact. Equal ones are shared, so treat the result as read-only."""
    return msgspec.json.decode(value, type=FACTS[name])


def perhaps_exploited(db: sqlite3.Connection) -> set[str]:
    """A quick superset of the exploited flaws."""
    rows = db.execute(f"SELECT key FROM node WHERE id IN {EXPLOITED_NODES} OR id IN {SEEN_ACTIVE_NODES}")
    return {key for (key,) in rows}


def exploitation_level(flaw: Flaw) -> int:
    return 1 + flaw.exploited.ransomware if flaw.exploited else 0
