"""One node and all that touches it."""

import sqlite3
from typing import Any

from msgspec import Struct

from threatloom.errors import InputError
from threatloom.graph.edges import Edge, Link, read_edges
from threatloom.graph.flaws import EXPLOITED_NODES, Epss, cvss_preference, fact_value, read_flaws, standing_status
from threatloom.graph.lookup import DERIVED_KINDS, Node, names_of, other_spellings, resolve
from threatloom.graph.sql import EACH, listed
from threatloom.ontology.cvss import severity
from threatloom.ontology.facts import Cvss, Exploitation, Rating, Ssvc
from threatloom.ontology.ids import is_cve
from threatloom.ontology.names import vendor_key, words
from threatloom.ontology.schema import RELATIONS
from threatloom.ontology.wording import some


class Score(Struct):
    version: str
    score: float
    severity: str
    vector: str
    scorer: str


class WebLink(Struct):
    url: str
    tags: list[str]


class Source(Struct):
    feed: str
    modified: str | None


class EdgeGroup(Struct):
    relation: str
    incoming: bool
    total: int
    shown: int


class Page(Struct):
    id: str
    kind: str
    name: str = ""
    aliases: list[str] = []
    status: str = "active"
    notes: list[str] = []
    published: str | None = None
    summary: str = ""
    sources: list[Source] = []
    scores: list[Score] = []
    """The one that `assess` uses comes first."""
    ratings: list[Rating] = []
    epss: Epss | None = None
    exploited: Exploitation | None = None
    ssvc: Ssvc | None = None
    remedies: list[str] = []
    details: dict[str, Any] = {}
    references: list[WebLink] = []
    edges: list[Edge] = []
    groups: list[EdgeGroup] = []
    """How `edges` divides, in order. Each group is paged by itself."""
    names: dict[str, str] = {}
    """Of the nodes at the far ends of `edges`."""
    exploited_ends: list[str] = []
    """Those of them that are known to be exploited."""
    page: int = 1
    pages: int = 1


def read_page(db: sqlite3.Connection, name: str, relation: str | None, number: int, limit: int) -> Page:
    if relation and relation not in RELATIONS:
        raise InputError(f"there is no relation {relation!r}; there are {', '.join(RELATIONS)}")
    node, notes = resolve(db, name)
    page = Page(node.id, node.kind, notes=notes, page=number)
    _add_records(db, page, node)
    _add_facts(db, page, node)
    _add_edges(db, page, node, relation, limit)
    _rank_references(page)
    if number > page.pages:
        raise InputError(f"there is no page {number}: {node.id} has {page.pages}")
    return page


def _add_records(db: sqlite3.Connection, page: Page, node: Node) -> None:
    for feed, modified, published, name, aliases, summary in db.execute(
        """SELECT feed, modified, published, name, aliases, summary FROM record
           WHERE node = ? AND retired IS NULL ORDER BY feed = 'kev', modified DESC, feed""",
        [node.key],
    ):
        page.sources.append(Source(feed, modified[:10] or None))
        page.name = name if feed == "kev" and name else page.name or name
        page.summary = page.summary or summary
        page.aliases += [alias for alias in aliases.splitlines() if alias not in (page.name, *page.aliases)]
        page.published = min(filter(None, (page.published, published)), default=None)
    page.status = standing_status(db, node.id) or page.status
    if page.status == "revoked":
        page.notes.append(f"{node.id} was revoked, and no replacement is given.")
    elif page.status != "active":
        page.notes.append(f"{node.id} is {page.status}.")
    elif not page.sources and node.kind not in DERIVED_KINDS:
        page.notes.append(f"No feed that is loaded has a record of {node.id}; others only mention it.")


def _add_facts(db: sqlite3.Connection, page: Page, node: Node) -> None:
    scores: dict[tuple[str, bool], Cvss] = {}
    links: dict[str, set[str]] = {}
    for name, value in db.execute(
        """SELECT relation, value FROM claim JOIN record ON record.id = claim.record
           WHERE head = ? AND tail IS NULL AND claim.retired IS NULL ORDER BY modified, feed, value""",
        [node.key],
    ):
        fact = fact_value(name, value)
        if name == "cvss":  # two feeds pass on the same CNA's score under different names for it
            same = (fact.vector, fact.scorer == "NVD")
            scores[same] = max(scores.get(same, fact), fact, key=cvss_preference)
        elif name == "rating":
            page.ratings.append(fact)
        elif name == "remedy":
            page.remedies.append(fact)
        elif name == "details":
            page.details |= fact
        elif name == "references":
            for reference in fact:
                links.setdefault(reference.url, set()).update(reference.tags)
    ranked = sorted(scores.values(), key=cvss_preference, reverse=True)
    page.scores = [Score(s.version, s.score, severity(s.score, s.version), s.vector, s.scorer) for s in ranked]
    page.references = [WebLink(url, sorted(tags)) for url, tags in links.items()]
    if node.kind == "vulnerability":
        flaw = read_flaws(db, [node.id])[node.id]
        page.epss, page.exploited, page.ssvc = flaw.epss, flaw.exploited, flaw.ssvc


def _rank_references(page: Page) -> None:
    """Advice on fixing comes first, and that of the main product's maker before that of others who ship it."""
    main = next((e.tail for e in page.edges if e.relation == "affects" and not e.tail.startswith("pkg:")), "")
    maker = vendor_key(main.partition(":")[0])

    def worth(link: WebLink) -> tuple[bool, bool, int]:
        advice = sum(tag in link.tags for tag in ("Vendor Advisory", "Patch", "Mitigation"))
        return advice > 0, maker in words(link.url.partition("//")[2].partition("/")[0]), advice

    page.references.sort(key=worth, reverse=True)


def _add_edges(db: sqlite3.Connection, page: Page, node: Node, only: str | None, limit: int) -> None:
    skipped = (page.page - 1) * limit
    outgoing = _outgoing(db, node, set(words(f"{page.name} {page.summary}")))
    spellings = other_spellings(db, node)
    if spellings:
        page.notes.append(f"Includes what feeds list under {some((other.id for other in spellings), 5)}.")
    tails = [each.key for each in (node, *spellings)]
    incoming = dict(
        db.execute(
            f"SELECT relation, count(DISTINCT head) FROM claim WHERE tail IN {EACH} AND retired IS NULL GROUP BY 1",
            [listed(tails)],
        )
    )
    links: list[Link] = []
    for relation in [only] if only else RELATIONS:
        if relation in outgoing:
            shown = outgoing[relation][skipped : skipped + limit]
            page.groups.append(EdgeGroup(relation, False, len(outgoing[relation]), len(shown)))
            links += shown
        if relation in incoming:
            shown = _incoming(db, tails, relation, skipped, limit)
            page.groups.append(EdgeGroup(relation, True, incoming[relation], len(shown)))
            links += shown
    page.pages = max((-(-group.total // limit) for group in page.groups), default=1)
    page.edges = read_edges(db, links)
    ends = sorted({end for edge in page.edges for end in (edge.head, edge.tail)} - {node.id})
    page.names = names_of(db, ends)
    page.exploited_ends = [flaw.id for flaw in read_flaws(db, list(filter(is_cve, ends))).values() if flaw.exploited]


def _outgoing(db: sqlite3.Connection, node: Node, mentioned: set[str]) -> dict[str, list[Link]]:
    """A flaw's edges include what its advisories say it affects. What its own description names comes first."""
    rows = db.execute(
        """SELECT head, relation, tail, tails.key, total(instr(value, '"before"')) > 0, heads.key
           FROM claim JOIN node AS tails ON tails.id = tail JOIN node AS heads ON heads.id = head
           WHERE claim.id IN (
               SELECT id FROM claim WHERE head = ?1 AND retired IS NULL
               UNION ALL
               SELECT id FROM claim WHERE relation = 'affects' AND retired IS NULL AND head IN (
                   SELECT head FROM claim WHERE tail = ?1 AND relation = 'describes' AND retired IS NULL))
           GROUP BY head, relation, tail""",
        [node.key],
    ).fetchall()

    def relevance(row: tuple[Any, ...]) -> tuple[Any, ...]:
        _, relation, _, tail, has_fix, head = row
        if relation != "affects":
            return 0, 0, len(tail), tail, head  # the length puts CWE-79 before CWE-400
        named = words(tail.partition(":")[2].rpartition("/")[2])
        return not mentioned.issuperset(named), not has_fix, len(named), tail, head

    groups: dict[str, list[Link]] = {}
    for row in sorted(rows, key=relevance):
        groups.setdefault(row[1], []).append(row[:3])
    return groups


def _incoming(db: sqlite3.Connection, tails: list[int], relation: str, skipped: int, limit: int) -> list[Link]:
    """Exploited flaws first, then the newest; a vendor's products by their flaws. Of `tails`, the first that fits."""
    if relation == "made_by":
        order = "(SELECT count(*) FROM claim WHERE tail = node.id AND retired IS NULL) DESC, key"
    else:
        order = f"""id IN {EXPLOITED_NODES} DESC, kind = 'vulnerability' DESC, kind,
            iif(kind = 'vulnerability', -substr(key, 5, 4) * 1e9 - substr(key, 10), 0),
            iif(kind IN ('weakness', 'attack_pattern'), length(key), 0), key"""
    rows = db.execute(
        f"""SELECT id, (SELECT tails.value FROM json_each(?1) AS tails CROSS JOIN claim ON tail = tails.value
                       WHERE head = shown.id AND relation = ?2 AND retired IS NULL)
            FROM (SELECT id FROM node WHERE id IN (
                      SELECT head FROM claim
                      WHERE tail IN (SELECT value FROM json_each(?1)) AND relation = ?2 AND retired IS NULL)
                  ORDER BY {order} LIMIT ?3 OFFSET ?4) AS shown""",
        [listed(tails), relation, limit, skipped],
    )
    return [(head, relation, tail) for head, tail in rows]
