"""The gains that follow from a flaw's CWE weaknesses, and from the CAPEC patterns that exploit those."""

import sqlite3
from collections.abc import Iterator
from functools import cache

from threatloom.assess.chains import gains
from threatloom.assess.chains.results import Condition
from threatloom.graph.flaws import fact_value

_OF_KIND = {
    gains.CODE: (77, 78, 88, 94, 95, 96, 98, 502, 917, 1336),
    gains.FILE_WRITE: (434,),
    gains.LOGIN: (259, 287, 288, 289, 290, 294, 302, 303, 304, 305, 306, 321, 425, 620, 640, 798, 1390, 1391, 1392),
    gains.CREDENTIALS: (255, 256, 257, 260, 261, 522, 549),
    gains.DATA: (89, 564, 943),
    gains.FILE_READ: (22, 23, 24, 29, 35, 36, 73, 552, 611),
    gains.REQUEST: (441, 444, 918),
    gains.SESSION: (79, 80, 352, 384),
    gains.PROTECTION: (184, 347, 693),
    gains.LEAK: (125, 200, 203, 209, 532, 908),
    gains.CRASH: (369, 400, 401, 476, 617, 674, 770, 835, 1333),
}
BY_WEAKNESS = {f"CWE-{number}": gain for gain, numbers in _OF_KIND.items() for number in numbers}
"""Weaknesses that are defined by what they give. MITRE's own lists name every consequence that could follow."""

_BY_CONSEQUENCE = {
    "Execute Unauthorized Code or Commands": gains.CODE,
    "Execute Unauthorized Commands": gains.CODE,
    "Gain Privileges or Assume Identity": gains.LOGIN,
    "Gain Privileges": gains.LOGIN,
    "Read Files or Directories": gains.FILE_READ,
    "Modify Files or Directories": gains.FILE_WRITE,
    "Bypass Protection Mechanism": gains.PROTECTION,
    "Read Memory": gains.LEAK,
    "Read Application Data": gains.LEAK,
    "Read Data": gains.LEAK,
}
DEFINED, LISTED = 0.8, 0.3
_FEW_PATTERNS = 4
"""A weakness that more patterns exploit is so general that they say nothing of one flaw."""


class Catalogue:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.consequences = cache(self._consequences)

    def _consequences(self, node: str) -> tuple[Condition, ...]:
        """What MITRE says may follow from a weakness or pattern; failing that, from the patterns that exploit it."""
        if own := tuple(self._listed(node)):
            return own
        patterns = self._db.execute(
            """SELECT DISTINCT heads.key FROM node JOIN claim ON tail = node.id JOIN node AS heads ON heads.id = head
               WHERE node.key = ? AND relation = 'exploits' AND retired IS NULL AND heads.kind = 'attack_pattern'
               ORDER BY 1""",
            [node],
        ).fetchall()
        return tuple(g for (pattern,) in patterns for g in self._listed(pattern) if len(patterns) <= _FEW_PATTERNS)

    def patterns_of(self, key: int) -> list[str]:
        """Those that a feed states for the flaw itself."""
        rows = self._db.execute(
            """SELECT DISTINCT key FROM claim JOIN node ON node.id = tail
               WHERE head = ? AND relation = 'has_attack_pattern' AND retired IS NULL AND basis = 'stated'
               ORDER BY 1""",
            [key],
        )
        return [pattern for (pattern,) in rows]

    def _listed(self, node: str) -> Iterator[Condition]:
        for (value,) in self._db.execute(
            """SELECT value FROM node JOIN claim ON head = node.id
               WHERE key = ? AND relation = 'details' AND retired IS NULL""",
            [node],
        ).fetchall():
            for impact in fact_value("details", value).get("impacts", ()):
                if gain := _BY_CONSEQUENCE.get(impact):
                    yield Condition(gain, "inferred", f"{node} may lead to: {impact.lower()}", LISTED)
