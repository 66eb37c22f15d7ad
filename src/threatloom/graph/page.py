"""One node and all that touches it."""

import sqlite3
from typing import Any

from msgspec import Struct

from threatloom.errors import InputError
from threatloom.graph.edges import Edge, read_edges
from threatloom.graph.flaws import Epss, fact_value, read_flaws, standing_status
from threatloom.graph.lookup import DERIVED_KINDS, names_of, resolve, same_nodes
from threatloom.graph.merges import Merge, merges_of
from threatloom.graph.neighbours import page_of_links
from threatloom.graph.sql import EACH, listed
from threatloom.graph.trust import Rival, rank_scores, trust_of
from threatloom.ontology.cvss import severity
from threatloom.ontology.facts import Cvss, Exploitation, Rating, Sighting, Ssvc
from threatloom.ontology.ids import is_cve
from threatloom.ontology.indicators import unlinked
from threatloom.ontology.names import spaced, vendor_key, words
from threatloom.ontology.schema import RELATIONS

_LISTED = {"rating": "ratings", "remedy": "remedies", "sighting": "sightings"}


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
    basis: str = "stated"
    """Extracted and inferred edges are groups of their own."""


class Page(Struct):
    id: str
    kind: str
    name: str = ""
    aliases: list[str] = []
    merged: list[Merge] = []
    """The node's other ids, each with the evidence that it is the same thing."""
    status: str = "active"
    notes: list[str] = []
    published: str | None = None
    summary: str = ""
    sources: list[Source] = []
    scores: list[Score] = []
    """The one that stands comes first, and then those that it stands over."""
    estimate: Any = None
    """An inferred score, where there is no stated one."""
    ratings: list[Rating] = []
    epss: Epss | None = None
    exploited: Exploitation | None = None
    listings: list[Exploitation] = []
    """Each catalogue's entry."""
    sightings: list[Sighting] = []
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
    page = Page(node.id, node.kind, notes=notes, page=number, merged=merges_of(db, node.id))
    same = [each.key for each in same_nodes(db, node)]
    _add_records(db, page, same)
    _add_facts(db, page, same)
    _add_edges(db, page, same, relation, limit)
    _rank_references(page)
    return page


def _add_records(db: sqlite3.Connection, page: Page, same: list[int]) -> None:
    """The node's own records speak, newest first. Those merged into it fill the gaps, most trusted first."""
    rows = db.execute(
        f"""SELECT node, feed, modified, published, name, aliases, summary FROM record
            WHERE node IN {EACH} AND retired IS NULL ORDER BY feed = 'kev', modified DESC, feed, part, name, summary""",
        [listed(same)],
    ).fetchall()
    for node, feed, modified, published, name, aliases, summary in sorted(
        rows, key=lambda row: row[0] != same[0] and 2 - trust_of(row[1])
    ):
        if feed not in (source.feed for source in page.sources):
            page.sources.append(Source(feed, modified[:10] or None))
        if node == same[0] or not page.summary:
            page.name = name if feed == "kev" and name else page.name or name
            page.published = min(filter(None, (page.published, published)), default=None)
        page.summary = page.summary or summary
        others = aliases.splitlines() + [name] * (page.kind not in ("vulnerability", "advisory"))
        page.aliases += [alias for alias in dict.fromkeys(others) if alias not in ("", page.name, *page.aliases)]
    page.status = standing_status(db, page.id) or page.status
    if page.status == "revoked":
        page.notes.append(f"{page.id} was revoked, and no replacement is given.")
    elif page.status != "active":
        page.notes.append(f"{page.id} is {page.status}.")
    elif not (page.name or page.summary or page.published) and page.kind not in (*DERIVED_KINDS, "indicator"):
        page.notes.append(f"No feed that is loaded has a record of {page.id}; others only mention it.")


def _add_facts(db: sqlite3.Connection, page: Page, same: list[int]) -> None:
    rivals: dict[bool, list[Rival]] = {True: [], False: []}
    links: dict[str, set[str]] = {}
    for head, name, value, feed, modified in db.execute(
        f"""SELECT head, relation, value, feed, modified FROM claim JOIN record ON record.id = claim.record
            WHERE head IN {EACH} AND tail IS NULL AND claim.retired IS NULL ORDER BY head = ?, modified, feed, value""",
        [listed(same), same[0]],
    ):
        fact = fact_value(name, value)
        if name == "cvss":
            rivals[head == same[0]].append(Rival(fact, feed, modified))
        elif name == "details":
            page.details |= fact
        elif name == "references":
            for reference in fact:
                links.setdefault(reference.url, set()).update(reference.tags)
        elif name == "exploited" and feed not in ("nvd", "cve"):
            page.listings.append(fact)
        elif name in _LISTED and fact not in (known := getattr(page, _LISTED[name])):
            known.append(fact)
    scores: dict[tuple[object, ...], Cvss] = {}
    for score in (score for own in (True, False) if rivals[own] for score in rank_scores(rivals[own])):
        # Two feeds pass on the same CNA's score under different names for it.
        scores.setdefault((score.vector, score.score, score.scorer == "NVD"), score)
    page.scores = [Score(s.version, s.score, severity(s.score, s.version), s.vector, s.scorer) for s in scores.values()]
    page.references = [WebLink(url, sorted(tags)) for url, tags in links.items()]
    page.remedies.sort(key=lambda remedy: bool(spaced(remedy)))
    page.sightings.sort(key=lambda each: (not each.verified, each.date or "9", each.source, each.url))
    if page.kind == "vulnerability":
        flaw = read_flaws(db, [page.id])[page.id]
        page.epss, page.exploited, page.ssvc = flaw.epss, flaw.exploited, flaw.ssvc
        if (said := flaw.exploited) and said.sentence:
            page.notes.append(f'A TLP:{said.tlp.upper()} report says: "{unlinked(said.sentence)}"')


def _rank_references(page: Page) -> None:
    """Advice on fixing comes first, and that of the main product's maker before that of others who ship it."""
    main = next((e.tail for e in page.edges if e.relation == "affects" and not e.tail.startswith("pkg:")), "")
    maker = vendor_key(main.partition(":")[0])

    def worth(link: WebLink) -> tuple[bool, bool, int]:
        advice = sum(tag in link.tags for tag in ("Vendor Advisory", "Patch", "Mitigation"))
        return advice > 0, maker in words(link.url.partition("//")[2].partition("/")[0]), advice

    page.references.sort(key=worth, reverse=True)


def _add_edges(db: sqlite3.Connection, page: Page, same: list[int], only: str | None, limit: int) -> None:
    groups = page_of_links(db, same, set(words(f"{page.name} {page.summary}")), only, (page.page - 1) * limit, limit)
    page.groups = [EdgeGroup(each.relation, each.incoming, each.total, len(each.links), each.basis) for each in groups]
    page.pages = max((-(-group.total // limit) for group in page.groups), default=1)
    page.edges = read_edges(db, [each for group in groups for each in group.links])
    ends = sorted({end for edge in page.edges for end in (edge.head, edge.tail)} - {page.id})
    page.names = names_of(db, ends)
    page.exploited_ends = [flaw.id for flaw in read_flaws(db, list(filter(is_cve, ends))).values() if flaw.exploited]
