"""Which flaws will be exploited."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from threatloom.api.base import Base, each_of

if TYPE_CHECKING:
    from datetime import date

    from threatloom.forecast.results import Forecast


class Forecasting(Base):
    def forecast(
        self,
        ids: str | Sequence[str] = (),
        *,
        as_of: str | date | None = None,
        top: int | None = None,
        warn: Callable[[str], None] | None = None,
    ) -> list[Forecast]:
        """The chance of first exploitation within 30 days: for these CVEs, or for the `top` (20) likeliest.

        With `as_of`, only what was known by the end of that day is used. `warn` hears of absent and stale feeds.
        """
        from threatloom.forecast.request import run_request

        day = None if as_of is None else str(as_of)
        with self._reading() as db:
            return run_request(db, self.db, each_of(ids), day, top, warn or (lambda _: None))
