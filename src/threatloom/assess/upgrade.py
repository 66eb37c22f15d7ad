"""The lowest version that clears a component's findings."""

from collections.abc import Callable
from functools import cmp_to_key

from msgspec import Struct

from threatloom.assess.subject import Match
from threatloom.ontology.versions import Scheme, Version


class Upgrade(Struct):
    version: Version | None = None
    clears: set[str] = set()
    on_branch: Version | None = None
    on_branch_clears: int = 0
    fixes: dict[str, Version] = {}
    """The first version that clears each flaw."""


class Planner:
    def __init__(self, scheme: Scheme, installed: Version, releases: Callable[[], list[Version]]) -> None:
        """`releases` gives the versions known to exist, in order. They serve where a flaw has no stated fix."""
        self._scheme = scheme
        self._installed = installed
        self._releases = releases
        self._order = cmp_to_key(self._compare)

    def plan(self, matches: list[Match]) -> Upgrade:
        scheme = self._scheme
        upgrade = Upgrade(fixes={m.flaw: fix for m in matches if (fix := self._next_fix(m, self._installed))})
        fixable = [match for match in matches if match.flaw in upgrade.fixes]
        if not fixable:
            return upgrade
        version = upgrade.version = self._settle(fixable, max(upgrade.fixes.values(), key=self._order))
        upgrade.clears = {match.flaw for match in fixable if not match.open_at(version)}

        branch = scheme.branch(self._installed)
        near = [match for match in fixable if scheme.branch(upgrade.fixes[match.flaw]) == branch]
        if near and scheme.branch(version) != branch:
            staying = self._settle(near, max((upgrade.fixes[match.flaw] for match in near), key=self._order))
            if scheme.branch(staying) == branch:
                upgrade.on_branch = staying
                upgrade.on_branch_clears = sum(not match.open_at(staying) for match in fixable)
        return upgrade

    def _settle(self, matches: list[Match], version: Version) -> Version:
        """One flaw's fix can land in a later range of another's, so rise until none is open."""
        while later := [fix for m in matches if m.open_at(version) and (fix := self._next_fix(m, version))]:
            version = max(later, key=self._order)
        return version

    def _next_fix(self, match: Match, start: Version) -> Version | None:
        parse = self._scheme.parse
        later = [fix for stated in match.fixes if (fix := parse(stated.text)) and self._above(fix, start)]
        if len(later) > 1:
            later.sort(key=self._order)
        for fix in later:
            if not match.open_at(fix):
                return fix
        return None if self._scheme.appliance or match.by_name else self._first_release_past(match, start)

    def _first_release_past(self, match: Match, start: Version) -> Version | None:
        scheme = self._scheme
        if any(r.unbounded or r.unreadable for r in match.ranges) or not match.ranges:
            return None
        branch = scheme.branch(start)
        # A release in a gap of a list is more likely overlooked than fixed.
        listed = [entry for ranges in match.ranges for entry, _ in ranges.listed]
        for release in self._releases():
            if self._above(release, start) and not match.open_at(release):
                rivals = [
                    entry for entry in listed if scheme.branch(release) != branch or scheme.branch(entry) == branch
                ]
                if all(self._above(release, entry) for entry in rivals):
                    return release
        return None

    def _above(self, version: Version, other: Version) -> bool:
        return self._compare(version, other) > 0

    def _compare(self, version: Version, other: Version) -> int:
        return self._scheme.compare(version, other) or 0
