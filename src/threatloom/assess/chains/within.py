"""The chains within each asset, where nothing says what reaches it."""

from collections.abc import Callable, Sequence
from functools import cache
from math import prod

from threatloom.assess.chains.host import CODE, ENTRY, ROOT, Edge, View, best_paths, deepest, way_up, ways_in
from threatloom.assess.chains.results import Chain
from threatloom.assess.chains.steps import Hop, chain_of
from threatloom.assess.chains.stock import Stock
from threatloom.assess.member import Member
from threatloom.assess.ranking import VALUE_WEIGHTS

START = "the network"
MOST_CHAINS, MOST_EACH = 100, 3
_MOST_OPENINGS = 6

Path = tuple[Edge, ...]


class Within:
    def __init__(self, members: Sequence[Member], stock_of: Callable[[Member], Stock]) -> None:
        self._edges = cache(lambda stock: ways_in(stock, View()) + way_up(stock))
        paths = cache(self._paths)
        found = [(path, chance, member) for member in members for chance, path in paths(stock_of(member))]
        found.sort(key=lambda each: -each[1] * VALUE_WEIGHTS[each[2].value])
        self.chains: list[Chain] = [
            chain_of(START, (Hop(member, edge, from_outside=True) for edge in path))
            for path, _, member in found[:MOST_CHAINS]
        ]
        listed = f"The likeliest {MOST_CHAINS} of {len(found):,} chains are listed."
        self.cut_short = [listed] if len(found) > MOST_CHAINS else []
        self.foothold = cache(self._foothold)

    def _foothold(self, stock: Stock) -> float:
        paths = best_paths(self._edges(stock), ENTRY)
        return max((paths[state][0] for state in (CODE, ROOT) if state in paths), default=0)

    def _paths(self, stock: Stock) -> list[tuple[float, Path]]:
        """From each kind of opening, the likeliest way to the most that can be had. One flaw alone is no chain."""
        edges = self._edges(stock)
        openings = sorted((edge for edge in edges if edge.needs == ENTRY), key=lambda edge: edge.likelihood)
        found: dict[str, tuple[float, Path]] = {}
        likeliest = {edge.gives: edge for edge in openings}.values()
        for first in sorted(likeliest, key=lambda edge: -edge.likelihood)[:_MOST_OPENINGS]:
            flaw = _flaw(first)
            if rest := deepest([edge for edge in edges if _flaw(edge) != flaw], first.gives):
                chance = prod(edge.likelihood for edge in (first, *rest))
                if chance > found.get(flaw, (0,))[0]:
                    found[flaw] = chance, (first, *rest)
        return sorted(found.values(), key=lambda each: -each[0])[:MOST_EACH]


def _flaw(edge: Edge) -> str:
    return edge.move.finding.vulnerability if edge.move else ""
