"""Decoding that the readers share: a broken file names its line, and a broken record costs only itself."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from threatloom.assess.inventories.model import Component
from threatloom.errors import InputError
from threatloom.feeds.decoding import RECORD_FAULTS, decode
from threatloom.files import Document

if TYPE_CHECKING:
    from lxml.etree import _Element

T = TypeVar("T")

_NAME = re.compile(rb'"(?:name|Name|PkgName)"\s*:\s*"([^"]{1,200})"')


def decode_json(data: bytes, shape: Any) -> Any:
    try:
        return decode(data, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"a part of it has the wrong shape: {error}") from error
    except RECORD_FAULTS as error:
        byte = re.search(r" \(byte (\d+)\)", str(error))
        offset = int(byte[1]) if byte else len(data)
        line, column = data.count(b"\n", 0, offset) + 1, offset - data.rfind(b"\n", 0, offset)
        cause = str(error).removesuffix(byte[0] if byte else "")
        raise InputError(f"line {line}, column {column}: {cause}") from error


def records(raws: Iterable[msgspec.Raw] | None, shape: type[T], noun: str, broken: list[Component]) -> Iterator[T]:
    """Each record that decodes. The others are added to `broken`, so that they are listed as unchecked."""
    for number, raw in enumerate(raws or (), 1):
        try:
            yield decode(raw, shape)
        except RECORD_FAULTS as error:
            named = _NAME.search(bytes(raw))
            name = named[1].decode(errors="replace") if named else f"{noun} {number}"
            broken.append(Component(name, fault=f"{noun} {number} cannot be read: {error}"))


def stream_xml(document: Document, *tags: str) -> Iterator["_Element"]:
    """Each element with one of these tags, dropped from memory once the next is asked for."""
    from lxml import etree

    # huge_tree: a scan's attachments and plugin outputs pass libxml2's limit of 10 MB for one text
    parser = etree.XMLPullParser(("end",), tag=tags, resolve_entities=False, no_network=True, huge_tree=True)
    try:
        for number, chunk in enumerate(document.chunks()):
            parser.feed(chunk if number else chunk.lstrip())
            element: Any
            for _, element in parser.read_events():
                yield element
                element.clear()
        parser.close()
    except etree.XMLSyntaxError as error:
        raise InputError(f"it is not well-formed XML: {error.msg}") from error
