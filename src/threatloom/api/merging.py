"""The user's word on which ids are one thing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threatloom.api.base import Base

if TYPE_CHECKING:
    from threatloom.graph.merges import MergeRule


class Merging(Base):
    def merge(self, node: str, into: str, *, reason: str = "", author: str | None = None) -> MergeRule:
        """Make two ids one thing, for good, whatever entity resolution finds."""
        return self._rule(node, into, True, reason, author)

    def unmerge(self, node: str, other: str | None = None, *, reason: str = "", author: str | None = None) -> MergeRule:
        """Keep `node` apart from `other`, or from whatever it is merged into, for good."""
        return self._rule(node, other, False, reason, author)

    def merge_rules(self) -> list[MergeRule]:
        from threatloom.graph.merge_rules import read_rules

        return read_rules(self._user().path)

    def _rule(self, node: str, other: str | None, same: bool, reason: str, author: str | None) -> MergeRule:
        from threatloom.graph.merge_rules import new_rule, store_rule

        with self._reading() as db:
            rule = new_rule(db, node, other, same, reason, author)
        store_rule(self._user().path, rule)
        return rule
