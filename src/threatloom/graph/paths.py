"""How two nodes connect: the shortest paths, those through the fewest hubs first."""

import heapq
import math
import sqlite3
from collections import defaultdict
from functools import cache

from msgspec import Struct

from threatloom.errors import InputError
from threatloom.graph.edges import Edge, Link, read_edges
from threatloom.graph.lookup import degree, names_of, resolve
from threatloom.graph.merges import usual_keys
from threatloom.graph.sql import EACH, listed
from threatloom.ontology.wording import counted

MAX_EDGES = 1_000_000
"""How many one search may follow."""

_Merged = tuple[dict[int, int], dict[int, list[int]]]
"""Each merged node's usual node, and the reverse."""
_Route = tuple[float, tuple[str, ...], tuple[Link, ...]]


class Path(Struct):
    nodes: list[str]
    edges: list[Edge]
    names: dict[str, str]


class Connection(Struct):
    start: str
    end: str
    paths: list[Path]
    cut_short: bool
    """Whether the search stopped at a limit, so that finding no path does not show that there is none."""
    notes: list[str]


class _Side:
    """A breadth-first search from one end."""

    def __init__(self, db: sqlite3.Connection, origin: int, merged: _Merged) -> None:
        self._db = db
        self._usual, self._same = merged
        self.came_by: dict[int, dict[int, Link]] = {origin: {}}
        self.frontier = [origin]
        self.cost = self._cost()

    def advance(self) -> None:
        reached: dict[int, dict[int, Link]] = {}
        for near, far in (("head", "tail"), ("tail", "head")):
            # Two nodes may be linked in several ways. One of them is enough, and always the same one.
            for node, origin, head, relation, tail in self._db.execute(
                f"""SELECT {far}, {near}, head, relation, tail FROM claim
                    WHERE {near} IN {EACH} AND retired IS NULL
                    AND tail IS NOT NULL AND relation != 'does_not_affect'""",
                [self._members()],
            ):
                node, origin = self._usual.get(node, node), self._usual.get(origin, origin)
                if node not in self.came_by:
                    links = reached.setdefault(node, {})
                    if origin not in links or relation < links[origin][1]:
                        links[origin] = (head, relation, tail)
        self.came_by |= reached
        self.frontier = list(reached)
        self.cost = self._cost()

    def _members(self) -> str:
        return listed([*self.frontier, *(member for node in self.frontier for member in self._same.get(node, ()))])

    def _cost(self) -> int:
        """About how many edges the next step would follow."""
        query = f"SELECT count(*) FROM (SELECT 1 FROM claim WHERE tail IN {EACH} AND retired IS NULL LIMIT {MAX_EDGES})"
        return int(self._db.execute(query, [self._members()]).fetchone()[0]) + 4 * len(self.frontier)


def find_paths(db: sqlite3.Connection, start: str, end: str, max_hops: int, limit: int) -> Connection:
    (first, first_notes), (last, last_notes) = resolve(db, start), resolve(db, end)
    if first == last:
        raise InputError(f"both names mean {first.id}")
    connection = Connection(first.id, last.id, [], False, first_notes + last_notes)
    if not first.key or not last.key:
        return connection
    merged = _merged(db)
    sides = _Side(db, first.key, merged), _Side(db, last.key, merged)
    followed = 0
    for _ in range(max_hops):
        side, other = sorted(sides, key=lambda side: side.cost)
        if (followed := followed + side.cost) > MAX_EDGES:
            connection.notes.append(f"The search was cut short at {MAX_EDGES:,} edges; a path may exist.")
            break
        side.advance()
        if not side.frontier:
            return connection
        if meetings := [node for node in side.frontier if node in other.came_by]:
            for _, nodes, links in _best_routes(db, sides, meetings, limit):
                connection.paths.append(
                    Path(list(nodes), read_edges(db, [[link] for link in links]), names_of(db, list(nodes)))
                )
            return connection
    else:
        connection.notes.append(f"The search was cut short at {counted(max_hops, 'hop')}; a longer path may exist.")
    connection.cut_short = True
    return connection


def _merged(db: sqlite3.Connection) -> _Merged:
    usual = usual_keys(db)
    same = defaultdict(list)
    for node, kept in usual.items():
        same[kept].append(node)
    return usual, same


def _best_routes(db: sqlite3.Connection, sides: tuple[_Side, _Side], meetings: list[int], limit: int) -> list[_Route]:
    @cache
    def weight(node: int) -> tuple[float, str]:
        return math.log(degree(db, node) or 1), db.execute("SELECT key FROM node WHERE id = ?", [node]).fetchone()[0]

    @cache
    def routes_to(side: _Side, node: int) -> list[_Route]:
        cost, node_id = weight(node)
        routes = [
            (earlier + cost, (*nodes, node_id), (*links, link))
            for origin, link in side.came_by[node].items()
            for earlier, nodes, links in routes_to(side, origin)
        ]
        return heapq.nsmallest(limit, routes) or [(cost, (node_id,), ())]

    joined = (
        (out[0] + back[0] - weight(node)[0], out[1] + back[1][-2::-1], out[2] + back[2][::-1])
        for node in meetings
        for out in routes_to(sides[0], node)
        for back in routes_to(sides[1], node)
    )
    return heapq.nsmallest(limit, joined)
