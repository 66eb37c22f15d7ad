"""The attacker's next step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from threatloom.api.base import Base, StrPath, check_counts, each_of, paths_of

if TYPE_CHECKING:
    from threatloom.anticipate.results import Change, Listed, NextStep
    from threatloom.sync.report import Progress


class Anticipating(Base):
    def next(
        self, techniques: str | Sequence[str], *, top: int = 10, method: str = "default", repeats: bool = False
    ) -> list[NextStep]:
        """The likely next techniques after these ids or names, of which the latest comes last.

        With `repeats`, one that was seen earlier may come again.
        """
        from threatloom.anticipate.outlook import next_steps

        check_counts(top=top)
        with self._reading() as db:
            return next_steps(db, self.db, each_of(techniques), top, method.lower(), repeats)

    def flows(self, *, shipped: bool = False) -> list[Listed]:
        """The user's flows and templates; with `shipped`, also those that come with Threatloom."""
        from threatloom.anticipate.keeping import list_flows

        return list_flows(self.db, shipped)

    def add_flows(self, paths: StrPath | Sequence[StrPath]) -> Change:
        """Keep the Attack Flows in these files, folders or archives. `next` counts them at once."""
        from threatloom.anticipate.keeping import add_flows

        with self._reading() as db:
            return add_flows(db, self.db, paths_of(paths))

    def remove_flows(
        self, names: str | Sequence[str] = (), *, templates: bool = False, reports: bool = False
    ) -> Change:
        """Remove flows by name; or with `templates`, the templates of the groups named, or of all.

        `reports` removes all of the user's unordered sets of techniques, which have no names.
        """
        from threatloom.anticipate.keeping import remove_flows

        return remove_flows(self.db, each_of(names), templates, reports)

    def templates(
        self, groups: str | Sequence[str] = (), *, count: int = 3, progress: Progress | None = None
    ) -> Change:
        """Have the configured LLM write `count` attack templates for each of these groups, or for every group."""
        from threatloom.anticipate.templates import write_templates

        with self._reading() as db:
            return write_templates(db, self.db, each_of(groups), count, progress or (lambda *_: None))
