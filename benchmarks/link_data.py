"""The fixed link-prediction split. The graph gives names and descriptions, and no edge."""

import lzma
from pathlib import Path
from typing import NamedTuple

import numpy as np

from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH
from threatloom.infer.links.graph import KIND_NAMES, Ints, LinkGraph, Node, Triple
from threatloom.infer.links.learn.evaluation import Predictor, best_tails, rank_ends
from threatloom.infer.links.stated import bare_node, read_nodes


class Split(NamedTuple):
    train: LinkGraph
    nodes: list[Node]
    valid: Ints
    test: Ints
    known: LinkGraph
    """All three parts, for filtering ranks. No method sees it."""

    def seen(self, edges: Ints) -> np.ndarray:
        """Which edges have both ends in the training part."""
        return np.isin(edges[:, ::2], self.train.edges[:, ::2]).all(1)


def read_triples(data: Path, part: str) -> list[tuple[str, ...]]:
    with lzma.open(data / "links" / f"{part}.tsv.xz", "rt", encoding="utf-8") as lines:
        return [tuple(line.rstrip("\n").split("\t")) for line in lines]


def read_split(data: Path, graph: Path) -> Split:
    parts = [read_triples(data, part) for part in ("train", "valid", "test")]
    ids = {end for part in parts for head, _, tail in part for end in (head, tail)}
    with reading(graph, GRAPH) as db:
        nodes = {each: bare_node(each) for each in ids} | read_nodes(db, ids)
    train = LinkGraph.of(nodes, parts[0])
    valid, test = map(train.number, parts[1:])
    known = train.with_edges(np.concatenate([train.edges, valid, test]))
    return Split(train, [nodes[each] for each in train.ids], valid, test, known)


def sample(edges: Ints, count: int) -> Ints:
    return edges[np.random.default_rng(0).permutation(len(edges))[:count]]


def spell(graph: LinkGraph, edges: Ints) -> list[Triple]:
    return [(graph.ids[head], graph.relations[relation], graph.ids[tail]) for head, relation, tail in edges]


def flaw_candidates(split: Split, predictor: Predictor, part: Ints, count: int = 150, top: int = 50) -> list[dict]:
    """The best filtered tails for a sample of a part's triples whose head is a CVE and whose ends are in training."""
    flaws = split.train.kinds[part[:, 0]] == KIND_NAMES.index("vulnerability")
    edges = sample(part[flaws & split.seen(part)], count)
    ranks, found = rank_ends(predictor, split.known, edges), best_tails(predictor, split.known, edges, top)
    return [
        {"head": head, "relation": relation, "tail": tail, "rank": float(rank), "candidates": candidates}
        for (head, relation, tail), rank, candidates in zip(spell(split.train, edges), ranks, found, strict=True)
    ]
