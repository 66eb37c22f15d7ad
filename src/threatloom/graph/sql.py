"""Passing a list to a query."""

from collections.abc import Iterable

import msgspec

EACH = "(SELECT value FROM json_each(?))"
"""Follows IN, and takes `listed(values)`."""


def listed(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()
