"""What tells two flaws that chain from two that are alternatives: siblings, duplicates, or a fix and its bypass."""

from collections.abc import Collection, Sequence
from datetime import date
from math import exp, log1p

from threatloom.assess.chains import gains
from threatloom.assess.chains.joins import Link, join

UNKNOWN_DAYS = 10_000


def pair_traits(one: Link, other: Link) -> list[float]:
    """The same in either order."""
    strength = max((each.strength for each in (join(one, other), join(other, one)) if each), default=0)
    mine, theirs = one.gives.keys() - {gains.CRASH}, other.gives.keys() - {gains.CRASH}
    return [
        strength**0.5,
        overlap(mine, theirs),
        next(iter(one.gives), "") == next(iter(other.gives), ""),
        bool(mine and theirs),
        bool(one.runs_code and other.runs_code),
        bool(one.runs_code) != bool(other.runs_code),
        bool((mine ^ theirs) & gains.LOGS_IN.keys()),
        one.needs != other.needs,
        one.is_local != other.is_local,
        overlap(one.flaw.weaknesses, other.flaw.weaknesses),
        bool(one.flaw.weaknesses and other.flaw.weaknesses),
        overlap(one.words, other.words),
        log1p(min(days_apart(one.flaw.published, other.flaw.published), 1000)) / 7,
    ]


def chain_chance(one: Link, other: Link, weights: Sequence[float]) -> float:
    """With chains and alternatives taken to be equally common."""
    odds = sum(weight * trait for weight, trait in zip(weights, [*pair_traits(one, other), 1], strict=True))
    return 1 / (1 + exp(-odds))


def overlap(one: Collection[str], other: Collection[str]) -> float:
    return len(set(one).intersection(other)) / (len({*one, *other}) or 1)


def days_apart(one: str, other: str | None) -> int:
    return abs((date.fromisoformat(one[:10]) - date.fromisoformat(other[:10])).days) if one and other else UNKNOWN_DAYS
