"""The two ways in which a CSAF provider lists its documents: a ROLIE feed, and a directory's changes.csv."""

import csv
import io
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from threatloom.feeds.live.client import MisshapenError, decode
from threatloom.feeds.live.downloader import Download
from threatloom.ontology.times import utc


class Entry(NamedTuple):
    link: str
    """As written, and so perhaps relative to the listing."""
    updated: str
    hashes: tuple[str, ...]
    """Where its checksum may be."""


class _Link(msgspec.Struct):
    rel: str = ""
    href: str = ""


class _Content(msgspec.Struct):
    src: str = ""


class _Entry(msgspec.Struct):
    updated: str = ""
    published: str = ""
    content: _Content = msgspec.field(default_factory=_Content)
    link: list[_Link] = []


class _Feed(msgspec.Struct):
    entry: list[_Entry] | None = None


class _Rolie(msgspec.Struct):
    feed: _Feed


def read_entries(listing: Download, *, is_rolie: bool) -> list[Entry]:
    """Each document once, the newest first."""
    found = sorted(_rolie(listing) if is_rolie else _changes(listing), key=lambda entry: entry.updated)
    return sorted({entry.link: entry for entry in found}.values(), key=lambda entry: entry.updated, reverse=True)


def _rolie(listing: Download) -> Iterator[Entry]:
    for entry in decode(listing.path.read_bytes(), _Rolie, f"{listing.name} is not a ROLIE feed").feed.entry or ():
        if link := entry.content.src or next((link.href for link in entry.link if link.rel == "self"), ""):
            hashes = tuple(link.href for link in entry.link if link.rel == "hash")
            yield Entry(link, _time(entry.updated or entry.published), hashes)


def _changes(listing: Download) -> list[Entry]:
    fault = MisshapenError(f"{listing.name} is not a list of paths and times")
    try:
        text = listing.path.read_text("utf-8-sig")
        rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text), skipinitialspace=True)]
    except (csv.Error, UnicodeError) as error:
        raise fault from error
    changes = [row[:2] for row in rows if len(row) > 1 and row[0].endswith(".json")]
    if text.strip() and not changes:
        raise fault
    return [Entry(path, _time(time), (f"{path}.sha512", f"{path}.sha256")) for path, time in changes]


def _time(text: str) -> str:
    try:
        return utc(text)
    except (ValueError, OverflowError):  # it still tells one revision from the next
        return text[:40]
