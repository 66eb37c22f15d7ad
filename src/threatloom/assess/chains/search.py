"""Likeliest routes in the attack graph: forward from the start, and backward from the targets."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from threatloom.assess.chains.attack_graph import GOAL, START, Arc, AttackGraph

Costs = NDArray[np.float64]
_CLOSED = 1e12


class Search:
    def __init__(self, size: int, arcs: list[Arc]) -> None:
        heads, tails = (
            np.fromiter((getattr(arc, end) for arc in arcs), np.int64, len(arcs)) for end in ("head", "tail")
        )
        costs = np.fromiter((arc.cost for arc in arcs), np.float64, len(arcs))
        order = np.lexsort((costs, tails, heads))
        self.size = size
        self.arcs: list[Arc] = [arcs[place] for place in order.tolist()]
        self.heads, self.tails, self.costs = heads[order], tails[order], costs[order]
        # Of the arcs that join two nodes, a search sees the cheapest that is open.
        self._pairs, self._firsts = np.unique(self.heads * size + self.tails, return_index=True)
        self._rows = np.searchsorted(self.heads[self._firsts], np.arange(size + 1)).astype(np.int32)
        self._columns = self.tails[self._firsts].astype(np.int32)

    def forward(self, closed: NDArray[np.bool_]) -> Costs:
        """Each node's cost from the start, without these arcs."""
        found: Costs = dijkstra(self._matrix(np.where(closed, _CLOSED, self.costs)), indices=START, limit=_CLOSED / 2)
        return found

    def trees(self) -> Iterator[tuple[Costs, NDArray[np.int32]]]:
        """From the start, and then to the goal: each node's cost, and its neighbour on the way."""
        matrix = self._matrix(self.costs)
        yield dijkstra(matrix, indices=START, return_predecessors=True)
        yield dijkstra(matrix.T, indices=GOAL, return_predecessors=True)

    def arc(self, head: int, tail: int) -> Arc:
        place = int(self._firsts[np.searchsorted(self._pairs, head * self.size + tail)])
        return self.arcs[place]

    def _matrix(self, costs: Costs) -> csr_matrix:
        cheapest = np.minimum.reduceat(costs, self._firsts) if len(costs) else costs
        return csr_matrix((cheapest, self._columns, self._rows), (self.size, self.size))


class Routes:
    def __init__(self, graph: AttackGraph) -> None:
        whole = Search(graph.size, graph.arcs)
        (self.ahead, self._before), (self.behind, self._after) = whole.trees()
        live = np.flatnonzero(np.isfinite(self.behind[whole.tails]))
        self.search = Search(graph.size, [whole.arcs[place] for place in live.tolist()])
        """Only what can lead to a target."""
        self.through: Costs = self.ahead[self.search.heads] + self.search.costs + self.behind[self.search.tails]
        """For each of its arcs, the cost of the best route that has it."""

    def chance(self, node: int | None) -> float:
        return 0 if node is None else float(np.exp(-self.ahead[node]))

    def to(self, node: int) -> list[Arc]:
        arcs = []
        while node != START:
            arcs.append(self.search.arc(before := int(self._before[node]), node))
            node = before
        return arcs[::-1]

    def by(self, arc: Arc) -> list[Arc]:
        """The best route that has this arc, up to its target's breach."""
        arcs = [*self.to(arc.head), arc]
        while (after := int(self._after[arcs[-1].tail])) != GOAL:
            arcs.append(self.search.arc(arcs[-1].tail, after))
        return arcs
