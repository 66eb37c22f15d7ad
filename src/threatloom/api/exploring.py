"""Looking things up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threatloom.api.base import Base, check_counts
from threatloom.errors import InputError

if TYPE_CHECKING:
    from threatloom.graph.page import Page
    from threatloom.graph.paths import Connection
    from threatloom.graph.search import Hit


class Exploring(Base):
    def show(self, name: str, *, relation: str | None = None, page: int = 1, limit: int = 500) -> Page:
        """One node, by id or name, with up to `limit` edges of each relation."""
        from threatloom.graph.page import read_page
        from threatloom.infer.inferrer import inferring
        from threatloom.infer.showing import TAILS, add_inferred

        check_counts(page=page, limit=limit)
        with self._reading() as db:
            found = read_page(db, name, relation, page, limit)
            if found.kind in ("vulnerability", *TAILS):
                with inferring(db, self.db) as inferrer:
                    add_inferred(found, inferrer, relation, limit)
        if page > found.pages:
            raise InputError(f"there is no page {page}: {found.id} has {found.pages}")
        return found

    def search(
        self,
        text: str = "",
        *,
        kind: str | None = None,
        since: str | None = None,
        until: str | None = None,
        min_score: float | None = None,
        exploited: bool = False,
        linked_to: str | None = None,
        retired: bool = False,
        page: int = 1,
        limit: int = 20,
    ) -> list[Hit]:
        """Nodes that have every word of `text`, best first. Rejected and revoked ones need `retired`."""
        from threatloom.graph.search import Filters, search

        check_counts(page=page, limit=limit)
        filters = Filters(kind, since, until, min_score, exploited, linked_to, retired)
        with self._reading() as db:
            return search(db, text, filters, page, limit)

    def path(self, start: str, end: str, *, max_hops: int = 6, limit: int = 3) -> Connection:
        """Up to `limit` paths, the most relevant first."""
        from threatloom.graph.paths import find_paths

        check_counts(max_hops=max_hops, limit=limit)
        with self._reading() as db:
            return find_paths(db, start, end, max_hops, limit)
