"""Reading files into parcels of records. For a large job this runs in a second process, beside the writer."""

import gc
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Generator, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from threatloom.errors import InputError, ThreatloomError
from threatloom.ontology.records import Broken, FeedItem, Record, Scores, Snapshot
from threatloom.sync.report import Skipped

PARCEL_ITEMS = 2000
MAX_NAMED_SKIPS = 1000
"""Per file. All are counted."""
SECOND_PROCESS_BYTES = 300_000
UNSUPPORTED = "not a kind of feed file that Threatloom reads"


class Outcome(Struct):
    """What became of one file."""

    recognised: bool = False
    broken_records: int = 0
    skipped: list[Skipped] = []
    failures: list[tuple[str, str]] = []
    """The name of the file, or of a member of it, and what is wrong with it."""


class Parcel(Struct):
    items: list[Record | Snapshot | Scores] = []
    outcomes: list[Outcome] = []
    """Of the next files, in order. A parcel without any is part of a file, and must not be committed yet."""
    undo: bool = False
    """Whether the parts sent since the last outcome turned out to be of a broken file."""


def read_parcels(files: list[tuple[Path, str]]) -> Generator[Parcel, None, None]:
    """Read files, each given as its path and its name in reports."""
    if sum(path.stat().st_size for path, _ in files) < SECOND_PROCESS_BYTES:
        yield from _Packer().pack(files)
        return
    # Not multiprocessing: that would run the calling program's main module again.
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as child:
        assert child.stdin and child.stdout
        try:
            child.stdin.write(msgspec.msgpack.encode([(bytes(path), name) for path, name in files]))
            child.stdin.close()
            decode = msgspec.msgpack.Decoder(Parcel).decode
            while size := int.from_bytes(child.stdout.read(8)):
                if len(frame := child.stdout.read(size)) == size:
                    yield decode(frame)
            if child.wait():
                raise ThreatloomError(f"the process that reads feed files ended with status {child.returncode}")
        finally:
            child.kill()


class _Packer:
    """Gathers small files into one parcel and cuts large ones into several, so that each file is all or nothing."""

    def __init__(self) -> None:
        self._ready = Parcel()
        self._items: list[Record | Snapshot | Scores] = []
        self._sent_parts = 0

    def pack(self, files: list[tuple[Path, str]]) -> Iterator[Parcel]:
        for path, name in files:
            outcome = Outcome()
            self._sent_parts = 0
            try:
                yield from self._file(path, name, outcome)
            except InputError as error:
                outcome = Outcome(failures=[(name, str(error))])
                self._items = []
                self._ready.undo |= self._sent_parts > 0
            self._ready.items += self._items
            self._ready.outcomes.append(outcome)
            whole = self._items and not isinstance(self._items[-1], Record)
            self._items = []
            if self._sent_parts or whole or len(self._ready.items) + len(self._ready.outcomes) >= PARCEL_ITEMS:
                yield from self._flush()
        yield from self._flush()

    def _flush(self) -> Iterator[Parcel]:
        if self._ready.outcomes:
            yield self._ready
            self._ready = Parcel()

    def _file(self, path: Path, name: str, outcome: Outcome) -> Iterator[Parcel]:
        # Imported here: a sync with nothing new, and the writer of a large one, never need the readers.
        from threatloom.feeds.formats import read_document
        from threatloom.files import DamagedFileError, documents

        for document in documents(path, name):
            kept, sent_parts = len(self._items), self._sent_parts
            try:
                if (items := read_document(document)) is None:
                    _skip(outcome, Skipped(document.name, "unsupported", UNSUPPORTED))
                    continue
                outcome.recognised = True
                yield from self._document(document.name, items, outcome)
            except InputError as error:
                if isinstance(error, DamagedFileError) or document.name == name:
                    raise
                if self._sent_parts > sent_parts:
                    raise InputError(f"{document.name.removeprefix(name + '!')}: {error}") from error
                del self._items[kept:]
                outcome.failures.append((document.name, str(error)))
            if len(self._items) >= PARCEL_ITEMS:
                yield from self._send_part()
        if not outcome.recognised:
            outcome.skipped = [Skipped(name, "unsupported", UNSUPPORTED if path.stat().st_size else "it is empty")]

    def _document(self, name: str, items: Iterator[FeedItem], outcome: Outcome) -> Iterator[Parcel]:
        sound = 0
        for item in items:
            if isinstance(item, Broken):
                outcome.broken_records += 1
                _skip(outcome, Skipped(name, "record", item.reason, item.record))
                continue
            self._items.append(item)
            sound += 1
            if sound % PARCEL_ITEMS == 0:
                yield from self._send_part()

    def _send_part(self) -> Iterator[Parcel]:
        yield from self._flush()
        yield Parcel(self._items)
        self._items = []
        self._sent_parts += 1


def _skip(outcome: Outcome, skipped: Skipped) -> None:
    if len(outcome.skipped) < MAX_NAMED_SKIPS:
        outcome.skipped.append(skipped)


def _serve() -> None:
    gc.disable()  # collected once a parcel instead
    asked = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[tuple[bytes, str]])
    frames: queue.Queue[bytes | None] = queue.Queue(maxsize=16)

    def send() -> None:
        try:
            while frame := frames.get():
                sys.stdout.buffer.write(len(frame).to_bytes(8) + frame)
                sys.stdout.buffer.flush()
        except BrokenPipeError:  # the writer is gone
            os._exit(1)

    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    for parcel in _Packer().pack([(Path(os.fsdecode(path)), name) for path, name in asked]):
        frames.put(msgspec.msgpack.encode(parcel))
        gc.collect(0)
    frames.put(None)
    sender.join()
    os._exit(0)  # freeing the caches one object at a time would keep the writer waiting


if __name__ == "__main__":
    _serve()
