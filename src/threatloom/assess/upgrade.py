"""The lowest version that clears a component's findings."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cmp_to_key

from msgspec import Struct

from threatloom.assess.subject import Match
from threatloom.assess.unlisted import THOROUGH
from threatloom.ontology.ranges import Ranges
from threatloom.ontology.versions import Scheme, Version


class Stage(Struct):
    version: Version
    clears: set[str]


class Upgrade(Struct):
    fixes: dict[str, Version] = {}
    """The first version that clears each flaw."""
    whole: Stage | None = None
    on_branch: Stage | None = None
    """Where `whole` leaves the installed release branch: as far as that branch goes."""


class Planner:
    def __init__(self, scheme: Scheme, installed: Version, releases: Callable[[], list[Version]]) -> None:
        """`releases` gives the versions known to exist, in order. They serve where a flaw has no stated fix."""
        self._scheme = scheme
        self._installed = installed
        self._releases = releases
        self._order = cmp_to_key(self._compare)

    def plan(self, matches: list[Match]) -> Upgrade:
        fixes = {match.flaw: fix for match in matches if (fix := self._next_fix(match, self._installed))}
        fixable = [match for match in matches if match.flaw in fixes]
        if not fixable:
            return Upgrade()
        whole = self._stage(fixable, max(fixes.values(), key=self._order))
        for match in matches:  # no release is known to follow its last affected one, but the upgrade is past that
            ended = match.flaw not in fixes and any(r.last_included(self._installed) for r in self._own(match))
            if ended and not match.open_at(whole.version):
                fixes[match.flaw] = whole.version
                whole.clears.add(match.flaw)
        branch_of = self._scheme.branch
        branch = branch_of(self._installed)
        if branch_of(whole.version) != branch and (near := [m for m in fixable if branch_of(fixes[m.flaw]) == branch]):
            staying = self._stage(near, max((fixes[match.flaw] for match in near), key=self._order), branch)
            return Upgrade(fixes, whole, staying)
        return Upgrade(fixes, whole)

    def _stage(self, matches: list[Match], version: Version, branch: object = None) -> Stage:
        """One flaw's fix can land in a later range of another's, so rise until none is open."""
        while True:
            still_open = [match for match in matches if match.open_at(version)]
            later = [fix for match in still_open if (fix := self._next_fix(match, version))]
            if not (later := [fix for fix in later if branch in (None, self._scheme.branch(fix))]):
                return Stage(version, {match.flaw for match in matches} - {match.flaw for match in still_open})
            version = max(later, key=self._order)

    def _next_fix(self, match: Match, start: Version) -> Version | None:
        parse, branch_of = self._scheme.parse, self._scheme.branch
        later = [fix for stated in match.fixes if (fix := parse(stated.text)) and self._compare(fix, start) > 0]
        if len(later) > 1:
            later.sort(key=self._order)
        stated = next((fix for fix in later if not match.open_at(fix)), None)
        if stated and (len(match.fixes) == 1 or branch_of(stated) == branch_of(start)):
            return stated
        # "Through 7.2.4" beside another branch's fix: this branch's next release is the nearer way out.
        return self._first_release_past(match, start) or stated

    def _first_release_past(self, match: Match, start: Version) -> Version | None:
        """Only within the branch where the affected versions end: nothing says that another has the fix."""
        scheme = self._scheme
        if not match.ranges or not all(ranges.has_bounds and not ranges.unbounded for ranges in match.ranges):
            return None
        listed = [entry for ranges in self._own(match) for entry, _ in ranges.listed]
        if scheme.name == "cisco" and 0 < len(listed) < THOROUGH:
            return None
        # A release in a gap of a list is more likely overlooked than fixed, so start above the list.
        ends = [entry for entry in listed if scheme.branch(entry) == scheme.branch(start)]
        ends += [end for ranges in self._own(match) if (end := ranges.last_included(start))]
        if not ends:
            return None
        last = max([start, *ends], key=lambda version: version.key)
        releases = self._releases()
        for index in range(bisect_right(releases, last.key, key=lambda version: version.key), len(releases)):
            release = releases[index]
            if _line(release) != _line(last) and scheme.branch(release) != scheme.branch(last):
                if release.numbers[:2] != last.numbers[:2]:
                    break
            elif release.line == last.line and not _is_typo(release, last) and not match.open_at(release):
                return release
        return None

    def _own(self, match: Match) -> list[Ranges]:
        """A component may be known both as a package and as a product, whose versions do not compare."""
        return [ranges for ranges in match.ranges if ranges.scheme is self._scheme]

    def _compare(self, version: Version, other: Version) -> int:
        return self._scheme.compare(version, other) or 0


def _line(version: Version) -> tuple[int, ...]:
    """A product numbered 4.7, 4.8, 4.9 has no branches within 4."""
    return version.numbers[: 2 if len(version.numbers) > 2 else 1]


def _is_typo(release: Version, last: Version) -> bool:
    """Feeds hold versions such as 15.2(234k)E. What follows 15.2(7)E is not thirty times its number."""
    differing = next(((a, b) for a, b in zip(release.numbers, last.numbers, strict=False) if a != b), (0, 0))
    return differing[0] > 10 * (differing[1] + 10)
