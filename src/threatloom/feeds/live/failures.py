"""Going on past a part that fails, and saying so at the end."""

from collections.abc import Iterator
from contextlib import contextmanager

from threatloom.errors import DownloadError, InputError

FAULTS = (DownloadError, InputError, OSError)
"""What one file can do wrong: not arrive, not load, or not fit on the disk."""

_SHOWN = 5


class Failures:
    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}

    @contextmanager
    def of(self, part: str) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            self.reasons[part] = str(error)

    def raise_any(self) -> None:
        if self.reasons:
            raise DownloadError(self.summary())

    def summary(self) -> str:
        """One line for them all, naming together the parts that failed for the same reason."""
        parts: dict[str, list[str]] = {}
        for part, reason in self.reasons.items():
            parts.setdefault(reason, []).append(part)
        return _some([f"{_some(names, ', ')}: {reason}" for reason, names in parts.items()], "; ")


def _some(items: list[str], separator: str) -> str:
    rest = [f"and {len(items) - _SHOWN} more"] if len(items) > _SHOWN else []
    return separator.join(items[:_SHOWN] + rest)
