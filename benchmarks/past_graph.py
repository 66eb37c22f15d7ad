"""Copies of a graph that lack what a benchmark asks about, so that nothing of the answer can reach a feature."""

import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path

from threatloom import Threatloom
from threatloom.graph.sql import EACH, listed
from threatloom.infer.stated import Stated, keys_of, read_stated

CUT, END = "2025-01-01", "2025-07-01"


def standing_cves(db: sqlite3.Connection) -> list[Stated]:
    keys = [key for (key,) in db.execute("SELECT id FROM node WHERE key BETWEEN 'CVE-' AND 'CVE.'")]
    return [flaw for flaw in read_stated(db, keys).values() if flaw.text]


def copy_without(
    graph: Path, copy: Path, flaws: Collection[str], feeds: Sequence[Path] = (), relation: str | None = None
) -> None:
    """Without all that is said of `flaws`, or only their edges of one relation. Products left bare go too."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(graph)) as db, closing(sqlite3.connect(copy)) as new:
        db.backup(new)
    if feeds:
        Threatloom(copy).sync(feeds)
    with closing(sqlite3.connect(copy)) as db, db:
        keys = listed(keys_of(db, flaws))
        query = f"DELETE FROM claim WHERE head IN {EACH} AND retired IS NULL AND coalesce(relation = ?, 1)"
        db.execute(query, [keys, relation])
        if not relation:
            db.execute(
                f"""INSERT INTO record_text (record_text, rowid, name, aliases, summary, spaced)
                    SELECT 'delete', id, name, aliases, summary, spaced FROM record
                    WHERE node IN {EACH} AND retired IS NULL""",
                [keys],
            )
            db.execute(f"DELETE FROM record WHERE node IN {EACH}", [keys])
        for kind in ("product", "vendor"):
            unused = "NOT EXISTS (SELECT 1 FROM claim WHERE tail = node.id AND retired IS NULL)"
            db.execute(f"UPDATE node SET live = 0 WHERE kind = ? AND {unused}", [kind])
            db.execute("DELETE FROM claim WHERE retired IS NULL AND head IN (SELECT id FROM node WHERE NOT live)")
        gone = "(SELECT key FROM node WHERE NOT live)"
        db.execute(f"DELETE FROM merge WHERE node IN {gone} OR target IN {gone}")
    Path(f"{copy}.inferred").unlink(missing_ok=True)
