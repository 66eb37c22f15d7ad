"""Giving nodes their integer keys, and keeping them alive for exactly as long as something speaks of them."""

import sqlite3
from collections.abc import Iterable

from threatloom.graph.sql import EACH, listed
from threatloom.ontology.ids import kind_of
from threatloom.ontology.names import node_keys

_MAX_CACHED = 500_000


class NodeTable:
    def __init__(self, db: sqlite3.Connection, sync: int) -> None:
        self._db = db
        self._sync = sync
        self._live: dict[str | None, int | None] = {}

    def forget(self) -> None:
        """Drop what is cached, as after a rollback."""
        self._live.clear()

    def keys(self, node_ids: set[str | None]) -> dict[str | None, int | None]:
        """A mapping that holds at least these nodes, now all live. None maps to None."""
        if len(self._live) > _MAX_CACHED:
            self.forget()
        self._live[None] = None
        self._add([node_id for node_id in node_ids if node_id is not None and node_id not in self._live])
        return self._live

    def sweep(self, nodes: Iterable[int]) -> None:
        """Retire those of `nodes` that nothing speaks of any more."""
        dead = self._db.execute(
            f"""UPDATE node SET live = 0 WHERE id IN {EACH}
                AND NOT EXISTS (SELECT 1 FROM record WHERE node = node.id AND retired IS NULL)
                AND NOT EXISTS (SELECT 1 FROM claim WHERE tail = node.id AND retired IS NULL)
                AND NOT EXISTS (SELECT 1 FROM claim WHERE head = node.id AND retired IS NULL AND record IS NOT NULL)
                RETURNING id, key""",
            [listed(nodes)],
        ).fetchall()
        for _, node_id in dead:
            self._live.pop(node_id, None)
        if dead:
            vendors = self._db.execute(
                f"UPDATE claim SET retired = ? WHERE head IN {EACH} AND retired IS NULL RETURNING tail",
                [self._sync, listed(key for key, _ in dead)],
            ).fetchall()
            self.sweep(vendor for (vendor,) in vendors)

    def _add(self, node_ids: list[str]) -> None:
        if not node_ids:
            return
        node_ids.sort()
        db, live = self._db, self._live
        stored = db.execute(f"SELECT key, id, live FROM node WHERE key IN {EACH}", [listed(node_ids)]).fetchall()
        live.update((node_id, key) for node_id, key, _ in stored)
        revived = [node_id for node_id, _, is_live in stored if not is_live]
        db.executemany("UPDATE node SET live = 1 WHERE key = ?", [[node_id] for node_id in revived])

        first = db.execute("SELECT coalesce(max(id), 0) + 1 FROM node").fetchone()[0]
        unknown = [node_id for node_id in node_ids if node_id not in live]
        new = [(key, node_id, kind_of(node_id)) for key, node_id in enumerate(unknown, first)]
        live.update((node_id, key) for key, node_id, _ in new)
        db.executemany("INSERT INTO node VALUES (?, ?, ?, 1)", new)
        names = [
            (name, key) for key, node_id, kind in new if kind != "vulnerability" for name in node_keys(node_id, kind)
        ]
        db.executemany("INSERT INTO name VALUES (?, ?, 0)", names)

        products = [node_id for _, node_id, kind in new if kind == "product"]
        products += [node_id for node_id in revived if kind_of(node_id) == "product"]
        vendors = {product: product.partition(":")[0] for product in products}
        self._add([vendor for vendor in set(vendors.values()) if vendor not in live])
        db.executemany(
            "INSERT INTO claim (head, relation, tail, added) VALUES (?, 'made_by', ?, ?)",
            [(live[product], live[vendor], self._sync) for product, vendor in vendors.items()],
        )
