"""Links between CVEs. No feed states them, so two flaws count as alike when they share a product and a weakness."""

import numpy as np

from threatloom.infer.links.anchors import Anchor
from threatloom.infer.links.graph import KIND_NAMES, Ints, best

RELATION = "similar_to"
SHARED = ("affects", "has_weakness")
FLAW = KIND_NAMES.index("vulnerability")
COUNT = 3


def likest_flaws(anchor: Anchor) -> Ints:
    return best(anchor.by_text * (anchor.evidence.graph.kinds == FLAW), COUNT)


def in_common(anchor: Anchor, other: int) -> list[Ints | None]:
    """The products that two flaws share, and the weaknesses. None where either flaw has none stated."""
    graph, theirs = anchor.evidence.graph, anchor.evidence.anchor(other)
    found: list[Ints | None] = []
    for relation in SHARED:
        slot = 2 * graph.relations.index(relation) if relation in graph.relations else None
        if slot is None or not len(anchor.answers(slot)) or not len(theirs.answers(slot)):
            found.append(None)
        else:
            found.append(np.intersect1d(anchor.answers(slot), theirs.answers(slot)))
    return found
