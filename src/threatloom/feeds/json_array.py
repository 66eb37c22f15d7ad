"""Reading the one long array of a JSON document in bounded memory, at the decoder's full speed."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw

from threatloom.errors import InputError
from threatloom.files import Document

MAX_PENDING_BYTES = 64 * 1024**2
"""How much may pass without a complete item."""

_FIRST_KEY = re.compile(rb'\s*(\{\s*"\w+"\s*:)')
_items = msgspec.json.Decoder(list[Raw]).decode


class _Ending(msgspec.Struct):
    items: list[Raw] = msgspec.field(name="")


def array_items(document: Document, start: int) -> Iterator[list[Raw]]:
    """Batches of the items of a top-level object's array, whose first item is at byte `start` of the head.

    Items open alike, so the text is cut where the first one's opening recurs. A cut inside an item does not decode,
    and is then not taken.
    """
    opening = found[1] if (found := _FIRST_KEY.match(document.head, start)) else b"{"
    chunks = document.chunks()
    pending = next(chunks)[start:]
    retry_at = 0
    for chunk in chunks:
        pending += chunk
        if len(pending) < retry_at:
            continue
        cut, items = _complete_items(pending, opening)
        pending = pending[cut:]
        retry_at = 0 if cut else 2 * len(pending)
        if len(pending) > MAX_PENDING_BYTES:
            raise InputError(f"it is malformed, or has a record of over {MAX_PENDING_BYTES >> 20} MiB")
        yield items
    try:
        yield msgspec.json.decode(b'{"":[' + pending, type=_Ending).items
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"it is cut short, or is not valid JSON: {str(error).partition(' (byte')[0]}") from error


def _complete_items(text: bytes, opening: bytes) -> tuple[int, list[Raw]]:
    cut = len(text)
    for _ in range(8):
        if (cut := text.rfind(opening, 1, cut)) < 0:
            break
        comma = max(0, text.rfind(b",", 0, cut))
        if text[comma + 1 : cut].strip():
            continue
        try:
            return cut, _items(b"".join((b"[", memoryview(text)[:comma], b"]")))
        except (msgspec.DecodeError, RecursionError):
            continue
    return 0, []
