"""What a user may have meant by a name that nothing has."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from threatloom.ontology.wording import some

_SERIAL = re.compile(r"\d|(?<![a-z])[a-z](?![a-z])")
"""What tells like zones apart, as in vlan10 and vlan11, or site-a and site-b."""


def nearest(name: str, known: Collection[str]) -> str | None:
    spelt = {each.casefold(): each for each in known}
    return next((spelt[near] for near in get_close_matches(name.casefold(), spelt, 1)), None)


def suggestion(name: str, known: Collection[str]) -> str:
    """The end of an error's message."""
    if near := nearest(name, known):
        return f"; did you mean {near!r}?"
    return f"; there are {some(known, 12)}" if known else ""


def slip_for(zone: str, known: Collection[str]) -> str | None:
    """A zone one letter away, unless the two are of a series. All are in lower case."""
    from rapidfuzz import process
    from rapidfuzz.distance import DamerauLevenshtein

    for other, *_ in process.extract(zone, sorted(known), scorer=DamerauLevenshtein.distance, score_cutoff=1, limit=9):
        lettered = zone[:-1] == other[:-1] and {zone[-1], other[-1]} <= set("abcd")
        if not (lettered or _SERIAL.sub("", zone) == _SERIAL.sub("", other)):
            return str(other)
    return None
