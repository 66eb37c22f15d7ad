"""Passing a list, or what a user typed, to a query."""

from collections.abc import Iterable

import msgspec

EACH = "(SELECT value FROM json_each(?))"
"""Follows IN, and takes `listed(values)`."""

read_numbers = msgspec.json.Decoder(list[int]).decode
"""Reads the numbers of a `json_group_array`."""


def listed(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def bindable(typed: str) -> str:
    """An argument may hold bytes that are not text, and SQLite's functions stop at a NUL."""
    return typed.encode(errors="replace").decode().replace("\0", " ")
