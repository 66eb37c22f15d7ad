"""The paths between two flaws: through a node that both are tied to, or through one just above such nodes."""

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from threatloom.associate.similar.profiles import Profile, Tie
from threatloom.graph.edges import Link
from threatloom.graph.lookup import degree
from threatloom.graph.merges import usual_ids
from threatloom.graph.relevance import relevance
from threatloom.graph.sql import EACH, listed

OF_A_TYPE = 3
_UPWARD = ("made_by", "child_of", "subtechnique_of")


class Route(NamedTuple):
    relevance: float
    between: tuple[str, ...]
    links: tuple[Link, ...]


class _Leg(NamedTuple):
    """From a flaw to a node, which is the last of `nodes`."""

    nodes: tuple[str, ...]
    ties: tuple[Tie, ...]


class Router:
    def __init__(self, db: sqlite3.Connection, flaws: Iterable[Profile]) -> None:
        self._db = db
        self.degree = cache(self._degree)
        self._above = self._read_above({node for flaw in flaws for node in flaw.ties})
        self._lifted: dict[str, dict[str, _Leg]] = {}

    def routes(self, own: Profile, other: Profile) -> list[Route]:
        """The best few of each type of path, the most relevant first."""
        by_type: dict[tuple[str, ...], list[Route]] = defaultdict(list)
        for there, back in self._meetings(own, other):
            between, ties = there.nodes + back.nodes[-2::-1], there.ties + back.ties[::-1]
            worth = relevance(((tie.link[1], tie.confidence) for tie in ties), map(self.degree, between))
            by_type[_type(tie.link for tie in ties)].append(Route(worth, between, tuple(tie.link for tie in ties)))
        best = (route for routes in by_type.values() for route in heapq.nsmallest(OF_A_TYPE, routes, key=_order))
        return sorted(best, key=_order)

    def vendors(self, flaw: Profile) -> set[str]:
        return {node for node, leg in self._lift(flaw).items() if leg.ties[-1].link[1] == "made_by"}

    def _meetings(self, own: Profile, other: Profile) -> Iterator[tuple[_Leg, _Leg]]:
        shared = sorted(own.ties.keys() & other.ties.keys(), key=lambda node: (self.degree(node), node))
        for node in shared[: 10 * OF_A_TYPE]:
            yield _Leg((node,), (own.ties[node],)), _Leg((node,), (other.ties[node],))
        # Two flaws of one product are not also two flaws of one vendor.
        known = {above for node in shared for above in self._above.get(node, ())}.union(shared)
        ours, theirs = self._lift(own), self._lift(other)
        for node in ours.keys() & theirs.keys() - known:
            if node not in own.ties and node not in other.ties:
                yield ours[node], theirs[node]
        for node in ours.keys() & other.ties.keys() - known:
            yield ours[node], _Leg((node,), (other.ties[node],))
        for node in own.ties.keys() & theirs.keys() - known:
            yield _Leg((node,), (own.ties[node],)), theirs[node]

    def _lift(self, flaw: Profile) -> dict[str, _Leg]:
        """One leg to each vendor, parent weakness and parent technique."""
        if flaw.stated.id not in self._lifted:
            legs = self._lifted[flaw.stated.id] = {}
            for node in sorted(flaw.ties):
                for above, step in self._above.get(node, {}).items():
                    if above not in legs:
                        legs[above] = _Leg((node, above), (flaw.ties[node], step))
        return self._lifted[flaw.stated.id]

    def _read_above(self, nodes: set[str]) -> dict[str, dict[str, Tie]]:
        rows = self._db.execute(
            f"""SELECT own.key, above.key, head, relation, tail, confidence
                FROM node AS own CROSS JOIN claim ON head = own.id CROSS JOIN node AS above ON above.id = tail
                WHERE own.key IN {EACH} AND relation IN {_UPWARD} AND retired IS NULL""",
            [listed(nodes)],
        ).fetchall()
        usual = usual_ids(self._db, {row[1] for row in rows})
        found: dict[str, dict[str, Tie]] = defaultdict(dict)
        for node, above, head, relation, tail, confidence in rows:
            found[node][usual.get(above, above)] = Tie(tail, (head, relation, tail), confidence)
        return found

    def _degree(self, node: str) -> int:
        row = self._db.execute("SELECT id FROM node WHERE key = ?", [node]).fetchone()
        return degree(self._db, row[0]) if row else 0


def total_relevance(routes: list[Route]) -> float:
    """Each further path of one type counts half as much: twenty models of one router are not twenty reasons."""
    return sum(route.relevance / 2**place for place, route in _placed(routes))


def most_telling(routes: list[Route], most: int) -> list[Route]:
    """The best of each type comes before the second of any."""
    return [route for _, route in sorted(_placed(routes), key=itemgetter(0))[:most]]


def _placed(routes: list[Route]) -> Iterator[tuple[int, Route]]:
    """Each, with how many of its type come before it."""
    seen: dict[tuple[str, ...], Iterator[int]] = defaultdict(count)
    return ((next(seen[_type(route.links)]), route) for route in routes)


def _type(links: Iterable[Link]) -> tuple[str, ...]:
    return tuple(sorted(link[1] for link in links))


def _order(route: Route) -> tuple[float, tuple[str, ...]]:
    return -route.relevance, route.between
