"""Decoding that every reader shares: a broken file raises InputError, and a broken record becomes `Broken`."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

import msgspec

from threatloom.errors import InputError
from threatloom.files import Document
from threatloom.ontology.records import Broken

T = TypeVar("T")
R = TypeVar("R")

RECORD_FAULTS = (msgspec.DecodeError, ValueError, OverflowError, RecursionError)
"""What converting one bad record may raise."""

_ID = re.compile(rb'"(?:id|ID|cveID|cveId)"\s*:\s*"([^"]{1,80})"')


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape, strict=False)


def decode(data: bytes | msgspec.Raw, shape: type[T]) -> T:
    """Decode JSON as `shape`, taking numbers written as strings."""
    decoded: T = _decoder(shape).decode(data)  # type: ignore[arg-type]
    return decoded


def decode_file(document: Document, shape: type[T]) -> T:
    try:
        return decode(document.read(), shape)
    except RECORD_FAULTS as error:
        raise InputError(f"it is not the JSON that it starts as: {error}") from error


def convert_each(
    raws: Iterable[msgspec.Raw],
    shape: type[T],
    convert: Callable[[T], R],
    decoding: Callable[[msgspec.Raw, type[T]], T] = decode,
) -> Iterator[R | Broken]:
    """Decode and convert each JSON record on its own, so that a broken one costs only itself."""
    for number, raw in enumerate(raws, 1):
        try:
            yield convert(decoding(raw, shape))
        except RECORD_FAULTS as error:
            named = _ID.search(bytes(raw))
            yield Broken(named[1].decode(errors="replace") if named else f"record {number}", str(error))
