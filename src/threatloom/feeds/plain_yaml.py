"""YAML read as JSON would be, except that every scalar but null stays text: the version 1.10 is not a number."""

import re
from typing import Any

import yaml

MAX_DEPTH = 50
MAX_ALIASES = 50


class _Loader(yaml.CBaseLoader):
    pass


_Loader.add_implicit_resolver("null", re.compile(r"(?:~|null|Null|NULL|)$"), ["~", "n", "N", ""])
_Loader.add_constructor("null", lambda loader, node: None)


def load(data: bytes) -> Any:
    """Raise ValueError for anything but one document of modest shape."""
    try:
        _check_shape(data)
        return yaml.load(data, _Loader)
    except yaml.YAMLError as error:
        raise ValueError(f"it is not well-formed YAML: {error}") from error


def _check_shape(data: bytes) -> None:
    """The C loader recurses without a limit and would crash the process, and aliases multiply a document's size."""
    depth = aliases = 0
    for event in yaml.parse(data, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_DEPTH or aliases > MAX_ALIASES:
            raise ValueError(f"it has more than {MAX_DEPTH} levels of nesting or {MAX_ALIASES} aliases")
