"""The user's own flows and templates. They have a file to themselves, so no rebuild or training can lose them."""

import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import msgspec
from filelock import FileLock

from threatloom.anticipate.flows import Library
from threatloom.errors import ThreatloomError
from threatloom.files import replacing

SHIPPED = Path(__file__).parent / "shipped.flows.xz"
FORMAT = 1


class _Stored(Library, kw_only=True):
    format: int


def shelf_path(graph: Path) -> Path:
    return graph.with_name(f"{graph.name}.flows")


@cache
def shipped_library() -> Library:
    """Shared between callers, so treat it as read-only."""
    return _decoded(lzma.decompress(SHIPPED.read_bytes()), SHIPPED)


def own_library(graph: Path) -> Library:
    path = shelf_path(graph)
    return _decoded(path.read_bytes(), path) if path.exists() else Library()


@contextmanager
def changing(graph: Path) -> Iterator[Library]:
    """What the caller leaves in the library is saved, whole or not at all."""
    path = shelf_path(graph)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        library = own_library(graph)
        yield library
        with replacing(path) as file:
            file.write(msgspec.json.encode(_Stored(library.flows, library.reports, format=FORMAT)))


def _decoded(content: bytes, path: Path) -> Library:
    try:
        stored = msgspec.json.decode(content, type=_Stored)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ThreatloomError(
            f"{path} is damaged: {error}. Restore it, or delete it and add the flows again"
        ) from error
    if stored.format > FORMAT:
        raise ThreatloomError(f"{path} was written by a newer Threatloom; upgrade this one")
    return Library(stored.flows, stored.reports)
