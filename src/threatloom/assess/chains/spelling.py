"""What a user may have meant by a name that nothing has."""

from collections.abc import Collection
from difflib import get_close_matches

from threatloom.ontology.wording import some


def suggestion(name: str, known: Collection[str]) -> str:
    """The end of an error's message."""
    spelt = {each.casefold(): each for each in known}
    if near := get_close_matches(name.casefold(), spelt, 1):
        return f"; did you mean {spelt[near[0]]!r}?"
    return f"; there are {some(known, 12)}" if known else ""
