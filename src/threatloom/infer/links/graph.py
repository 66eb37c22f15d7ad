"""The graph as arrays. A node is its place in `ids`, and an edge is a row of head, relation, tail.

A *slot* is a question about an *anchor* node: slot 2r asks for its tails by relation r, and slot 2r + 1 for its heads.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from threatloom.ontology.schema import KINDS

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Triple = tuple[str, str, str]

KIND_NAMES = list(KINDS)
_NUMBER = re.compile(r"[0-9]+")


class Node(NamedTuple):
    kind: str
    name: str
    text: str
    """All that describes it, its name included."""


class LinkGraph:
    def __init__(self, ids: list[str], kinds: Ints, relations: list[str], edges: Ints) -> None:
        self.ids, self.kinds, self.relations, self.edges = ids, kinds, relations, edges
        self._answers: dict[int, csr_array] = {}
        self._pools: dict[bytes, Ints] = {}

    @classmethod
    def of(cls, nodes: Mapping[str, Node], triples: Iterable[Triple]) -> "LinkGraph":
        ids, listed = sorted(nodes, key=_in_order), list(triples)
        kinds = np.array([KIND_NAMES.index(nodes[each].kind) for each in ids], np.int32)
        bare = cls(ids, kinds, sorted({relation for _, relation, _ in listed}), np.empty((0, 3), np.int32))
        edges = bare.number(listed)
        return bare.with_edges(edges[np.unique(bare.keys(edges), return_index=True)[1]])

    def __len__(self) -> int:
        return len(self.ids)

    def number(self, triples: Iterable[Triple]) -> Ints:
        node = {each: place for place, each in enumerate(self.ids)}
        relation = {each: place for place, each in enumerate(self.relations)}
        return np.array([(node[h], relation[r], node[t]) for h, r, t in triples], np.int32).reshape(-1, 3)

    def with_edges(self, edges: Ints) -> "LinkGraph":
        return LinkGraph(self.ids, self.kinds, self.relations, edges)

    def place(self, node_id: str) -> int:
        """Where a node is, or would be. Ids issued together, and one vendor's products, lie side by side."""
        return bisect_left(self.ids, _in_order(node_id), key=_in_order)

    def find(self, node_id: str) -> int | None:
        place = self.place(node_id)
        return place if self.ids[place : place + 1] == [node_id] else None

    @property
    def slots(self) -> range:
        return range(2 * len(self.relations))

    def answers(self, slot: int) -> csr_array:
        """A row for each anchor, with a one for each of its stated answers."""
        if slot not in self._answers:
            self._answers[slot] = self._matrix(*ends_of(self.edges, slot))
        return self._answers[slot]

    def degrees(self, slot: int, nodes: Ints) -> Ints:
        starts = self.answers(slot).indptr
        return np.asarray(starts[nodes + 1] - starts[nodes])

    @cached_property
    def neighbours(self) -> csr_array:
        """Who is joined to whom, by any relation and either way."""
        heads, _, tails = self.edges.T
        return self._matrix(np.concatenate([heads, tails]), np.concatenate([tails, heads]))

    @cached_property
    def fits(self) -> Ints:
        """How many edges there are, by slot, the anchor's kind and the answer's kind."""
        shape = (len(self.relations), len(KIND_NAMES), len(KIND_NAMES))
        heads, relations, tails = self.edges.T
        cells = np.ravel_multi_index((relations, self.kinds[heads], self.kinds[tails]), shape)
        forward = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        return np.stack([forward, forward.transpose(0, 2, 1)], axis=1).reshape(-1, *shape[1:])

    def pool(self, slot: int, kind: int | None = None) -> Ints:
        """The nodes of every kind that answers a slot, for anchors of one kind or of any."""
        wanted = (self.fits[slot].sum(0) if kind is None else self.fits[slot, kind]) > 0
        if wanted.tobytes() not in self._pools:
            self._pools[wanted.tobytes()] = np.flatnonzero(wanted[self.kinds])
        return self._pools[wanted.tobytes()]

    def keys(self, edges: Ints) -> Ints:
        """One number for each edge."""
        heads, relations, tails = edges.astype(np.int64).T
        return np.asarray((relations * len(self) + heads) * len(self) + tails)

    def states(self, edges: Ints) -> NDArray[np.bool_]:
        keys = self.keys(edges)
        return np.asarray(self._keys.take(np.searchsorted(self._keys, keys), mode="clip") == keys)

    @cached_property
    def _keys(self) -> Ints:
        return np.sort(self.keys(self.edges))

    def _matrix(self, rows: Ints, columns: Ints) -> csr_array:
        matrix = csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=(len(self), len(self)))
        matrix.data[:] = 1
        return matrix


def ends_of(edges: Ints, slot: int) -> tuple[Ints, Ints]:
    """The anchors and the answers of those edges that bear on a slot."""
    heads, _, tails = edges[edges[:, 1] == slot // 2].T
    return (tails, heads) if slot % 2 else (heads, tails)


def edges_of(anchors: Ints, slot: int, answers: Ints) -> Ints:
    edges = np.column_stack([anchors, np.full(len(anchors), slot // 2), answers])
    return edges[:, ::-1] if slot % 2 else edges


def row(matrix: csr_array, place: int) -> Ints:
    """The columns that a row fills, at a hundredth of the cost of SciPy's indexing."""
    return np.asarray(matrix.indices[matrix.indptr[place] : matrix.indptr[place + 1]])


def best(scores: Floats, count: int) -> Ints:
    """The places of the highest scores above zero, in no order."""
    places = np.flatnonzero(scores > 0)
    return places if len(places) <= count else places[np.argpartition(scores[places], -count)[-count:]]


def _in_order(node_id: str) -> tuple[str, str]:
    return _NUMBER.sub(lambda number: number[0].zfill(9), node_id), node_id
