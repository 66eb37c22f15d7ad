"""The chosen fixes as changes to make, in order, each with the risk that is left after it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from threatloom.assess.chains.attack_graph import Arc, AttackGraph
from threatloom.assess.chains.fixes import Fix, mitigation_text, upgrade_text
from threatloom.assess.chains.folding import Unit, choose_fixes, fix_of
from threatloom.assess.chains.reader import ConditionReader
from threatloom.assess.chains.results import Cut
from threatloom.assess.chains.search import Routes
from threatloom.assess.chains.steps import rounded
from threatloom.assess.labels import component_key, product_name
from threatloom.assess.ranking import VALUE_WEIGHTS
from threatloom.assess.report import Step

_MOST_TRIED_ALONE = 100


class _Change(Struct):
    fixed_in: str | None
    action: str
    units: list[Unit] = []
    arcs: list[int] = []
    likeliest: float = 0
    """The cost of the best route that it closes."""
    risk_alone: float = 0
    choke_point: bool = False


class Plan:
    def __init__(self, graph: AttackGraph, routes: Routes, reader: ConditionReader) -> None:
        self._routes = routes
        self._reader = reader
        targets = [peers for peers in graph.peers if peers.breach]
        self._breaches = np.array([peers.breach for peers in targets], np.int64)
        self._counts = np.array([len(peers.members) for peers in targets], np.int64)
        self._values = self._counts * np.array([VALUE_WEIGHTS[peers.members[0].value] for peers in targets])
        self._into: dict[int, list[Arc]] = defaultdict(list)
        for arc in routes.search.arcs:
            if not arc.peers:
                self._into[arc.tail].append(arc)
        units, self.minimal = choose_fixes(graph, routes.search.arcs)
        self.cuts: list[Cut] = []
        self.steps: list[Step] = []
        """The upgrades among `cuts`, for each asset."""
        closed = np.zeros(len(routes.search.arcs), np.bool_)
        self.risk, reached = self._left(closed)
        changes = sorted(self._changes(units), key=lambda change: change.likeliest)
        for place, change in enumerate(changes):
            change.risk_alone = self.risk
            if place < _MOST_TRIED_ALONE:
                closed[change.arcs] = True
                change.risk_alone, left = self._left(closed)
                change.choke_point = left < reached
                closed[change.arcs] = False
        for change in sorted(changes, key=lambda change: (not change.choke_point, change.risk_alone)):
            closed[change.arcs] = True
            self._add(change, *self._left(closed))

    def _left(self, closed: NDArray[np.bool_]) -> tuple[float, int]:
        """The risk, and the number of targets that can be reached."""
        costs = self._routes.search.forward(closed)[self._breaches]
        return rounded(float(np.exp(-costs) @ self._values)), int(self._counts[np.isfinite(costs)].sum())

    def _changes(self, units: list[Unit]) -> Iterable[_Change]:
        changes: dict[Hashable, _Change] = {}
        of_unit: dict[object, _Change] = {}
        texts = {fix: self._text(fix) for fix in {fix for _, fix in units}}
        for unit in units:
            found = unit[1].found
            key = component_key(found.id, found.name), texts[unit[1]]
            change = of_unit[unit] = changes.get(key) or changes.setdefault(key, _Change(*texts[unit[1]]))
            change.units.append(unit)
        for place, arc in enumerate(self._routes.search.arcs):
            if closing := of_unit.get((arc.peers, fix_of(arc))):
                closing.arcs.append(place)
        for change in changes.values():
            change.likeliest = float(self._routes.through[change.arcs].min())
        return changes.values()

    def _text(self, fix: Fix) -> tuple[str | None, str]:
        if fix.steps:
            return upgrade_text(fix)
        known = self._reader.all_of([finding.vulnerability for finding in fix.findings])
        switches = {
            flaw: f"turn {'off' if setting.enabled else 'on'} {setting.name}"
            for flaw, conditions in known.items()
            for setting in conditions.settings[::-1]
            if not setting.only_for_code
        }
        return None, mitigation_text(fix, [switches.get(finding.vulnerability) for finding in fix.findings])

    def _add(self, change: _Change, risk: float, targets: int) -> None:
        fixes = list(dict.fromkeys(fix for _, fix in change.units))
        members = {member: None for peers, _ in change.units for member in peers.members}
        first = fixes[0]
        self.cuts.append(
            Cut(
                kind="upgrade" if first.steps else "mitigation",
                component=product_name(first.found.name, first.found.version),
                assets=sorted(member.name for member in members),
                versions=sorted({fix.found.version for fix in fixes} - {""}),
                fixed_in=change.fixed_in,
                action=change.action,
                owners=sorted({member.owner for member in members} - {""}),
                vulnerabilities=list({f.vulnerability: None for fix in fixes for f in fix.findings}),
                doubt=first.doubt if all(fix.doubt for fix in fixes) else None,
                close=[] if first.steps else self._links(change),
                choke_point=change.choke_point,
                risk_left=risk,
                targets_left=targets,
            )
        )
        for peers, fix in change.units:
            steps = [replace(step, cut=len(self.cuts), risk_left=risk, doubt=fix.doubt) for step in fix.steps]
            self.steps += [replace(s, asset=m.name, owner=m.owner or None) for m in peers.members for s in steps]

    def _links(self, change: _Change) -> list[str]:
        """The links between zones by which the flaws can be come at. Failing those, the way from within the zone."""
        arcs = self._routes.search.arcs
        doors = {arc.head for arc in (arcs[place] for place in change.arcs)}
        # A flaw that needs a login is behind the same doors as those that give one.
        owners = {peers for peers, _ in change.units}
        doors |= {arc.head for arc in arcs if arc.peers in owners} if not doors & self._into.keys() else set()
        ways = [arc for door in doors for arc in self._into.get(door, ())]
        ways += [outer for arc in ways if not arc.via for outer in self._into.get(arc.head, ())]
        texts = sorted({arc.via for arc in ways if arc.via})
        return [text for text in texts if not text.startswith("within ")] or texts
