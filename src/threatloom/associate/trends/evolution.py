"""The evolution kernel: how like each epoch's flaws are to those of the epoch before.

It sums, over all pairs of one flaw from each, how far their weaknesses agree times whether they have the same vendor.
That is a dot product of the epochs' counts of (weakness, vendor), so no pair is ever formed.
"""

from collections import Counter, defaultdict
from math import sqrt

import numpy as np

from threatloom.associate.trends.chronicle import Chronicle
from threatloom.associate.trends.days import Ints, period_starts, written
from threatloom.associate.trends.report import Epoch, Shift

MIN_FLAWS, MIN_SHARE = 20, 1 / 3
"""How many of an epoch's flaws must have a weakness and a product."""
_SHIFTS = 3
_CLEAR = 3
"""How many standard errors make a shift."""


class _State:
    def __init__(self) -> None:
        self.flaws = 0
        self.features: dict[tuple[int, int], float] = defaultdict(float)
        self.nodes: Counter[int] = Counter()

    def add(self, weaknesses: list[int], vendor: int) -> None:
        self.flaws += 1
        self.nodes.update([*weaknesses, vendor])
        for weakness in weaknesses:
            self.features[weakness, vendor] += len(weaknesses) ** -0.5

    def dot(self, other: "_State") -> float:
        return sum(weight * other.features.get(feature, 0) for feature, weight in self.features.items())

    def norm(self) -> float:
        """Without each flaw's likeness to itself, which would make small epochs look unlike any other."""
        return sqrt(max(self.dot(self) - self.flaws, 1) * self.flaws / (self.flaws - 1))


def evolution(chronicle: Chronicle, flaws: Ints, dates: Ints, vendors: Ints, scale: str) -> list[Epoch]:
    heads, tails = chronicle.weaknesses
    weaknesses, wanted = defaultdict(list), np.isin(heads, flaws)
    for flaw, weakness in zip(heads[wanted].tolist(), tails[wanted].tolist(), strict=True):
        weaknesses[flaw].append(weakness)
    states: dict[int, _State] = defaultdict(_State)
    starts = period_starts(dates, scale).tolist()
    totals = Counter(starts)
    for flaw, start, vendor in zip(flaws.tolist(), starts, vendors.tolist(), strict=True):
        if vendor and flaw in weaknesses:
            states[start].add(weaknesses[flaw], vendor)
    epochs, before = [], None
    for start, state in sorted(states.items()):
        if state.flaws < max(MIN_FLAWS, MIN_SHARE * totals[start]):
            continue
        day = written(start)
        epoch = Epoch(day[:4] if scale == "year" else f"{day[:4]}-Q{int(day[5:7]) // 3 + 1}", state.flaws, None, [], [])
        if before:
            epoch.kernel = round(min(state.dot(before) / state.norm() / before.norm(), 1), 3)
            epoch.rising, epoch.falling = _shifts(chronicle, before, state)
        epochs.append(epoch)
        before = state
    return epochs if len(epochs) > 1 else []


def _shifts(chronicle: Chronicle, before: _State, after: _State) -> tuple[list[Shift], list[Shift]]:
    clear = {}
    for node in before.nodes.keys() | after.nodes.keys():
        was, now = before.nodes[node] / before.flaws, after.nodes[node] / after.flaws
        pooled = (before.nodes[node] + after.nodes[node]) / (before.flaws + after.flaws)
        if abs(now - was) > _CLEAR * sqrt(pooled * (1 - pooled) * (1 / before.flaws + 1 / after.flaws)):
            clear[node] = round(was, 3), round(now, 3)
    shifts = [Shift(name, *clear[node]) for node, name in chronicle.ids(clear).items()]
    shifts.sort(key=lambda each: (-abs(each.after - each.before), each.id))
    rising = [each for each in shifts if each.after > each.before]
    return rising[:_SHIFTS], [each for each in shifts if each.after < each.before][:_SHIFTS]
