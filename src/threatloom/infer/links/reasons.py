"""Why a model offers an edge."""

import numpy as np

from threatloom.infer.links import twins
from threatloom.infer.links.anchors import Anchor
from threatloom.infer.links.embedded import stand_ins
from threatloom.infer.links.features import COLUMNS, shortlist
from threatloom.infer.links.fused import Fused
from threatloom.infer.links.graph import Floats, Ints, Node, best, row
from threatloom.infer.links.model import Model
from threatloom.infer.links.wording import read_words

MAX_REASONS = 3
_MIN_DROP = 0.1


def explain(model: Model, anchor: Anchor, node: Node, slot: int, answer: int) -> list[str]:
    if isinstance(model.scorer, Fused):
        return _what_moved(model.scorer, anchor, node, slot, answer)
    nodes, scores = model.scorer.offer(anchor, slot)
    rank = 1 + np.count_nonzero(scores > scores[nodes == answer])
    reasons = [f"the {model.method} embedding ranks it {rank} of {len(nodes):,} candidates"]
    sources, weights = stand_ins(anchor)
    if sources[0] != anchor.node:
        reasons.append(f"no edge of this node was trained on, so it is placed by {_some(anchor, sources, weights)}")
    return reasons


def explain_twin(anchor: Anchor, node: Node, other: int) -> list[str]:
    shared = [each for each in twins.in_common(anchor, other) if each is not None and len(each)]
    words = f"the descriptions are {anchor.by_text[other]:.0%} alike, sharing {_shared_words(anchor, node, other)}"
    return [words, *(f"both are linked to {_some(anchor, each, np.ones(len(each)))}" for each in shared)]


def _what_moved(scorer: Fused, anchor: Anchor, node: Node, slot: int, answer: int) -> list[str]:
    """Take each kind of evidence from the answer in turn, and tell of those whose loss lowers its score most."""
    graph, listed = anchor.evidence.graph, shortlist(anchor, slot)
    place = int(np.searchsorted(listed.nodes, answer))
    without = np.tile(listed.features[place], (len(COLUMNS), 1))
    for line, columns in zip(without, COLUMNS.values(), strict=True):
        line[columns] = listed.features[:, columns].min(0)
    scores = scorer.weigh(np.concatenate([listed.features, without]), slot)
    drops = dict(zip(COLUMNS, scores[place] - scores[len(listed.nodes) :], strict=True))

    voters, kin = listed.peers[listed.votes[:, place] > 0], anchor.answers(slot)
    holders = graph.answers(slot ^ 1)
    together = (holders[kin] @ holders[[answer]].T).toarray()[:, 0].astype(np.float32)
    between = np.intersect1d(anchor.links, row(graph.neighbours, answer))
    nearness = 1 / (1 + np.abs(voters - anchor.place))
    count = len(row(holders, answer))
    told = {
        "text peers": ("stated for {}, described in like words", _some(anchor, voters, anchor.by_text[voters])),
        "link peers": ("stated for {}, with other links in common", _some(anchor, voters, anchor.by_links[voters])),
        "near ids": ("stated for {}, with an id close by", _some(anchor, voters, nearness * (nearness > 0.1))),
        "words": ("both texts have {}", _shared_words(anchor, node, answer)),
        "kin": (
            ("stated elsewhere together with {}", _some(anchor, kin, together))
            if together.any()
            else ("resembles {}, already linked", _some(anchor, kin, anchor.evidence.anchor(answer).by_text[kin]))
        ),
        "paths": ("both are linked to {}", _some(anchor, between, anchor.evidence.rarity[between])),
        "counts": ("this relation is stated for it {}", f"{count:,} times" if count > 1 else ""),
    }
    moved = [group for group in sorted(drops, key=lambda each: -drops[each]) if drops[group] > _MIN_DROP]
    reasons = [told[group][0].format(told[group][1]) for group in moved if told[group][1]]
    return reasons[:MAX_REASONS] or [f"no one piece of evidence stands out among {len(listed.nodes)} candidates"]


def _some(anchor: Anchor, nodes: Ints, weights: Floats) -> str:
    chief = sorted(best(weights, 3), key=lambda place: -weights[place])
    return ", ".join(anchor.evidence.graph.ids[nodes[place]] for place in chief)


def _shared_words(anchor: Anchor, node: Node, other: int) -> str:
    """The rarest few, in the order of the anchor's text."""
    wording, words = anchor.evidence.wording, list(dict.fromkeys(read_words(node.text)))
    rarity = wording.rarity_in(other, words)
    return ", ".join(f'"{words[place]}"' for place in sorted(best(rarity, 4)))
