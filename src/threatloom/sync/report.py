"""What a sync did."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much of it is done, and out of how much if that is known."""


class Skipped(Struct):
    file: str
    kind: Literal["unsupported", "record"]
    reason: str
    record: str | None = None


class Failure(Struct):
    source: str
    """A file, an address or a feed."""
    kind: Literal["input", "download"]
    reason: str


class SyncReport(Struct):
    files: int = 0
    unchanged_files: int = 0
    records: dict[str, int] = {}
    """How many were read, by feed."""
    changed: int = 0
    """How many of those were new to the graph, or newer than its copy."""
    inferred: int = 0
    """How many recent or changed CVEs had their gaps filled."""
    broken_records: int = 0
    skipped: list[Skipped] = []
    failures: list[Failure] = []
    warnings: list[str] = []
    seconds: float = 0
