"""What a component is taken to be."""

from msgspec import Struct

from threatloom.assess.report import UncheckedKind
from threatloom.assess.subject import Subject

Gap = tuple[UncheckedKind, str]


class Identity(Struct, frozen=True, cache_hash=True):
    id: str = ""
    subjects: tuple[Subject, ...] = ()
    gap: Gap | None = None
    """Why these subjects, if any, do not amount to a full check."""
    keys: tuple[str, ...] = ()
    """Product keys, known to the graph or not, under which it meets other products' conditions."""
