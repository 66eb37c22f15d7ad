"""What the graph states about products and packages, read once per assessment and parsed for matching."""

import sqlite3
from collections.abc import Collection, Hashable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from threatloom.assess.dossier import Case, Dossier, Origin, Statement, statements_of
from threatloom.assess.products import Products
from threatloom.forecast.present import Present
from threatloom.graph.edges import decode_scopes
from threatloom.graph.flaws import Flaw, fact_value, perhaps_exploited, read_flaws
from threatloom.graph.merges import set_apart, usual_id, usual_ids
from threatloom.graph.sql import EACH, listed
from threatloom.graph.status import read_feeds
from threatloom.infer.inferrer import Inferrer
from threatloom.ontology.ids import is_cve
from threatloom.ontology.versions import scheme_for


class Knowledge:
    def __init__(self, db: sqlite3.Connection, inferrer: Inferrer, graph: Path) -> None:
        self.db = db
        self.inferrer = inferrer
        self._graph = graph
        self._chances: dict[str, float | None] = {}
        self._flaws: dict[str, Flaw] = {}
        self._exploited_cases: dict[Dossier, list[Case]] = {}
        self.feeds = read_feeds(db)
        self.covered = {part.name: part for feed in self.feeds if feed.name == "osv" for part in feed.parts}
        self.has_products = any(feed.state != "missing" for feed in self.feeds if feed.name in ("nvd", "cve"))
        self.has_csaf = any(feed.name == "csaf" and feed.state != "missing" for feed in self.feeds)
        self.products = Products(db)
        self._set_apart = set_apart(db)
        self.remedy = cache(self._remedy)
        self.standings: dict[Hashable, Any] = {}
        self.landings: dict[Hashable, Any] = {}
        """These two are caches that ranking and planning keep for as long as the assessment."""
        self.dossier = cache(self._dossier)
        self.flaws_of = cache(self._flaws_of)

    @cached_property
    def perhaps_exploited(self) -> set[str]:
        return perhaps_exploited(self.db)

    def exploited_cases(self, dossier: Dossier) -> list[Case]:
        if dossier not in self._exploited_cases:
            cases = [case for case in dossier.cases if not self.perhaps_exploited.isdisjoint(case.flaws)]
            known = self.flaws([flaw for case in cases for flaw in case.flaws if flaw in self.perhaps_exploited])
            kept = (
                [f for f in case.flaws if f in known and known[f].exploited and not known[f].status] for case in cases
            )
            self._exploited_cases[dossier] = [Case(c.statements, f) for c, f in zip(cases, kept, strict=True) if f]
        return self._exploited_cases[dossier]

    def flaws(self, ids: Collection[str]) -> dict[str, Flaw]:
        """A mapping that holds at least these."""
        if ids and (unread := {flaw for flaw in ids if flaw not in self._flaws}):
            self._flaws |= read_flaws(self.db, unread)
        return self._flaws

    def forecast(self, ids: Collection[str]) -> dict[str, float | None]:
        """A mapping that holds at least these. Many at once cost little more than one."""
        if unasked := [flaw for flaw in ids if flaw not in self._chances]:
            self._chances |= dict.fromkeys(unasked) | self._present.chances(unasked)
        return self._chances

    @cached_property
    def _present(self) -> Present:
        return Present(self.db, self._graph)

    def assigned_by(self, flaws: Collection[str], assigner: str) -> set[str]:
        rows = self.db.execute(
            f"""SELECT key FROM node JOIN claim ON head = node.id WHERE key IN {EACH} AND relation = 'details'
                AND retired IS NULL AND instr(lower(json_extract(CAST(value AS TEXT), '$.assigner')), ?)""",
            [listed(flaws), assigner],
        )
        return {flaw for (flaw,) in rows}

    def _remedy(self, flaw: str) -> str | None:
        """The fix in the CNA's own words."""
        row = self.db.execute(
            """SELECT min(value) FROM node JOIN claim ON head = node.id JOIN record ON record.id = claim.record
               WHERE key = ? AND relation = 'remedy' AND claim.retired IS NULL AND feed != 'csaf'""",
            [flaw],
        ).fetchone()
        return row[0] and str(fact_value("remedy", row[0]))

    def _flaws_of(self, record: str) -> tuple[str, ...]:
        """The CVEs that an advisory is about; without any, the one id that stands for it and its aliases."""
        usual = usual_id(self.db, record)
        if is_cve(usual) or record in self._set_apart:
            return (usual,)
        described = self._described(record)
        if cves := tuple(filter(is_cve, described)):
            return cves
        further = set(filter(is_cve, usual_ids(self.db, described).values()))
        return tuple(further) if len(further) == 1 else (usual,)

    def _described(self, record: str) -> list[str]:
        rows = self.db.execute(
            """SELECT DISTINCT tails.key FROM node JOIN claim ON head = node.id JOIN node AS tails ON tails.id = tail
               WHERE node.key = ? AND relation = 'describes' AND retired IS NULL ORDER BY 1""",
            [record],
        )
        return [flaw for (flaw,) in rows]

    def _dossier(self, targets: tuple[str, ...], release: str) -> Dossier:
        """Vendors' notices are left out: they hold only for the product that they name, and are weighed apart."""
        scheme = scheme_for(targets[0])
        releases = ("", release, f"{release}/pro")
        by_record: dict[str, list[Statement]] = {}
        relayed: dict[tuple[str, str], str] = {}
        parsed: dict[tuple[Origin, bytes], list[Statement]] = {}
        for record, feed, target, year, value in self.db.execute(
            f"""SELECT heads.key, feed, node.key, CAST(published AS INTEGER), value FROM node
                CROSS JOIN claim ON tail = node.id AND relation = 'affects' AND claim.retired IS NULL
                JOIN node AS heads ON heads.id = head JOIN record ON record.id = claim.record
                WHERE node.key IN {EACH} AND feed != 'csaf' ORDER BY heads.key, modified DESC, feed, node.key""",
            [listed(targets)],
        ).fetchall():
            origin = Origin("" if record.startswith("CVE-") else record, feed, target, year)
            if (statements := parsed.get((origin, value))) is None:
                scopes = (scope for scope in decode_scopes(value or b"[]") if scope.release in releases)
                statements = parsed[origin, value] = [
                    s for scope in scopes for s in statements_of(origin, scope, scheme)
                ]
            for statement in statements:
                # NVD and the CVE list both pass on what the CNA says, and the newer copy comes first.
                if not (by := statement.scope.by) or relayed.setdefault((record, by), feed) == feed:
                    by_record.setdefault(record, []).append(statement)

        by_flaw: dict[str, list[Statement]] = {}
        shared = []
        for record, statements in by_record.items():
            flaws = self.flaws_of(record) if statements[0].origin.advisory else (record,)
            if len(flaws) > 1:
                shared.append(record)
            else:
                by_flaw.setdefault(flaws[0], []).extend(statements)
        # An advisory about one flaw is more exact than one about several, which then speaks for the others.
        dedicated = {flaw for flaw, statements in by_flaw.items() if any(not s.scope.by for s in statements)}
        for record in shared:
            rest = [flaw for flaw in self.flaws_of(record) if flaw not in dedicated]
            for flaw in rest or (() if release else self.flaws_of(record)):
                by_flaw.setdefault(flaw, []).extend(by_record[record])
        if release:  # paid support matters only where the release itself has no statement
            by_flaw = {flaw: [s for s in each if "/" not in s.scope.release] or each for flaw, each in by_flaw.items()}
        return Dossier(by_flaw)
