"""How much a path says about its two ends: the weight of its relations, their confidence, and the hubs on the way."""

from collections.abc import Iterable
from math import prod

DAMPING = 0.3
"""A node with ten times the edges passes on half as much."""
MIN_CONFIDENCE = 0.3
"""A less certain edge makes no two flaws alike."""

# These are judgements of how surely a relation ties its ends to one piece of code or one attack.
_WEIGHTS = {
    **dict.fromkeys(("affects", "describes", "exploits", "made_by", "subtechnique_of", "variant_of"), 1.0),
    **dict.fromkeys(("member_of", "in_tactic", "located_in", "targets", "related_to"), 0.5),
    "mentions": 0.6,
}
_OTHER_WEIGHT = 0.8


def discount(degree: int) -> float:
    """What a node with so many edges passes on. One that has only the path's own two passes on all."""
    return float(max(degree / 2, 1) ** -DAMPING)


def relevance(steps: Iterable[tuple[str, float]], degrees: Iterable[int]) -> float:
    """From 0 to 1. `steps` are each edge's relation and confidence, and `degrees` those of the nodes between."""
    carried = prod(_WEIGHTS.get(relation, _OTHER_WEIGHT) * confidence for relation, confidence in steps)
    return carried * prod(map(discount, degrees))


def rounded(value: float) -> float:
    """To three figures, since a path through hubs has a very small relevance."""
    return float(f"{value:.3g}")
