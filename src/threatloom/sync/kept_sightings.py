"""Keeping loaded sightings in the user's file, giving them back to a rebuilt graph, and taking wrong ones out."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from threatloom.errors import InputError
from threatloom.feeds.exploitation.sightings import FEED, KEY_SEPARATOR, flaw_id
from threatloom.feeds.reader_version import READER_VERSION
from threatloom.files import HEAD_BYTES, Document
from threatloom.graph import database
from threatloom.graph.tables import GRAPH
from threatloom.graph.user_sightings import SightingRow, UserSightings
from threatloom.graph.writer import Writer, open_writer
from threatloom.ontology.records import Record, Snapshot

_REPLAYED = f"sightings replayed {READER_VERSION}"
_REMOVALS = "sightings removals"


class KeptSightings:
    """Follows the writer's transaction. The graph notes the fingerprint of the kept rows that it is known to hold."""

    def __init__(self, db: Path, writer: Writer) -> None:
        self._store = UserSightings(db)
        self._writer = writer
        self._pending: list[SightingRow] = []

    def replay(self) -> int:
        """Give the graph the kept rows that it lacks, and return how many those were.

        It never takes any away: a graph may have been copied without the file beside it.
        """
        fingerprint = self._store.fingerprint()
        if fingerprint in ("", self._writer.state(_REPLAYED)):
            return 0
        added = self._writer.put(_records(self._store.rows()))
        self._writer.set_state(_REPLAYED, fingerprint)
        self._writer.commit()
        return added

    def note(self, records: Iterable[Record]) -> None:
        self._pending += (_row(record.node, record.key) for record in records if record.feed == FEED)

    def rollback(self) -> None:
        self._pending.clear()

    def save(self) -> None:
        """Call this before the graph commits: if the sync dies in between, the next one replays the rows."""
        if self._pending:
            self._store.add(self._pending)
            self._writer.set_state(_REPLAYED, self._store.fingerprint())
            self._pending.clear()


def forget_sightings(
    db: Path,
    flaw: str,
    *,
    date: str | None = None,
    kind: str | None = None,
    source: str | None = None,
    url: str | None = None,
) -> list[SightingRow]:
    """Take the flaw's sightings that match every given value out of the graph and the user's file, and return them.

    They must all be from one source. A row that is still in its CSV comes back when that file is next read.
    """
    try:
        wanted = (flaw_id(flaw), date, kind, source, url)
    except ValueError as error:
        raise InputError(str(error)) from error
    store = UserSightings(db)
    with open_writer(db) as writer:
        held = _in_graph(db) | set(store.rows())
        wrong = {row for row in held if _matches(row, wanted)}
        sources = sorted({row.source for row in wrong})
        if len(sources) == 1:
            store.remove(wrong)
            rest = _records(sorted(held - wrong))
            removals = f"{int(writer.state(_REMOVALS) or 0) + 1:09}"  # each must count as newer than the last
            modified = max((record.modified for record in rest), default="")
            writer.put_snapshot(Snapshot(FEED, modified, rest, edition=removals))
            writer.set_state(_REMOVALS, removals)
            writer.set_state(_REPLAYED, store.fingerprint())
    if not wrong:
        raise InputError(f"no loaded sighting of {wanted[0]} matches; `threatloom show {wanted[0]}` lists them")
    if len(sources) > 1:
        raise InputError(f"nothing was taken out; say which source is meant: {', '.join(map(repr, sources[:20]))}")
    return sorted(wrong)


def _matches(row: SightingRow, wanted: Iterable[str | None]) -> bool:
    return all(
        want is None or want.strip().lower() == cell.lower() for want, cell in zip(wanted, row.cells(), strict=True)
    )


def _in_graph(path: Path) -> set[SightingRow]:
    query = "SELECT key, part FROM record JOIN node ON node.id = record.node WHERE feed = ? AND retired IS NULL"
    with database.reading(path, GRAPH) as db:
        return {_row(node, key) for node, key in db.execute(query, [FEED])}


def _row(node: str, key: str) -> SightingRow:
    return SightingRow(node, *key.split(KEY_SEPARATOR))


def _records(rows: list[SightingRow]) -> list[Record]:
    """Read as a file is, so that they are the very records that their files gave."""
    from threatloom.feeds.formats import read_document  # a sync with nothing new does without

    text = io.StringIO()
    csv.writer(text).writerows([SightingRow.__struct_fields__, *map(SightingRow.cells, rows)])
    stream = io.BytesIO(text.getvalue().encode())
    items = read_document(Document("kept sightings", stream.read(HEAD_BYTES), stream))  # type: ignore[arg-type]
    return [item for item in items or () if isinstance(item, Record)]
