"""What ATT&CK offers against a technique."""

import sqlite3
from collections.abc import Sequence

import msgspec

from threatloom.anticipate.results import Detection, Mitigation

_AGAINST = """SELECT heads.key, name, coalesce(claim.evidence, ''), coalesce((
        SELECT json_extract(CAST(value AS TEXT), '$.log_sources') FROM claim AS fact
        WHERE fact.record = record.id AND fact.relation = 'details' AND fact.retired IS NULL), '[]')
    FROM node CROSS JOIN claim ON tail = node.id AND claim.retired IS NULL
    CROSS JOIN record ON record.id = claim.record AND feed LIKE 'attack-%' AND status = ''
    CROSS JOIN node AS heads ON heads.id = head
    WHERE node.key = ? AND claim.relation = ? ORDER BY 1"""
_OWN_ADVICE = """SELECT json_extract(CAST(value AS TEXT), '$.detection'),
        coalesce(json_extract(CAST(value AS TEXT), '$.data_sources'), '[]')
    FROM node CROSS JOIN claim ON head = node.id WHERE key = ? AND relation = 'details' AND retired IS NULL"""


def detections_of(db: sqlite3.Connection, techniques: Sequence[str]) -> list[Detection]:
    found = []
    for technique in techniques:
        rows = [(key, name, logs) for key, name, _, logs in db.execute(_AGAINST, [technique, "detects"])]
        # Before version 18, ATT&CK had no detection strategies, only advice in the technique itself.
        rows = rows or [("", advice, logs) for advice, logs in db.execute(_OWN_ADVICE, [technique]) if advice]
        found += [Detection(key, name, technique, msgspec.json.decode(logs)) for key, name, logs in rows]
    return found


def mitigations_of(db: sqlite3.Connection, techniques: Sequence[str]) -> list[Mitigation]:
    """Those that cover most of the techniques come first."""
    found: dict[str, list[Mitigation]] = {}
    for technique in techniques:
        for key, name, how, _ in db.execute(_AGAINST, [technique, "mitigates"]):
            found.setdefault(key, []).append(Mitigation(key, name, how))
    return [each[0] for each in sorted(found.values(), key=len, reverse=True)]
