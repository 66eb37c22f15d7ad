"""How two nodes connect: the shortest paths and the detours round their hubs, the most relevant first."""

import heapq
import math
import sqlite3
from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec import Struct

from threatloom.errors import InputError
from threatloom.graph.edges import Edge, Link, read_edges
from threatloom.graph.flaws import standing_status
from threatloom.graph.lookup import degree, names_of, resolve
from threatloom.graph.merges import usual_keys
from threatloom.graph.relevance import discount, relevance, rounded
from threatloom.graph.sql import EACH, listed
from threatloom.ontology.wording import counted

MAX_EDGES = 1_000_000
"""How many one search may follow."""
DETOUR_HOPS, DETOUR_EDGES = 2, 20_000
"""How much longer a detour may be, and how many edges are followed to find one."""

_Merged = tuple[dict[int, int], dict[int, list[int]]]
"""Each merged node's usual node, and the reverse."""
_Step = tuple[float, str, Link]
"""Its cost, its relation, and the edge."""


class _Route(NamedTuple):
    cost: float
    """The negative logarithm of its relevance."""
    ids: tuple[str, ...]
    keys: tuple[int, ...]
    links: tuple[Link, ...]


class Path(Struct):
    nodes: list[str]
    edges: list[Edge]
    names: dict[str, str]
    relevance: float


class Connection(Struct):
    start: str
    end: str
    paths: list[Path]
    cut_short: bool
    """Whether the search stopped at a limit, so that finding no path does not show that there is none."""
    notes: list[str]


class _Side:
    """A breadth-first search from one end."""

    def __init__(self, db: sqlite3.Connection, origin: int, merged: _Merged, barred: set[int]) -> None:
        self._db = db
        self._barred = barred
        self._usual, self._same = merged
        self.came_by: dict[int, dict[int, _Step]] = {origin: {}}
        self.frontier = [origin]
        self.cost = self._cost()

    def advance(self) -> None:
        reached: dict[int, dict[int, _Step]] = {}
        for near, far in (("head", "tail"), ("tail", "head")):
            # Two nodes may be linked in several ways. The most relevant is enough, and always the same one.
            for node, origin, head, relation, tail, confidence in self._db.execute(
                f"""SELECT {far}, {near}, head, relation, tail, confidence FROM claim
                    WHERE {near} IN {EACH} AND retired IS NULL
                    AND tail IS NOT NULL AND relation != 'does_not_affect'""",
                [self._members()],
            ):
                node, origin = self._usual.get(node, node), self._usual.get(origin, origin)
                if node not in self.came_by and node not in self._barred:
                    steps = reached.setdefault(node, {})
                    step = _step_cost(relation, confidence), relation, (head, relation, tail)
                    if origin not in steps or step[:2] < steps[origin][:2]:
                        steps[origin] = step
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
    for end_id in (first.id, last.id):
        if status := standing_status(db, end_id):
            connection.notes.append(f"{end_id} was {status}.")
    if not first.key or not last.key:
        return connection
    search = _Search(db, first.key, last.key, limit)
    routes, stopped_at = search.shortest(max_hops, MAX_EDGES, set())
    if stopped_at:
        connection.cut_short = True
        connection.notes.append(f"The search was cut short at {stopped_at} may exist.")
    if routes:
        routes = heapq.nsmallest(limit, routes + search.detours(routes, max_hops))
    for route in routes:
        nodes = list(route.ids)
        edges = read_edges(db, [[link] for link in route.links])
        connection.paths.append(Path(nodes, edges, names_of(db, nodes), rounded(math.exp(-route.cost))))
    return connection


@lru_cache(maxsize=1000)
def _step_cost(relation: str, confidence: float) -> float:
    return -math.log(relevance([(relation, max(confidence, 0.01))], []))


def _merged(db: sqlite3.Connection) -> _Merged:
    usual = usual_keys(db)
    same = defaultdict(list)
    for node, kept in usual.items():
        same[kept].append(node)
    return usual, same


class _Search:
    def __init__(self, db: sqlite3.Connection, first: int, last: int, limit: int) -> None:
        self._db = db
        self._ends = first, last
        self._limit = limit
        self._merged = _merged(db)
        self._facts = cache(self._degree_and_id)

    def shortest(self, max_hops: int, max_edges: int, barred: set[int]) -> tuple[list[_Route], str]:
        """The most relevant of the shortest routes; or none, and any limit that stopped the search."""
        out, back = (_Side(self._db, end, self._merged, barred) for end in self._ends)
        followed = 0
        for _ in range(max_hops):
            side, other = sorted((out, back), key=lambda side: side.cost)
            if (followed := followed + side.cost) > max_edges:
                return [], f"{max_edges:,} edges; a path"
            side.advance()
            if not side.frontier:
                return [], ""
            if meetings := [node for node in side.frontier if node in other.came_by]:
                return self._best(out, back, meetings), ""
        return [], f"{counted(max_hops, 'hop')}; a longer path"

    def detours(self, routes: list[_Route], max_hops: int) -> list[_Route]:
        """Slightly longer routes that say more, because they go round the greatest hub of each of these."""
        if not (hubs := {max(route.keys[1:-1], key=self._facts) for route in routes if len(route.links) > 1}):
            return []
        found, _ = self.shortest(min(max_hops, len(routes[0].links) + DETOUR_HOPS), DETOUR_EDGES, hubs)
        return [route for route in found if route.cost < routes[-1].cost]

    def _degree_and_id(self, node: int) -> tuple[int, str]:
        return degree(self._db, node), self._db.execute("SELECT key FROM node WHERE id = ?", [node]).fetchone()[0]

    def _best(self, out: _Side, back: _Side, meetings: list[int]) -> list[_Route]:
        def toll(node: int) -> float:
            return 0 if node in self._ends else -math.log(discount(self._facts(node)[0]))

        @cache
        def routes_to(side: _Side, node: int) -> list[_Route]:
            node_id = self._facts(node)[1]
            routes = [
                _Route(earlier + cost + toll(node), (*ids, node_id), (*keys, node), (*links, link))
                for origin, (cost, _, link) in side.came_by[node].items()
                for earlier, ids, keys, links in routes_to(side, origin)
            ]
            return heapq.nsmallest(self._limit, routes) or [_Route(0, (node_id,), (node,), ())]

        joined = (
            _Route(
                round(there.cost + rest.cost - toll(node), 9),  # so that equals tie, whichever side met the other
                there.ids + rest.ids[-2::-1],
                there.keys + rest.keys[-2::-1],
                there.links + rest.links[::-1],
            )
            for node in meetings
            for there in routes_to(out, node)
            for rest in routes_to(back, node)
        )
        return heapq.nsmallest(self._limit, joined)
