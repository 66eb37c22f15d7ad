"""What a resolver gives."""

from typing import NamedTuple


class Proposal(NamedTuple):
    """`node` is the same thing as `into`, whose id is the one that users see. Both are node ids."""

    node: str
    into: str
    confidence: float
    evidence: str
    """In words, for `show`."""
