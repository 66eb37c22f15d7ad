"""Putting into words what moved a guess."""

from collections.abc import Sequence

import numpy as np

from threatloom.infer.similar import Similar
from threatloom.infer.tokens import Floats

WORTH_NAMING = 0.15
"""The least similarity of a flaw that is named as a reason."""
FILLERS = frozenset(
    """a about after all also an and any are as at be been before being but by can could do does for from has have i if
    in into is it its like may more no not of on one only or other should so some such than that the their them then
    there these they this to up via was we were when where which while who will with would you your""".split()  # noqa: SIM905
)


def telling_words(tokens: Sequence[str], credit: Floats) -> list[str]:
    """The few words that added most, in the text's order, with neighbours joined."""
    least = credit.max() / 4
    places = [place for place in np.argsort(-credit)[:8].tolist() if credit[place] > max(least, 0)]
    words = [place for place in places if tokens[place].isalnum() and tokens[place].lower() not in FILLERS][:5]
    phrases: list[str] = []
    for place in sorted(words):
        if place - 1 in words:
            phrases[-1] += f" {tokens[place]}"
        elif place - 2 in words and tokens[place - 1] in ("-", "of"):
            phrases[-1] += f"-{tokens[place]}" if tokens[place - 1] == "-" else f" of {tokens[place]}"
        else:
            phrases.append(tokens[place])
    return ["the words " + ", ".join(f'"{phrase}"' for phrase in dict.fromkeys(phrases))] if phrases else []


def similar_flaws(backing: Sequence[Similar], having: str) -> list[str]:
    """`having` completes the path, as in "has weakness CWE-79"."""
    named = [each.flaw.id for each in backing[:3] if each.similarity >= WORTH_NAMING]
    return [f"similar to {', '.join(named)} → {having}"] if named else []
