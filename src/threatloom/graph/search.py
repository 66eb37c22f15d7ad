"""Full-text search, with filters."""

import re
import sqlite3
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from threatloom.errors import InputError
from threatloom.graph.flaws import EXPLOITED_NODES, Flaw, read_flaws
from threatloom.graph.lookup import Node, by_id, by_name, degree, resolve
from threatloom.graph.sql import EACH, listed
from threatloom.ontology.schema import KINDS
from threatloom.ontology.times import utc

MAX_TERMS = 64
_BATCH = 200
_EXPLOITED_BOOST = 1.5
_NAMED_AHEAD = 3


class Filters(Struct):
    kind: str | None = None
    since: str | None = None
    until: str | None = None
    min_score: float | None = None
    exploited: bool = False
    linked_to: str | None = None
    retired: bool = False


class Hit(Struct):
    id: str
    kind: str
    title: str
    status: str
    published: str | None
    cvss: float | None
    epss: float | None
    exploited: bool


def search(db: sqlite3.Connection, text: str, filters: Filters, page: int, limit: int) -> list[Hit]:
    if filters.kind and filters.kind not in KINDS:
        raise InputError(f"there is no kind {filters.kind!r}; there are {', '.join(KINDS)}")
    filters.since, filters.until = _day(filters.since), _day(filters.until)
    query = _match_query(text)
    if not query and filters == Filters(retired=filters.retired):
        raise InputError("give some words to search for, or a filter")
    return list(islice(_hits(db, text, query, filters), (page - 1) * limit, page * limit))


def _hits(db: sqlite3.Connection, text: str, query: str, filters: Filters) -> Iterator[Hit]:
    linked = _linked(db, filters.linked_to) if filters.linked_to else None
    exact = by_id(db, text) if query else None
    named = sorted(by_name(db, text), key=lambda node: -degree(db, node.key)) if query else []
    named = [node for node in ([exact] if exact else []) + named if linked is None or node.key in linked]

    def batches() -> Iterator[list[tuple[Node, float]]]:
        yield [(node, 0) for node in named[:_NAMED_AHEAD]]
        rows = _described(db, query, filters, linked)
        while batch := rows.fetchmany(_BATCH):
            yield [(Node(*row[:3]), row[3]) for row in batch]
        yield [(node, 0) for node in named[_NAMED_AHEAD:]]
        if filters.kind in (None, "product", "package", "vendor"):
            yield [(node, 0) for node in _spelt_with(db, text) if linked is None or node.key in linked]

    seen: set[str] = set()
    for batch in batches():
        flaws = read_flaws(db, {node.id for node, _ in batch})
        batch.sort(key=lambda found: found[1] * (_EXPLOITED_BOOST if flaws[found[0].id].exploited else 1))
        for node, _ in batch:
            flaw = flaws[node.id]
            if (
                node.id not in seen
                and _passes(node, flaw, filters)
                and (filters.retired or node == exact or not flaw.status)
            ):
                seen.add(node.id)
                status = flaw.status or "active"
                yield Hit(
                    node.id,
                    node.kind,
                    flaw.title,
                    status,
                    flaw.published or None,
                    flaw.score,
                    flaw.likelihood,
                    bool(flaw.exploited),
                )


def _passes(node: Node, flaw: Flaw, filters: Filters) -> bool:
    return (
        filters.kind in (None, node.kind)
        and (not filters.since or flaw.published >= filters.since)
        and (not filters.until or "" < flaw.published <= filters.until)
        and (filters.min_score is None or (flaw.cvss is not None and flaw.cvss.score >= filters.min_score))
        and (not filters.exploited or flaw.exploited is not None)
    )


def _described(db: sqlite3.Connection, query: str, filters: Filters, linked: set[int] | None) -> sqlite3.Cursor:
    """Nodes whose records match, best first; without words, newest first. It narrows, and `_passes` decides."""
    among = [f"node IN {EXPLOITED_NODES}"] * filters.exploited + [f"node IN {EACH}"] * (linked is not None)
    members = [] if linked is None else [listed(linked)]
    chosen = " AND ".join(["retired IS NULL", *among])
    if query:
        narrowed = f"AND +rowid IN (SELECT id FROM record WHERE {chosen})" if among else ""
        found = f"SELECT rowid AS id, rank FROM record_text WHERE record_text MATCH ? {narrowed} ORDER BY rank"
    else:
        found = f"SELECT id, 0 AS rank FROM record WHERE {chosen} ORDER BY published DESC"
    return db.execute(
        f"""SELECT node.id, key, kind, rank FROM ({found} LIMIT -1) AS found
            CROSS JOIN record ON record.id = found.id CROSS JOIN node ON node.id = record.node
            WHERE kind = coalesce(?, kind) AND (published = '' OR published BETWEEN ? AND ?)""",
        [*([query] if query else []), *members, filters.kind, filters.since or "", filters.until or "9"],
    )


def _linked(db: sqlite3.Connection, name: str) -> set[int]:
    """A node's neighbours; for a vendor, its products' too; for a package, the flaws that its advisories describe."""
    rows = db.execute(
        """WITH near (id, relation) AS (
               SELECT head, relation FROM claim WHERE tail = ?1 AND retired IS NULL AND relation != 'does_not_affect'
               UNION SELECT tail, '' FROM claim WHERE head = ?1 AND retired IS NULL AND tail IS NOT NULL)
           SELECT id FROM near
           UNION SELECT head FROM near CROSS JOIN claim ON tail = near.id
               WHERE near.relation = 'made_by' AND claim.relation = 'affects' AND retired IS NULL
           UNION SELECT tail FROM near CROSS JOIN claim ON head = near.id
               WHERE near.relation = 'affects' AND claim.relation = 'describes' AND retired IS NULL""",
        [resolve(db, name).node.key],
    )
    return {key for (key,) in rows}


def _spelt_with(db: sqlite3.Connection, text: str) -> list[Node]:
    """Products, packages and vendors have no text but their ids."""
    terms = re.findall(r"[^\W_]+", text.lower())[:MAX_TERMS]
    rows = db.execute(
        f"""SELECT id, key, kind FROM node WHERE (key < 'A' OR key >= 'a') AND live
            {" AND instr(key, ?)" * len(terms)} ORDER BY length(key), key LIMIT 5000""",
        terms,
    )
    return [Node(*row) for row in rows]


def _match_query(text: str) -> str:
    """Every word or "quoted phrase" must occur, and word* is a prefix. Nothing else is query syntax."""
    terms = [phrase or word for phrase, word in re.findall(r'"([^"]*)"|([^\s"]+)', text.replace("\0", " "))]
    terms = [term for term in terms if re.search(r"[^\W_]", term)]
    if len(terms) > MAX_TERMS:
        raise InputError(f"a search takes at most {MAX_TERMS} words")
    return " ".join(f'"{term}"{"*" * term.endswith("*")}' for term in terms)


def _day(text: str | None) -> str | None:
    try:
        return text and utc(text)[:10]
    except ValueError as error:
        raise InputError(f"{text!r} is not a date; write it as 2024-03-31") from error
