"""Pairs of flaws that a CVE's own description calls a chain, or calls alternatives."""

import re
import sqlite3
from collections.abc import Collection
from typing import Literal

Kind = Literal["chain", "repair", "sibling"]

CVE = re.compile(r"CVE-\d{4}-\d{4,}")
_KINDS: dict[Kind, re.Pattern[str]] = {
    "repair": re.compile(r"(?i)(?:incomplete|insufficient|incorrect) (?:fix|patch)|bypass (?:of|for) |duplicate"),
    "sibling": re.compile(r"(?i)different (?:vulnerability|vector|issue) than|similar (?:\w+ )?to|related issue"),
    "chain": re.compile(
        r"(?i)(?:chain(?:ed|ing|able)?(?: \w+){0,3}? with|conjunction with|combin\w+(?: \w+){0,2}? with|together with"
        r"|leverag\w+|coupled with|by (?:using|exploiting))(?: \S+){0,4}? \(?CVE-"
    ),
}
_MOST_NAMED = 2


def stated_pairs(db: sqlite3.Connection, before: str, without: Collection[str]) -> dict[tuple[str, str], Kind]:
    pairs: dict[tuple[str, str], Kind] = {}
    for flaw, text in db.execute(
        """SELECT key, summary FROM record JOIN node ON node.id = record.node
           WHERE feed IN ('nvd', 'cve') AND retired IS NULL AND status = '' AND published < ? AND instr(summary, 'CVE-')
           ORDER BY key, feed""",
        [before],
    ):
        for sentence in re.split(r"(?<=\.)\s", text):
            named = set(CVE.findall(sentence)) - {flaw}
            if 0 < len(named) <= _MOST_NAMED and not any(each in without for each in (flaw, *named)):
                kind = next((kind for kind, pattern in _KINDS.items() if pattern.search(sentence)), None)
                pairs |= {(min(flaw, other), max(flaw, other)): kind for other in sorted(named) if kind}
    return pairs
