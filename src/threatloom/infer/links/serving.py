"""A node's likely missing edges, from a trained model. It needs no PyTorch."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from threatloom.graph.merges import usual_ids
from threatloom.infer.links import twins
from threatloom.infer.links.anchors import Anchor
from threatloom.infer.links.confidence import chance_of_a_gap
from threatloom.infer.links.graph import Node, best
from threatloom.infer.links.model import Model, load_model
from threatloom.infer.links.reasons import explain, explain_twin
from threatloom.infer.links.stated import read_links, read_nodes
from threatloom.infer.ranker import sigmoid
from threatloom.ontology.schema import RELATIONS, Basis

MIN_CONFIDENCE = 0.005
MAX_CONFIDENCE = 0.99
_SAID_BY_ID = "subtechnique_of"
_SPARE = 10
"""Extra candidates of each slot, in place of those that have been linked, merged or withdrawn since training."""


class LikelyLink(Struct):
    head: str
    relation: str
    tail: str
    confidence: float
    basis: Basis = "inferred"
    reasons: list[str] = []


class _Offer(NamedTuple):
    confidence: float
    relation: str
    other: str
    incoming: bool
    explain: Callable[[], list[str]]


def likely_links(
    db: sqlite3.Connection, folder: Path, node_ids: Sequence[str], top: int
) -> dict[str, list[LikelyLink]]:
    """Up to `top` for each id, best first. An id that the graph lacks, or has withdrawn, gets none.

    A node's own text and edges are read from `db`, so it may be newer than the model. The other end never is.
    """
    model, usual = load_model(folder), usual_ids(db, node_ids)
    own = {each: usual.get(each, each) for each in node_ids}
    nodes = read_nodes(db, set(own.values()))
    return {each: _links_of(db, model, key, nodes[key], top) if key in nodes else [] for each, key in own.items()}


def _links_of(db: sqlite3.Connection, model: Model, node_id: str, node: Node, top: int) -> list[LikelyLink]:
    stated = read_links(db, node_id)
    anchor = model.evidence.anchor_from(node_id, node, stated)
    if top < 1 or not (len(anchor.text) or len(anchor.links)):
        return []
    counts = Counter((relation, head != node_id) for head, relation, _ in stated)
    offers = [*_learnt_offers(model, anchor, node, counts, top + _SPARE), *_twin_offers(model, anchor, node)]
    offers = sorted((each for each in offers if each.confidence >= MIN_CONFIDENCE), key=lambda each: -each.confidence)
    usual = usual_ids(db, {each.other for each in offers})
    standing = read_nodes(db, {usual.get(each.other, each.other) for each in offers})
    # Any stated edge settles a pair: `affects` is not offered where a vendor says `does_not_affect`.
    settled = {node_id} | {end for head, _, tail in stated for end in (head, tail)}
    links: list[LikelyLink] = []
    for offer in offers:
        other = usual.get(offer.other, offer.other)
        if other in settled or other not in standing or len(links) == top:
            continue
        ends = [(node_id, node.kind), (other, standing[other].kind)]
        (head, head_kind), (tail, tail_kind) = ends[::-1] if offer.incoming else ends
        if head_kind in RELATIONS[offer.relation].heads and tail_kind in RELATIONS[offer.relation].tails:
            confidence = round(min(offer.confidence, MAX_CONFIDENCE), 3)
            links.append(LikelyLink(head, offer.relation, tail, confidence, reasons=offer.explain()))
            settled.add(other)
    return links


def _learnt_offers(
    model: Model, anchor: Anchor, node: Node, stated: Counter[tuple[str, bool]], count: int
) -> Iterator[_Offer]:
    graph = model.evidence.graph
    for slot in graph.slots:
        relation, incoming = graph.relations[slot // 2], slot % 2 == 1
        if relation == _SAID_BY_ID or not graph.fits[slot, anchor.kind].any():
            continue
        if (gap := chance_of_a_gap(anchor, slot, stated[relation, incoming])) >= MIN_CONFIDENCE:
            nodes, scores = model.scorer.offer(anchor, slot)
            chances = gap * model.calibration.given_a_gap(scores, slot)
            for place in best(chances, count):
                why = partial(explain, model, anchor, node, slot, int(nodes[place]))
                yield _Offer(float(chances[place]), relation, graph.ids[nodes[place]], incoming, why)


def _twin_offers(model: Model, anchor: Anchor, node: Node) -> Iterator[_Offer]:
    if anchor.kind == twins.FLAW and model.calibration.twins:
        slope, offset = model.calibration.twins
        others = twins.likest_flaws(anchor)
        for other, chance in zip(others, sigmoid(slope * anchor.by_text[others] + offset), strict=True):
            # Where the feeds give two flaws different products or weaknesses, like words count for nothing.
            if all(each is None or len(each) for each in twins.in_common(anchor, other)):
                why = partial(explain_twin, anchor, node, int(other))
                yield _Offer(float(chance), twins.RELATION, model.evidence.graph.ids[other], False, why)
