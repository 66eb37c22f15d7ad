"""Release branches, judged from the numbers in a version alone, since a CNA's product has no known version order."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise

from msgspec.structs import replace

from threatloom.ontology.facts import Span

_NUMBER = re.compile(r"[0-9]{1,30}")
_DOTTED = re.compile(r"[0-9]{1,30}(?:\.[0-9]{1,30})*")
_PRERELEASE = re.compile(r"alpha|beta|rc|pre|dev|milestone", re.IGNORECASE)


@lru_cache(maxsize=50_000)
def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, _NUMBER.findall(version)))


def is_inverted(low: str, high: str) -> bool:
    """Whether the dotted numbers that both start with put `low` above `high`."""
    first, second = _DOTTED.search(low), _DOTTED.search(high)
    if not first or not second:
        return False
    start, end = numbers(first[0]), numbers(second[0])
    return start[: len(end)] > end


def next_branch(fix: str, later: str) -> str:
    """The first version past the branch of `fix`, on the way to `later`; "" if the two share a branch.

    From 12.7 to 14.1 that is 13, and from 10.2.9-h1 to 10.2.12 it is 10.2.10.
    """
    for number, other in zip(list(_NUMBER.finditer(fix))[:-1], numbers(later), strict=False):
        if int(number[0]) != other:
            following = str(int(number[0]) + 1).zfill(len(number[0]))
            return fix[: number.start()] + following if int(number[0]) < other else ""
    return ""


def backported(fixed: list[Span], affected: list[Span]) -> list[Span]:
    """End each open range of fixed versions with its branch, where a later branch is still affected or fixed anew.

    Atlassian writes ">= 8.3.3" and ">= 8.4.3" as unaffected, and 8.4.0 is not.
    """
    open_ended = [span for span in fixed if span.since and not (span.before or span.through)]
    if len(open_ended) < 2:
        return fixed
    starts = sorted({span.since for span in (*open_ended, *affected) if span.since}, key=lambda v: (numbers(v), v))
    ends = {start: next_branch(start, later) for start, later in pairwise(starts)}
    return [replace(span, before=ends.get(span.since, "")) if span in open_ended else span for span in fixed]


def apart(spans: list[Span]) -> list[Span]:
    """Start each range past the branch of the one below it, where several start together.

    "Before 12.7" and "before 13.6" name one fix for each branch. Read literally, the second would reopen 12.7.
    """
    by_start = defaultdict(list)
    for span in spans:
        if (span.before or span.through) and not span.after and not span.variant:
            by_start[span.since].append(span)
    floors = {}
    for together in by_start.values():
        together.sort(key=lambda span: numbers(span.before or span.through))
        for lower, higher in pairwise(together):
            end = higher.before or higher.through
            # 2.0-rc1 sorts below 2, so a range that ends in a pre-release cannot start at its branch
            if not _PRERELEASE.search(end) and (floor := next_branch(lower.before or lower.through, end)):
                floors[id(higher)] = floor
    if not floors:
        return spans
    raised = (replace(span, since=floors.get(id(span), span.since)) for span in spans)
    return [span for span in raised if not span.before or span.since != span.before]
