"""The days that a graph can answer for, and what its feeds lacked on one of them."""

import sqlite3
from datetime import date

from threatloom.errors import InputError
from threatloom.feeds.written_days import typed_day
from threatloom.graph.sql import EACH, listed
from threatloom.ontology.times import now

_GRACE_DAYS = 30
"""How long after the end of its data a graph still answers, with warnings."""
_DATED_FEEDS = ("nvd", "cve", "kev", "exploitdb", "vulncheck", "eukev", "poc-in-github", "sightings")
# What a forecast rests on, the feeds that give it, the days after which it is stale, and what follows without it.
_NEEDS = (
    ("CVEs", ("nvd", "cve"), 7, "newer ones are not listed"),
    ("exploitation", ("kev", "vulncheck"), 14, "flaws that are already exploited may be listed"),
    ("public exploits", ("exploitdb", "metasploit", "poc-in-github", "sightings"), 30, "chances may be too low"),
    ("scanners' templates", ("nuclei", "sightings"), 30, "chances may be too low"),
)


def present_day(db: sqlite3.Connection) -> str | None:
    """Today, or the last day that the feeds know of. None if the graph has no CVE with a date."""
    if not (published := _published(db, "DESC")):
        return None
    query = f"SELECT coalesce(max(max(modified, checked)), '') FROM feed WHERE name IN {EACH}"
    return min(now(), max(published, str(db.execute(query, [listed(_DATED_FEEDS)]).fetchone()[0])))[:10]


def choose_day(db: sqlite3.Connection, as_of: str | None) -> str:
    if (present := present_day(db)) is None:
        raise InputError("the graph has no CVE to forecast; run `threatloom sync` first")
    if as_of is None:
        return present
    day, first = typed_day(as_of), _published(db, "ASC")
    if day > now():
        raise InputError(f"{day} is in the future; leave --as-of out to forecast from what is known now")
    if day < first or _days(present, day) > _GRACE_DAYS:
        raise InputError(f"{day} is outside the graph's data, which runs from {first} to {present}")
    return day


def feed_warnings(db: sqlite3.Connection, day: str, present: bool) -> list[str]:
    newest = dict(db.execute("SELECT name, max(modified, checked) FROM feed WHERE part = ''"))
    warnings = []
    if present and _days(day, now()) > _NEEDS[0][2]:
        warnings.append(f"the feeds end on {day}, so this is for the 30 days after that; run `threatloom sync`")
    for what, feeds, limit, effect in _NEEDS:
        loaded = [newest[feed] for feed in feeds if feed in newest]
        if newest.keys().isdisjoint(set(feeds) - {"sightings"}):  # those may be a team's own few
            warnings.append(f"no feed of {what} is loaded ({feeds[0]}), so {effect}")
        elif all(loaded) and _days(max(loaded), day) > limit:
            warnings.append(f"the feeds of {what} end on {max(loaded)[:10]}, so {effect}")
    return warnings


def _days(start: str, end: str) -> int:
    return (date.fromisoformat(end[:10]) - date.fromisoformat(start[:10])).days


def _published(db: sqlite3.Connection, direction: str) -> str:
    row = db.execute(
        f"""SELECT published FROM record INDEXED BY record_by_day WHERE retired IS NULL AND published > ''
            AND feed IN ('nvd', 'cve') ORDER BY published {direction} LIMIT 1"""
    ).fetchone()
    return str(row[0]) if row else ""
