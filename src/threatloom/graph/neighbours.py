"""A page of a node's links, with those that merging makes one put together."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from threatloom.graph.edges import Link
from threatloom.graph.flaws import EXPLOITED_NODES
from threatloom.graph.merges import usual_ids
from threatloom.graph.sql import EACH, listed
from threatloom.ontology.names import words
from threatloom.ontology.records import REPORTS
from threatloom.ontology.schema import EXTRACTED_RELATIONS, RELATIONS

_OWN = "(SELECT value FROM json_each(:own))"
# CVEs, which most hubs' links come from, are never merged into anything, so they are not looked up.
_USUAL = """iif(kind = 'vulnerability', key, coalesce((SELECT target FROM same_as WHERE same_as.node = key), key))"""


class Group(NamedTuple):
    relation: str
    incoming: bool
    total: int
    links: list[list[Link]]
    basis: str


def page_of_links(
    db: sqlite3.Connection, same: list[int], mentioned: set[str], only: str | None, skipped: int, limit: int
) -> list[Group]:
    """`same` are the keys of one thing's nodes, and `mentioned` the words of its description."""
    outgoing = _outgoing(db, same, mentioned)
    query = f"SELECT DISTINCT relation FROM claim WHERE tail IN {EACH} AND retired IS NULL"
    incoming = {relation for (relation,) in db.execute(query, [listed(same)])}
    read = db.execute("SELECT 1 FROM feed WHERE name = ?", [REPORTS]).fetchone()
    groups: list[Group] = []
    for relation in [only] if only else RELATIONS:
        found = _incoming(db, same, relation) if relation in incoming else []
        if read and relation in EXTRACTED_RELATIONS:
            groups += _by_basis(db, relation, False, outgoing.get(relation, []), skipped, limit)
            groups += _by_basis(db, relation, True, _links_from(found, relation, same), skipped, limit)
        else:
            own, page = outgoing.get(relation, []), slice(skipped, skipped + limit)
            groups.append(Group(relation, False, len(own), own[page], "stated"))
            groups.append(Group(relation, True, len(found), _links_from(found[page], relation, same), "stated"))
    return [group for group in groups if group.total]


def _by_basis(
    db: sqlite3.Connection, relation: str, incoming: bool, edges: list[list[Link]], skipped: int, limit: int
) -> Iterator[Group]:
    """What only reports say is a group of its own, or a hundred stated edges would bury it."""
    stated = set(
        db.execute(
            """SELECT head, relation, tail FROM json_each(?) AS link CROSS JOIN claim
               ON head = json_extract(link.value, '$[0]') AND relation = ? AND tail = json_extract(link.value, '$[2]')
               WHERE retired IS NULL AND basis = 'stated'""",
            [listed(link for same in edges for link in same), relation],
        )
    )
    for basis in ("stated", "extracted"):
        own = [same for same in edges if stated.isdisjoint(same) == (basis == "extracted")]
        yield Group(relation, incoming, len(own), own[skipped : skipped + limit], basis)


def _outgoing(db: sqlite3.Connection, same: list[int], mentioned: set[str]) -> dict[str, list[list[Link]]]:
    """A flaw's edges include what its advisories say it affects. What its own description names comes first."""
    rows = db.execute(
        f"""SELECT head, relation, tail, tails.key, total(instr(value, '"before"')) > 0,
                iif(head IN {_OWN}, '', heads.key)
            FROM claim JOIN node AS tails ON tails.id = tail JOIN node AS heads ON heads.id = head
            WHERE tail NOT IN {_OWN} AND claim.id IN (
                SELECT id FROM claim WHERE head IN {_OWN} AND retired IS NULL
                UNION ALL
                SELECT id FROM claim WHERE relation = 'affects' AND retired IS NULL AND head IN (
                    SELECT head FROM claim WHERE tail IN {_OWN} AND relation = 'describes' AND retired IS NULL))
            GROUP BY head, relation, tail""",
        {"own": listed(same)},
    ).fetchall()
    usual = usual_ids(db, {row[3] for row in rows})
    joined: dict[tuple[str, str, str], list[Any]] = defaultdict(list)
    for row in rows:
        joined[row[1], usual.get(row[3], row[3]), row[5]].append(row)

    def relevance(link: tuple[str, str, str]) -> tuple[Any, ...]:
        relation, tail, head = link
        if relation != "affects":
            return 0, 0, len(tail), tail, head  # the length puts CWE-79 before CWE-400
        named = words(tail.partition(":")[2].rpartition("/")[2])
        return not mentioned.issuperset(named), not any(row[4] for row in joined[link]), len(named), tail, head

    groups: dict[str, list[list[Link]]] = defaultdict(list)
    for link in sorted(joined, key=relevance):
        groups[link[0]].append([row[:3] for row in joined[link]])
    return groups


def _incoming(db: sqlite3.Connection, same: list[int], relation: str) -> list[list[int]]:
    """The keys of each thing at the far end: exploited flaws first, then the newest; a vendor's products by flaws."""
    if relation == "made_by":
        order = "(SELECT count(*) FROM claim WHERE tail = node.id AND retired IS NULL) DESC, key"
    else:
        order = f"""id IN {EXPLOITED_NODES} DESC, kind = 'vulnerability' DESC, kind,
            iif(kind = 'vulnerability', -substr(key, 5, 4) * 1e9 - substr(key, 10), 0),
            iif(kind IN ('weakness', 'attack_pattern'), length(key), 0), key"""
    heads: dict[str, list[int]] = defaultdict(list)
    for usual, key in db.execute(
        f"""SELECT {_USUAL}, id FROM node WHERE id NOT IN {_OWN} AND id IN (
                SELECT head FROM claim WHERE tail IN {_OWN} AND relation = :relation AND retired IS NULL)
            ORDER BY {order}""",
        {"own": listed(same), "relation": relation},
    ):
        heads[usual].append(key)
    return list(heads.values())


def _links_from(things: list[list[int]], relation: str, same: list[int]) -> list[list[Link]]:
    return [[(head, relation, tail) for head in heads for tail in same] for heads in things]
