"""One flaw across CVE, GHSA, OSV and CNVD ids."""

import sqlite3
from collections.abc import Iterator, Mapping

from threatloom.graph.fusion.accounts import read_accounts
from threatloom.graph.fusion.proposal import Proposal
from threatloom.graph.fusion.unnumbered import match
from threatloom.graph.sql import EACH, listed
from threatloom.ontology.ids import is_cve
from threatloom.ontology.schema import ALIAS

_Links = Mapping[str, Mapping[str, bool]]
"""What each advisory describes, and whether as an alias."""


def propose(db: sqlite3.Connection) -> Iterator[Proposal]:
    described = _described(db)
    withdrawn = _withdrawn(db, {tail for tails in described.values() for tail in tails if tail.startswith("GHSA-")})
    for advisory in sorted(described):
        if proposal := _by_alias(advisory, described, withdrawn):
            yield proposal
    numbered = {cve for advisory, tails in described.items() if advisory.startswith("CNVD-") for cve in tails}
    notices = db.execute("SELECT key FROM node WHERE key GLOB 'CNVD-*' AND live")
    unnumbered = read_accounts(db, [notice for (notice,) in notices if notice not in described], ["cnvd"])
    # CNVD seldom numbers one flaw twice, so a CVE that another of its records names is only a sibling.
    yield from (proposal for proposal in match(db, list(unnumbered.values())) if proposal.into not in numbered)


def _by_alias(advisory: str, described: _Links, withdrawn: set[str]) -> Proposal | None:
    tails = described[advisory]
    if cves := [tail for tail in tails if is_cve(tail)]:
        if len(cves) == 1 and tails[cves[0]]:
            return Proposal(advisory, cves[0], 1.0, f"{advisory} gives {cves[0]} as its only CVE id")
        return None
    # An alias's CVE is this flaw's only if there is just one: chains of aliases join different flaws.
    further = {cve for tail in tails for cve in described.get(tail, ()) if is_cve(cve)}
    aliases = sorted(tail for tail, is_alias in tails.items() if is_alias)
    if len(further) == 1:
        (cve,) = further
        via = next((alias for alias in aliases if described.get(alias, {}).get(cve)), None)
        return (
            Proposal(advisory, cve, 1.0, f"{advisory} is an alias of {via}, whose only CVE id is {cve}")
            if via
            else None
        )
    github = [tail for tail in tails if tail.startswith("GHSA-")]
    if len(github) == 1 and tails[github[0]] and github[0] not in withdrawn and not advisory.startswith("GHSA-"):
        return Proposal(advisory, github[0], 1.0, f"{advisory} names no CVE, and gives {github[0]} as its alias")
    return None


def _described(db: sqlite3.Connection) -> _Links:
    links: dict[str, dict[str, bool]] = {}
    for head, tail, is_alias in db.execute(
        """SELECT node.key, tails.key, max(evidence IS ?) FROM node
           CROSS JOIN claim ON head = node.id AND relation = 'describes' AND retired IS NULL
           JOIN node AS tails ON tails.id = tail WHERE node.kind = 'advisory' GROUP BY 1, 2""",
        [ALIAS],
    ):
        links.setdefault(head, {})[tail] = bool(is_alias)
    return links


def _withdrawn(db: sqlite3.Connection, advisories: set[str]) -> set[str]:
    rows = db.execute(
        f"""SELECT key FROM node JOIN record ON record.node = node.id
            WHERE key IN {EACH} AND retired IS NULL AND status != ''""",
        [listed(advisories)],
    )
    return {advisory for (advisory,) in rows}
