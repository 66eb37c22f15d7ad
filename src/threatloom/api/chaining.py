"""Which flaws enable which."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from threatloom.api.base import Base, check_counts

if TYPE_CHECKING:
    from threatloom.assess.chains.reader import ConditionReader
    from threatloom.assess.chains.results import Partners, Pattern

_MOST_INFERRED = 100


class Chaining(Base):
    def chains(self, flaw: str, *, top: int = 10) -> Partners:
        """A flaw's conditions, the flaws that it enables, and those that enable it, best first."""
        from threatloom.assess.chains.partners import Finder

        check_counts(top=top)
        with self._conditions() as reader:
            return Finder(reader).partners(flaw, top)

    def chain_patterns(self, *, top: int = 10) -> list[Pattern]:
        """The pairs of weaknesses that recur as chains among exploited flaws, best first."""
        from threatloom.assess.chains.patterns import mine_patterns

        check_counts(top=top)
        with self._conditions() as reader:
            return mine_patterns(reader, top)

    @contextmanager
    def _conditions(self) -> Iterator[ConditionReader]:
        from threatloom.assess.chains.reader import ConditionReader
        from threatloom.infer.inferrer import inferring

        with self._reading() as db, inferring(db, self.db) as inferrer:
            yield ConditionReader(inferrer, self.db, _MOST_INFERRED)
