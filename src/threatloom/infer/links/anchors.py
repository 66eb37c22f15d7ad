"""A node that questions are asked about, and how like it every known node is. It need not be a known node itself."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from threatloom.infer.links.graph import KIND_NAMES, Floats, Ints, LinkGraph, Node, Triple, row
from threatloom.infer.links.wording import Wording

NO_NODES: Ints = np.empty(0, np.int32)


class Evidence:
    """All that a predictor may look at."""

    def __init__(self, graph: LinkGraph, wording: Wording) -> None:
        self.graph, self.wording = graph, wording
        self.degrees: Ints = np.diff(graph.neighbours.indptr)
        # Sharing a hub such as CWE-79 says nearly nothing.
        self.rarity: Floats = np.log((len(graph) + 1) / (self.degrees + 0.5)).astype(np.float32)
        self.lengths: Floats = np.sqrt(graph.neighbours @ self.rarity**2) + 1e-6
        self._holders: dict[int, Ints] = {}

    def holders(self, slot: int) -> Ints:
        """The nodes that have an answer to a slot."""
        if slot not in self._holders:
            self._holders[slot] = np.flatnonzero(np.diff(self.graph.answers(slot).indptr))
        return self._holders[slot]

    def anchor(self, node: int) -> "Anchor":
        graph, terms = self.graph, (row(self.wording.texts, node), row(self.wording.names, node))
        links = row(graph.neighbours, node)
        return Anchor(self, int(graph.kinds[node]), node, node, terms, links, lambda s: row(graph.answers(s), node))

    def anchor_from(self, node_id: str, node: Node, triples: set[Triple]) -> "Anchor":
        """A node as it stands now, which may be newer than this evidence."""
        graph, found = self.graph, dict[int, list[int]]()
        for head, relation, tail in sorted(triples):
            other = graph.find(tail if head == node_id else head)
            if other is not None and relation in graph.relations:
                found.setdefault(2 * graph.relations.index(relation) + (head != node_id), []).append(other)
        answers = {slot: np.sort(others) for slot, others in found.items()}
        links = np.unique(np.concatenate([NO_NODES, *answers.values()]))
        kind, place, terms = KIND_NAMES.index(node.kind), graph.place(node_id), self.wording.read(node)
        return Anchor(self, kind, graph.find(node_id), place, terms, links, lambda slot: answers.get(slot, NO_NODES))


class Anchor:
    def __init__(
        self,
        evidence: Evidence,
        kind: int,
        node: int | None,
        place: int,
        terms: tuple[Ints, Ints],
        links: Ints,
        answers: Callable[[int], Ints],
    ) -> None:
        self.evidence, self.kind, self.node, self.place = evidence, kind, node, place
        self.text, self.name = terms
        self.links, self.answers = links, answers

    @cached_property
    def by_text(self) -> Floats:
        return self._but_itself(self.evidence.wording.cosines(self.text))

    @cached_property
    def by_links(self) -> Floats:
        """The cosine of its neighbours and each node's."""
        rarity = self.evidence.rarity[self.links]
        shared = (rarity**2 / (np.linalg.norm(rarity) + 1e-6)) @ self.evidence.graph.neighbours[self.links]
        return self._but_itself(shared / self.evidence.lengths)

    @cached_property
    def names(self) -> Floats:
        """How much of each node's name its text holds."""
        wording = self.evidence.wording
        return self._but_itself(wording.rarity[self.text] @ wording.by_name[self.text] / wording.name_weights)

    @cached_property
    def named_by(self) -> Floats:
        """How much of its name each node's text holds."""
        rarity = self.evidence.wording.rarity[self.name]
        return self._but_itself((rarity / (rarity.sum() + 1e-6)) @ self.evidence.wording.by_text[self.name])

    def open_answers(self, slot: int) -> Ints:
        """The nodes of a fitting kind that are not yet its answers."""
        pool = self.evidence.graph.pool(slot, self.kind)
        wanted = np.ones(len(self.evidence.graph), bool)
        wanted[self.answers(slot)] = False
        if self.node is not None:
            wanted[self.node] = False
        return np.asarray(pool[wanted[pool]])

    def _but_itself(self, values: Floats) -> Floats:
        if self.node is not None:
            values[self.node] = 0
        return values
