"""What the graph states about products and packages, read once per assessment and parsed for matching."""

import sqlite3
from collections.abc import Collection
from functools import cache, cached_property

from msgspec import Struct

from threatloom.graph.edges import decode_scopes
from threatloom.graph.flaws import Flaw, read_flaws
from threatloom.graph.lookup import by_name_keys, degree, near_names
from threatloom.graph.sql import EACH, listed
from threatloom.graph.status import read_feeds
from threatloom.ontology.facts import Scope, Span
from threatloom.ontology.ids import is_cve
from threatloom.ontology.names import key_of_product
from threatloom.ontology.ranges import Ranges
from threatloom.ontology.versions import Scheme, Version, scheme_for


class Statement(Struct, gc=False):
    """One scope, narrowed to one variant of its product."""

    record: str
    """The CVE or advisory that makes it."""
    feed: str
    target: str
    scope: Scope
    variant: dict[str, str] | None
    ranges: Ranges

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.feed, self.scope.by) if self.scope.by else (self.feed,)

    @property
    def speaker(self) -> str:
        return {"cna": "the CNA", "cisa": "CISA"}.get(self.scope.by) or ("NVD" if self.feed == "nvd" else self.record)


class Dossier:
    """All the statements about one thing, by flaw."""

    def __init__(self, statements: dict[str, list[Statement]]) -> None:
        self.statements = statements

    @cached_property
    def releases(self) -> list[Version]:
        """Versions known to exist, because they fix something."""
        own = (s for statements in self.statements.values() for s in statements if not s.scope.by)
        return sorted({fix.text: fix for s in own for fix in s.ranges.fixes()}.values(), key=lambda fix: fix.key)

    @cached_property
    def platforms(self) -> frozenset[str]:
        """The keys of the products that any condition names."""
        conditions = (c for statements in self.statements.values() for s in statements for c in s.scope.requires)
        return frozenset(map(key_of_product, {platform.product for choices in conditions for platform in choices}))


class Knowledge:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._flaws: dict[str, Flaw] = {}
        self.feeds = read_feeds(db)
        self.covered = {part.name: part for feed in self.feeds if feed.name == "osv" for part in feed.parts}
        self.has_products = any(feed.state != "missing" for feed in self.feeds if feed.name in ("nvd", "cve"))
        self.products = cache(self._products)
        self.dossier = cache(self._dossier)
        self.flaws_of = cache(self._flaws_of)

    def flaws(self, ids: Collection[str]) -> dict[str, Flaw]:
        """A mapping that holds at least these."""
        if unread := {flaw for flaw in ids if flaw not in self._flaws}:
            self._flaws |= read_flaws(self._db, unread)
        return self._flaws

    def near_products(self, name: str) -> list[str]:
        return near_names(self._db, name, ("product",))

    def assigned_by(self, flaws: Collection[str], assigner: str) -> set[str]:
        rows = self._db.execute(
            f"""SELECT key FROM node JOIN claim ON head = node.id WHERE key IN {EACH} AND relation = 'details'
                AND retired IS NULL AND instr(lower(json_extract(CAST(value AS TEXT), '$.assigner')), ?)""",
            [listed(flaws), assigner],
        )
        return {flaw for (flaw,) in rows}

    def _products(self, key: str) -> tuple[str, ...]:
        """The products that a name key finds, best-known first."""
        nodes = [node for node in by_name_keys(self._db, [key]) if node.kind == "product"]
        if len(nodes) > 1:
            nodes.sort(key=lambda node: -degree(self._db, node.key))
        return tuple(node.id for node in nodes)

    def weight(self, product: str) -> int:
        return degree(self._db, self._db.execute("SELECT id FROM node WHERE key = ?", [product]).fetchone()[0])

    def _flaws_of(self, record: str) -> tuple[str, ...]:
        """The CVEs that an advisory is about; without any, the one id that stands for it and its aliases."""
        if is_cve(record):
            return (record,)
        aliases = self._described(record)
        if cves := tuple(filter(is_cve, aliases)):
            return cves
        # An alias's CVE is this flaw's only if there is just one: chains of aliases join different flaws.
        further = {flaw for alias in aliases for flaw in self._described(alias) if is_cve(flaw)}
        if len(further) == 1:
            return tuple(further)
        github = [alias for alias in aliases if alias.startswith("GHSA-")]
        if len(github) == 1 and not record.startswith("GHSA-") and not self.flaws(github)[github[0]].status:
            return tuple(github)
        return (record,)

    def _described(self, record: str) -> list[str]:
        rows = self._db.execute(
            """SELECT DISTINCT tails.key FROM node JOIN claim ON head = node.id JOIN node AS tails ON tails.id = tail
               WHERE node.key = ? AND relation = 'describes' AND retired IS NULL ORDER BY 1""",
            [record],
        )
        return [flaw for (flaw,) in rows]

    def _dossier(self, targets: tuple[str, ...], release: str) -> Dossier:
        scheme = scheme_for(targets[0])
        by_record: dict[str, list[tuple[str, str, Scope]]] = {}
        relayed: dict[tuple[str, str], str] = {}
        for record, feed, target, value in self._db.execute(
            f"""SELECT heads.key, feed, node.key, value FROM node
                CROSS JOIN claim ON tail = node.id AND relation = 'affects' AND claim.retired IS NULL
                JOIN node AS heads ON heads.id = head JOIN record ON record.id = claim.record
                WHERE node.key IN {EACH} ORDER BY heads.key, modified DESC, feed, node.key""",
            [listed(targets)],
        ):
            for scope in decode_scopes(value) if value else ():
                if scope.by and relayed.setdefault((record, scope.by), feed) != feed:
                    continue  # NVD and the CVE list both pass on what the CNA says; the newer copy came first
                if scope.affected and scope.release in ("", release, f"{release}/pro"):
                    by_record.setdefault(record, []).append((feed, target, scope))

        by_flaw: dict[str, list[Statement]] = {}
        shared: list[str] = []
        for record, stated in by_record.items():
            flaws = self.flaws_of(record)
            if len(flaws) > 1:
                shared.append(record)
            else:
                by_flaw.setdefault(flaws[0], []).extend(_statements(record, stated, scheme))
        # An advisory about one flaw is more exact than one about several, which then speaks for the others.
        dedicated = set(by_flaw)
        for record in shared:
            rest = [flaw for flaw in self.flaws_of(record) if flaw not in dedicated]
            statements = _statements(record, by_record[record], scheme)
            for flaw in rest or (() if release else self.flaws_of(record)):
                by_flaw.setdefault(flaw, []).extend(statements)
        return Dossier(by_flaw)


def _statements(record: str, stated: list[tuple[str, str, Scope]], scheme: Scheme) -> list[Statement]:
    if any(scope.release and "/" not in scope.release for _, _, scope in stated):
        stated = [
            entry for entry in stated if "/" not in entry[2].release
        ]  # paid support matters only without a free fix
    statements = []
    for feed, target, scope in stated:
        variants: dict[tuple[tuple[str, str], ...], list[Span]] = {}
        for span in scope.affected:
            variants.setdefault(tuple(span.variant.items()) if span.variant else (), []).append(span)
        for spans in variants.values():
            ranges = Ranges(scheme, spans, scope.unaffected)
            statements.append(Statement(record, feed, target, scope, spans[0].variant, ranges))
    return statements
