"""Users' own descriptions to infer from: JSON Lines of `id` and `description`, or a JSON list of the same."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from threatloom.errors import InputError
from threatloom.files import documents
from threatloom.infer.stated import Stated

_EXAMPLE = '{"id": "CVE-2099-0001", "description": "..."}'


def read_descriptions(path: Path) -> list[Stated]:
    try:
        flaws = [_flaw(place, item) for document in documents(path) for place, item in _items(document.text())]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if not flaws:
        raise InputError(f"{path} is empty; give it lines such as {_EXAMPLE}")
    return flaws


def _items(text: str) -> Iterator[tuple[str, object]]:
    if text.lstrip().startswith("["):
        yield from ((f"item {number}", item) for number, item in enumerate(_decoded("it", text), 1))  # type: ignore[var-annotated, arg-type]
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"line {number}", _decoded(f"line {number}", line)


def _decoded(place: str, text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{place} cannot be read ({error}); each line must be like {_EXAMPLE}") from error


def _flaw(place: str, item: object) -> Stated:
    fields = {name.strip().lower(): value for name, value in item.items()} if isinstance(item, dict) else {}
    if "description" not in fields or not isinstance(text := fields["description"] or "", str):
        raise InputError(f"{place} has no text as its description; it must be like {_EXAMPLE}")
    name = fields.get("id")
    return Stated(place if name is None else str(name).strip(), text)
