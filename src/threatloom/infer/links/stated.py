"""Reading nodes and stated edges from the store, with merges applied and withdrawn nodes left out."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from threatloom.graph.flaws import standing_status
from threatloom.graph.merges import merges_of, usual_ids
from threatloom.graph.sql import EACH, listed
from threatloom.infer.links.graph import Node, Triple
from threatloom.ontology.ids import kind_of

MAX_TEXT = 2000
"""Long enough for the lists of models that hardware vendors put in a description."""

_NODES = f"""
    SELECT key, kind, status, published, name, aliases, substr(summary, 1, {MAX_TEXT})
    FROM node LEFT JOIN record ON record.node = node.id AND retired IS NULL AND feed != 'reports'
    WHERE live AND kind NOT IN ('report', 'indicator') {{}}
    ORDER BY node.id, feed != 'nvd', feed != 'cve', feed, part"""
# A claim without a record follows from an id, as a product's vendor does, so it is never missing.
_EDGES = """
    SELECT heads.key, relation, tails.key FROM claim {}
    CROSS JOIN node AS heads ON heads.id = head CROSS JOIN node AS tails ON tails.id = tail
    WHERE claim.retired IS NULL AND tail IS NOT NULL AND basis = 'stated' AND claim.record IS NOT NULL {}"""


def read_graph(db: sqlite3.Connection, as_of: str | None = None) -> tuple[dict[str, Node], set[Triple]]:
    """With `as_of`, an undated claim is as old as its record, and an undated record, such as a CWE, always stood."""
    usual = dict(db.execute("SELECT node, target FROM same_as"))
    nodes = {key: node for key, node in _nodes(db, db.execute(_NODES.format("")), as_of).items() if key not in usual}
    if as_of:
        dated = "AND substr(coalesce(public, published), 1, 10) <= ?"
        rows = db.execute(_EDGES.format("CROSS JOIN record ON record.id = claim.record", dated), [as_of])
    else:
        rows = db.execute(_EDGES.format("", ""))
    triples = {each for each in _merged(rows, usual) if each[0] in nodes and each[2] in nodes}
    linked = {end for head, _, tail in triples for end in (head, tail)}
    # A node that is only an id has no date, and only an edge shows that it was known.
    kept = {key: node for key, node in nodes.items() if key in linked or node != bare_node(key, node.kind)}
    return kept, triples


def read_nodes(db: sqlite3.Connection, ids: Collection[str]) -> dict[str, Node]:
    return _nodes(db, db.execute(_NODES.format(f"AND key IN {EACH}"), [listed(ids)]), None)


def read_links(db: sqlite3.Connection, node_id: str) -> set[Triple]:
    """The stated edges at a usual id, or at any id that is merged into it."""
    own = listed([node_id, *(merge.node for merge in merges_of(db, node_id))])
    rows = [
        triple
        for end in ("head", "tail")
        for triple in db.execute(_EDGES.format("", f"AND {end} IN (SELECT id FROM node WHERE key IN {EACH})"), [own])
    ]
    usual = usual_ids(db, {end for head, _, tail in rows for end in (head, tail)})
    return set(_merged(rows, usual))


def bare_node(node_id: str, kind: str | None = None) -> Node:
    """What an id says by itself."""
    kind = kind or kind_of(node_id)
    if kind not in ("product", "package"):
        return Node(kind, "", "")
    spelt = node_id.removeprefix("pkg:").replace("_", " ")
    return Node(kind, spelt.partition(":" if kind == "product" else "/")[2], spelt)


def _merged(rows: Iterable[Triple], usual: dict[str, str]) -> Iterator[Triple]:
    """Between usual ids. An edge between two ids of one thing goes."""
    triples = ((usual.get(head, head), relation, usual.get(tail, tail)) for head, relation, tail in rows)
    return (each for each in triples if each[0] != each[2])


def _nodes(db: sqlite3.Connection, rows: sqlite3.Cursor, as_of: str | None) -> dict[str, Node]:
    nodes = {}
    for (key, kind), group in groupby(rows, itemgetter(0, 1)):
        records = [each[2:] for each in group if each[2] is not None]
        if any(status for status, *_ in records) and standing_status(db, key):
            continue
        if as_of:
            if min((day[:10] for _, day, *_ in records if day), default="") > as_of:
                continue
            records = [each for each in records if each[1][:10] <= as_of]
        name, aliases, summary = (next((each[field] for each in records if each[field]), "") for field in (2, 3, 4))
        if kind in ("product", "package"):
            nodes[key] = bare_node(key, kind)
        elif kind == "vulnerability":
            # Its title comes from KEV or a CNA, and is not a name that others call it by.
            nodes[key] = Node(kind, "", summary or name)
        else:
            nodes[key] = Node(kind, name, "\n".join(filter(None, (name, aliases, summary))))
    return nodes
