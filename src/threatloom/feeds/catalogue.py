"""What holds for every feed that is published whole."""

from collections.abc import Sequence

from threatloom.errors import InputError
from threatloom.ontology.records import Broken, Claim, fact

Details = dict[str, str | int | list[str]]


def require_entries(entries: Sequence[object], broken: Sequence[Broken], what: str) -> None:
    """Refuse a catalogue with nothing readable in it, since loading it would retire all that the last one said."""
    if not entries:
        first = f" ({broken[0].record}: {broken[0].reason})" if broken else ""
        raise InputError(f"no {what} could be read from it{first}")


def details_of(node: str, details: Details) -> list[Claim]:
    """The "details" fact, without empty values, if any are left."""
    given = {key: value for key, value in details.items() if value}
    return [fact(node, "details", given)] if given else []
