"""The second file: what users enter themselves. It is keyed by public ids, so it outlasts any rebuild of the graph."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from threatloom.errors import InputError
from threatloom.graph import database
from threatloom.ontology.times import now

_FIRST = """
-- Rows are never deleted: one that is withdrawn or replaced gets the time at which that happened.
CREATE TABLE decision (
    id INTEGER PRIMARY KEY,
    vulnerability TEXT NOT NULL,
    status TEXT NOT NULL,
    asset TEXT NOT NULL,
    component TEXT NOT NULL,
    reason TEXT NOT NULL,
    author TEXT NOT NULL,
    justification TEXT,
    expires TEXT,
    exploitation INTEGER NOT NULL,
    made TEXT NOT NULL,
    withdrawn TEXT
);
CREATE INDEX decision_by_scope ON decision (vulnerability, asset, component)
"""

USER_FILE = database.Format("file of decisions", 0x544C5553, [_FIRST], "Restore it from a backup.")


class Decision(Struct, kw_only=True):
    id: int = 0
    vulnerability: str
    status: Literal["not_affected", "accepted"]
    asset: str
    """A name, address or image; * stands for any run of characters."""
    component: str = ""
    """A name, a product's id or a purl; empty for all of the asset's. A purl with a version means that version."""
    reason: str
    author: str
    justification: str | None = None
    """One of OpenVEX's."""
    expires: str | None = None
    """The last day on which it holds."""
    exploitation: int = 0
    """What was known when it was made: 0 nothing, 1 exploited, 2 used by ransomware."""
    made: str = ""
    withdrawn: str | None = None


_FIELDS = Decision.__struct_fields__
_SCOPE = "vulnerability = :vulnerability AND asset = :asset AND component = :component"


class UserStore:
    def __init__(self, graph: Path) -> None:
        self.path = graph.with_name(f"{graph.name}.user")

    def decisions(self, *, withdrawn: bool = False) -> list[Decision]:
        with database.reading(self.path, USER_FILE) as db:
            rows = db.execute(
                f"SELECT {', '.join(_FIELDS)} FROM decision WHERE withdrawn IS NULL OR ? ORDER BY id", [withdrawn]
            )
            return [Decision(**dict(zip(_FIELDS, row, strict=True))) for row in rows]

    def record(self, decisions: list[Decision], lifted: list[Decision] | None = None) -> list[Decision]:
        """Store each one in place of any earlier one of the same scope, and withdraw those in the scopes of `lifted`.

        One that is older than the standing one, or says just the same, changes nothing.
        """
        stored = []
        with database.writing(self.path, USER_FILE) as db:
            db.execute("BEGIN IMMEDIATE")
            withdraw = f"UPDATE decision SET withdrawn = :now WHERE {_SCOPE} AND withdrawn IS NULL AND made <= :made"
            for decision in lifted or ():
                db.execute(f"{withdraw} AND status = 'not_affected'", msgspec.structs.asdict(decision) | {"now": now()})
            for decision in decisions:
                fields = msgspec.structs.asdict(decision) | {"id": None, "now": now()}
                known = f"""SELECT 1 FROM decision WHERE {_SCOPE} AND withdrawn IS NULL
                            AND (made > :made OR (made = :made AND status = :status AND reason = :reason))"""
                if not db.execute(known, fields).fetchone():
                    db.execute(withdraw, fields)
                    insert = f"INSERT INTO decision ({', '.join(_FIELDS)}) VALUES (:{', :'.join(_FIELDS)})"
                    stored.append(msgspec.structs.replace(decision, id=db.execute(insert, fields).lastrowid))
            db.execute("COMMIT")
        return stored

    def withdraw(self, number: int) -> Decision:
        standing = next((decision for decision in self.decisions() if decision.id == number), None)
        if not standing:
            raise InputError(f"there is no standing decision {number}; `threatloom decisions` lists them")
        standing.withdrawn = now()
        with database.writing(self.path, USER_FILE) as db:
            db.execute("UPDATE decision SET withdrawn = ? WHERE id = ?", [standing.withdrawn, number])
        return standing
