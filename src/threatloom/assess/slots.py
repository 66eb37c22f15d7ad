"""Versions that a set of statements cannot tell apart, so that an estate's many builds of a browser cost little."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable

from threatloom.ontology.ranges import Ranges
from threatloom.ontology.versions import Version


class Slots:
    """Two versions share a slot when they stand between the same named versions, and on the same named branch."""

    __slots__ = ("_bases", "_branches", "_keys", "_parts", "_usable")

    def __init__(self, stated: Iterable[Ranges]) -> None:
        stated = list(stated)
        named = [version for ranges in stated for version in ranges.named()]
        self._usable = all(ranges.is_plain() for ranges in stated)
        self._parts = max(2, stated[0].scheme.branch_parts)
        self._keys = sorted({version.key for version in named})
        self._bases = {version.base for version in named}
        self._branches = {version.numbers[:parts] for version in named for parts in (1, 2, 3)}
        self._branches.update(prefix for ranges in stated for prefix in ranges.prefixes())

    def of(self, version: Version) -> Hashable:
        if not self._usable:
            return version.text
        if version.base in self._bases:
            return version.key, version.line
        branch = version.numbers[: self._parts]
        while branch and branch not in self._branches:
            branch = branch[:-1]
        return bisect_left(self._keys, version.key), branch, version.line, len(version.numbers) < 3
