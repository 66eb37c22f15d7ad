"""The candidates for a slot, and the figures that the fused ranker weighs. None depends on a candidate's identity.

*Peers* are nodes like the anchor, which vote with their own answers. *Kin* are the anchor's stated answers.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from threatloom.infer.links.anchors import Anchor
from threatloom.infer.links.graph import Floats, Ints, best

PEERS = 40
NEAR_IDS = 6
MAX_KIN = 48
COMMON = 2.0
"""The rarity of a term that is in about one text of seven."""
GROUPS = {"text peers": 9, "link peers": 8, "near ids": 3, "words": 6, "kin": 8, "paths": 2, "counts": 6}
"""The columns, in order, by the evidence that they draw on."""
COLUMNS = {
    name: slice(end - GROUPS[name], end) for name, end in zip(GROUPS, np.cumsum([*GROUPS.values()]), strict=True)
}
WIDTH = sum(GROUPS.values())


class Shortlist(NamedTuple):
    nodes: Ints
    features: Floats
    peers: Ints
    votes: Floats
    """A row for each peer, with a one for each candidate that it has."""


def shortlist(anchor: Anchor, slot: int) -> Shortlist:
    evidence, graph = anchor.evidence, anchor.evidence.graph
    pool, kin, peers = anchor.open_answers(slot), anchor.answers(slot), _peers(anchor, slot)
    theirs = graph.answers(slot)[peers]
    text, links = anchor.by_text[peers], anchor.by_links[peers]
    near = np.exp(-np.abs(peers - anchor.place) / 3).astype(np.float32)
    is_kin = np.zeros(len(graph), np.float32)
    is_kin[kin] = 1
    covers = theirs @ is_kin / max(len(kin), 1)

    some_kin = kin[:: len(kin) // MAX_KIN + 1]
    beside_kin = _found_beside(anchor, slot, some_kin)
    like_kin = _worded_like(anchor, some_kin)
    popularity = graph.degrees(slot ^ 1, pool).astype(np.float32)
    signals = (
        (((text * (0.2 + links)) ** 2 + 0.1 * (links * covers) ** 4 + 0.002 * near) @ theirs, 64),
        (anchor.names * (0.2 + anchor.by_text), 32),
        (anchor.named_by * (0.2 + anchor.by_text), 32),
        (anchor.by_text, 16),
        (anchor.by_links, 12),
        (beside_kin, 24),
        (like_kin, 32),
        (np.convolve(is_kin, [1, 2, 0, 2, 1], "same"), 12),
    )
    breadth = 1 + min(len(kin) / 50, 2)  # one with many answers is often missing many
    chosen = [best(scores[pool], int(count * breadth)) for scores, count in signals]
    nodes = pool[np.unique(np.concatenate([*chosen, best(popularity, 40)]))]

    votes = theirs[:, nodes].toarray()
    in_all = graph.answers(slot ^ 1)[nodes]
    counts = np.diff(in_all.indptr)

    def share(weights: Floats) -> Floats:
        return np.asarray(np.sqrt(weights @ votes / (weights.sum() + 1e-20)))

    def most(weights: Floats) -> Floats:
        return np.asarray((weights[:, None] * votes).max(0, initial=0))

    columns = [
        *(share(text**2), share(text**5), share(text**12), most(text)),
        *(np.sqrt(in_all @ anchor.by_text**2 / (counts + 1)), np.log1p(text**2 @ votes)),
        *_term_columns(anchor, in_all),
        *(share(links**2), share(links**10), share((text * links) ** 3), share(text * covers**8)),
        *(most(links), most(text * links), most(covers), np.log1p(covers**8 @ votes)),
        *(share(near), share(near * text**2), most(near * text)),
        *_word_columns(anchor, nodes),
        *(np.sqrt(beside_kin[nodes]), like_kin[nodes], *_kin_columns(anchor, slot, some_kin, nodes)),
        *(anchor.by_links[nodes], np.isin(nodes, anchor.links)),
        *(np.log1p(counts), counts == 0, np.log1p(evidence.degrees[nodes])),
        *(np.full(len(nodes), each) for each in (np.log1p(len(kin)), len(kin) == 0, np.log1p(len(anchor.text)))),
    ]
    return Shortlist(nodes, np.array(columns, np.float32).T, peers, votes)


def _peers(anchor: Anchor, slot: int) -> Ints:
    holders = anchor.evidence.holders(slot)
    text, links = anchor.by_text[holders], anchor.by_links[holders]
    middle = int(np.searchsorted(holders, anchor.place))
    near = np.arange(max(middle - NEAR_IDS, 0), min(middle + NEAR_IDS + 1, len(holders)))
    peers = holders[np.unique(np.concatenate([best(text, PEERS), best(links * (0.2 + text), PEERS), near]))]
    return np.asarray(peers[peers != anchor.node])


def _found_beside(anchor: Anchor, slot: int, kin: Ints) -> Floats:
    """For each node, the mean chance that an anchor with one of the kin has it too."""
    graph = anchor.evidence.graph
    if not len(kin):
        return np.zeros(len(graph), np.float32)
    weights = (1 / (len(kin) * graph.degrees(slot ^ 1, kin).clip(1))).astype(np.float32)
    holders = weights @ graph.answers(slot ^ 1)[kin]
    chief = best(holders, 500)
    return np.asarray(holders[chief] @ graph.answers(slot)[chief])


def _worded_like(anchor: Anchor, kin: Ints) -> Floats:
    wording = anchor.evidence.wording
    if not len(kin):
        return np.zeros(len(wording.lengths), np.float32)
    terms, counts = np.unique(wording.texts[kin].indices, return_counts=True)
    weights = counts.astype(np.float32) * wording.rarity[terms]
    chief = best(weights, 40)
    return wording.cosines(terms[chief], weights[chief])


def _term_columns(anchor: Anchor, holders: csr_array) -> list[Floats]:
    """How surely single terms of the anchor's text, such as "overflow", go with each candidate in other texts."""
    wording = anchor.evidence.wording
    terms = anchor.text[wording.rarity[anchor.text] > COMMON]
    texts = wording.by_text[terms]
    chances = (holders @ texts.T).toarray() / (np.diff(texts.indptr) + 1)
    return [
        np.sqrt(chances.max(1, initial=0)),
        np.log1p((chances**2).sum(1)),
        np.sqrt(chances.sum(1) / (len(terms) + 1)),
    ]


def _word_columns(anchor: Anchor, nodes: Ints) -> list[Floats]:
    wording = anchor.evidence.wording
    held = np.zeros(len(wording.terms), np.float32)
    held[anchor.text] = wording.rarity[anchor.text]
    names = anchor.names[nodes]
    return [
        *(anchor.by_text[nodes], names, names**8, np.log1p(names * wording.name_weights[nodes])),
        *(wording.texts[nodes] @ held / wording.text_weights[nodes], anchor.named_by[nodes]),
    ]


def _kin_columns(anchor: Anchor, slot: int, kin: Ints, nodes: Ints) -> list[Floats]:
    """Each candidate against the closest of the kin: by the anchors that they share, by words, and by id."""
    if not len(kin):
        return [np.zeros(len(nodes), np.float32)] * 6
    graph, wording = anchor.evidence.graph, anchor.evidence.wording
    holders, texts = graph.answers(slot ^ 1), wording.texts[kin]
    both = (holders[nodes] @ holders[kin].T).toarray()
    own, theirs = graph.degrees(slot ^ 1, nodes)[:, None], graph.degrees(slot ^ 1, kin)
    texts.data = wording.rarity[texts.indices] ** 2
    alike = (wording.texts[nodes] @ texts.T).toarray() / wording.lengths[nodes, None] / wording.lengths[kin]
    gaps = np.abs(nodes[:, None] - kin).min(1)
    return [
        *((both / theirs.clip(1)).max(1), (both / (own + 1)).max(1), (both / (own + 1)).mean(1)),
        *((both > 0).mean(1), alike.max(1), gaps**-0.5),
    ]
