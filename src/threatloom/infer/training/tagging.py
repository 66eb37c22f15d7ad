"""Distant labels for the name tagger: the places where a description spells a stated product or vendor."""

import numpy as np

from threatloom.infer.network import INSIDE, PRODUCT, VENDOR
from threatloom.infer.stated import Stated
from threatloom.infer.tokens import Ints
from threatloom.ontology.names import fold

UNLABELLED = -100
_LONGEST = 14


def tags_of(flaw: Stated, tokens: list[str]) -> Ints:
    """A description that spells none of its products teaches nothing, since it may name one in another way."""
    folded = [token.lower() if token.isalnum() else fold(token) for token in tokens]
    makers = (each.partition(":")[0].removesuffix("_project") for each in flaw.products[:20] + flaw.relayed[:20])
    vendors = np.zeros(len(folded), np.int64)
    _mark(vendors, folded, set(map(fold, makers)) - {"pkg"}, VENDOR)
    for stated in (flaw.products, flaw.relayed):
        names = {fold(each.removesuffix("_firmware").partition(":")[2]) for each in stated[:20]}
        if _mark(tags := vendors.copy(), folded, names, PRODUCT):
            return tags
    return np.full(len(folded), UNLABELLED)


def _mark(tags: Ints, folded: list[str], names: set[str], tag: int) -> bool:
    starts = {name[:length] for name in names for length in range(1, len(name) + 1)}
    free = 0
    for start in [place for place, token in enumerate(folded) if token in starts]:
        spelt = ""
        for end in range(start, min(start + _LONGEST, len(folded))) if start >= free else ():
            spelt += folded[end]
            if spelt not in starts:
                break
            if spelt in names and folded[end]:
                tags[start], tags[start + 1 : end + 1], free = tag, tag + INSIDE, end + 1
    return free > 0
