"""Reports."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from threatloom.api.base import Base, StrPath, each_of

if TYPE_CHECKING:
    from threatloom.extract.results import Reading
    from threatloom.extract.run import Forgotten


class Reports(Base):
    def read(
        self,
        sources: StrPath | Sequence[StrPath],
        *,
        method: str = "default",
        dry_run: bool = False,
        with_text: bool = False,
    ) -> list[Reading]:
        """Read reports into the graph from files, folders, URLs and news feeds.

        A document that cannot be read does not stop the others: see its `status` and `reason`.
        The `method` "llm" also asks the configured language model; "shipped" sets aside one that you trained.
        """
        return list(self.read_each(sources, method=method, dry_run=dry_run, with_text=with_text))

    def read_each(
        self,
        sources: StrPath | Sequence[StrPath],
        *,
        method: str = "default",
        dry_run: bool = False,
        with_text: bool = False,
    ) -> Iterator[Reading]:
        """As `read`, in memory that does not grow with the folder. It holds the sync lock until it is exhausted."""
        from threatloom.extract.run import read_reports

        return read_reports(
            self.db, self._reading(), each_of(sources), method=method, dry_run=dry_run, with_text=with_text
        )

    def forget(self, report: StrPath) -> list[Forgotten]:
        """Take out all that a report added, by its id or by the file, folder or URL that it was read from."""
        from threatloom.extract.run import forget_reports

        return forget_reports(self.db, os.fspath(report))
