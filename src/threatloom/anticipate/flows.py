"""What the models learn from: attacks in their order, and the sets of techniques that reports list."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Literal
from zlib import crc32

from msgspec import Struct

from threatloom.ontology.names import words

Kind = Literal["flow", "plan", "story", "template"]
"""An Attack Flow; a list of steps; the order in which a report tells of techniques; what a language model wrote."""
MAX_SEEN = 200


class Flow(Struct, omit_defaults=True):
    name: str
    kind: Kind
    steps: list[str]
    """Each action's technique as its file had it, since ATT&CK renumbers; "" where it names none."""
    arrows: list[tuple[int, int]]
    id: str = ""
    """The file's own, which tells a new version of a flow from another of the same name."""
    written_by: str = ""
    """The language model of a template."""

    def __post_init__(self) -> None:
        if not all(0 <= end < len(self.steps) for arrow in self.arrows for end in arrow):
            raise ValueError("an arrow ends at no step")

    @property
    def family(self) -> str:
        """Flows whose names start alike mostly tell of one attacker, so one must not vouch for another."""
        return next(iter(words(self.name.replace("_", " "))), "")

    @property
    def digest(self) -> int:
        return crc32(repr((self.written_by, self.steps)).encode())

    def moves(self) -> set[tuple[str, str]]:
        return {(self.steps[a], self.steps[b]) for a, b in self.arrows if self.steps[a] and self.steps[b]}

    def histories(self) -> Iterator[tuple[list[str], str]]:
        """For each arrow: the techniques that lead up to it, its own start last, and the one that it points at."""
        before = defaultdict(list)
        for start, end in self.arrows:
            before[end].append(start)
        for start, end in self.arrows:
            if self.steps[start] and self.steps[end]:
                nearest, met = [start], {start, end}
                for step in nearest:
                    if len(nearest) < MAX_SEEN:
                        nearest += (new := [each for each in before[step] if each not in met])
                        met.update(new)
                yield [self.steps[step] for step in reversed(nearest) if self.steps[step]], self.steps[end]


class Library(Struct):
    flows: list[Flow] = []
    reports: list[list[str]] = []
    """The techniques of each report, in no order."""

    def joined(self, newer: "Library") -> "Library":
        """A flow replaces its earlier version, and any copy of itself."""
        replaced = {mark for flow in newer.flows for mark in _marks(flow)}
        flows = [flow for flow in self.flows if replaced.isdisjoint(_marks(flow))]
        reports = dict.fromkeys(tuple(sorted(set(report))) for report in [*self.reports, *newer.reports])
        return Library([*flows, *newer.flows], [list(report) for report in reports])

    def of(self, *kinds: Kind) -> list[Flow]:
        return [flow for flow in self.flows if flow.kind in kinds]

    def leading(self, place: Callable[[str], int | None], start: int, end: int) -> list[Flow]:
        """The real flows and plans with an arrow between two places."""
        return [
            flow
            for flow in self.of("flow", "plan")
            if any(place(a) == start and place(b) == end for a, b in flow.moves())
        ]


def chain(name: str, kind: Kind, steps: Sequence[str], id: str = "", written_by: str = "") -> Flow:
    return Flow(name, kind, list(steps), list(pairwise(range(len(steps)))), id, written_by)


def _marks(flow: Flow) -> list[tuple[object, ...]]:
    title = flow.kind, flow.name.casefold(), flow.written_by
    return [(*title, flow.id), (*title, frozenset(flow.moves()))]
