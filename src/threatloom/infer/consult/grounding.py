"""From what a model wrote to a node that the ontology, the graph and the description allow."""

import sqlite3
from collections.abc import Collection

from threatloom.graph.flaws import fact_value, standing_status
from threatloom.graph.lookup import Node, by_id, by_name_keys, names_of, usual_nodes
from threatloom.infer.consult.question import Entry, Product, Suggestion
from threatloom.ontology.ids import is_placeholder, kind_of, product_id
from threatloom.ontology.names import fold, key_of_product, node_keys, product_key, typed_keys, vendor_key, words
from threatloom.ontology.schema import RELATIONS

_UNFIT_USAGE = ("Discouraged", "Prohibited")


def ground(
    db: sqlite3.Connection, relation: str, suggestion: Suggestion, description: str, guessed: Collection[str]
) -> str | None:
    """The id that a suggestion means, if any may be offered. Of namesakes, one that is already `guessed` is meant."""
    if isinstance(suggestion, Product):
        return _product(db, suggestion, description, guessed)
    node_id = _entry(db, suggestion, RELATIONS[relation].tails, guessed)
    parent = (node_id or "").partition(".")[0]
    return parent if parent in guessed and node_id not in guessed else node_id


def own_text(db: sqlite3.Connection, node_id: str) -> str:
    """What the encoder compares with a description."""
    row = db.execute(
        """SELECT name || '. ' || substr(summary, 1, 300) FROM node JOIN record ON record.node = node.id
           WHERE key = ? AND retired IS NULL ORDER BY modified DESC""",
        [node_id],
    ).fetchone()
    return row[0] if row and kind_of(node_id) != "product" else " ".join(dict.fromkeys(words(node_id)))


def _entry(db: sqlite3.Connection, entry: Entry, kinds: Collection[str], guessed: Collection[str]) -> str | None:
    """Models recall names better than numbers, so an id counts only if the name beside it bears it out."""
    numbered = [node] if (node := by_id(db, entry.id)) and node.kind in kinds else []
    named = _named(db, [fold(entry.name)], kinds)
    meant = (
        [node for node in numbered if node in named]
        or named
        or [node for node in numbered if _bears_out(db, entry.name, node)]
        or _named_within(db, entry.name, kinds)
    )
    return _single([node.id for node in usual_nodes(db, meant) if _is_fit(db, node.id)], guessed)


def _named(db: sqlite3.Connection, keys: list[str], kinds: Collection[str]) -> list[Node]:
    return [node for node in by_name_keys(db, keys) if node.kind in kinds]


def _named_within(db: sqlite3.Connection, name: str, kinds: Collection[str]) -> list[Node]:
    """By the longest run of words that is a name, as "XSS" is in "Self XSS"."""
    parts = words(name)
    for length in range(len(parts) - 1, 0, -1):
        if named := _named(db, ["".join(parts[at : at + length]) for at in range(len(parts) - length + 1)], kinds):
            return named
    return []


def _bears_out(db: sqlite3.Connection, name: str, node: Node) -> bool:
    rows = db.execute("SELECT name || ' ' || aliases FROM record WHERE node = ? AND retired IS NULL", [node.key])
    stems = {word[:4] for (names,) in rows for word in words(f"{names} {node.id}") if len(word) > 2}
    return not fold(name) or any(word[:4] in stems for word in words(name))


def _is_fit(db: sqlite3.Connection, node_id: str) -> bool:
    """Feeds also cite ids that no catalogue describes, and those have no name."""
    if not names_of(db, [node_id]) or standing_status(db, node_id):
        return False
    rows = db.execute(
        """SELECT value FROM claim JOIN node ON node.id = head
           WHERE key = ? AND relation = 'details' AND retired IS NULL""",
        [node_id],
    )
    return all(fact_value("details", value).get("mapping_usage") not in _UNFIT_USAGE for (value,) in rows)


def _product(db: sqlite3.Connection, said: Product, description: str, guessed: Collection[str]) -> str | None:
    name = " ".join("".join(letter if letter.isprintable() else " " for letter in said.product).split())
    if is_placeholder(name) or not fold(name):
        return None
    # The text often leaves the vendor out, and the model then makes one up, or repeats the product.
    has_vendor = fold(said.vendor) != fold(name) and _is_named(said.vendor, description)
    keys = [product_key(said.vendor, name), *typed_keys(name)]
    alike = [node_id for node_id in guessed if key_of_product(node_id) in keys]
    alike += [node_id for node_id in guessed if not has_vendor and fold(name) in node_keys(node_id, "product")]
    if known := alike or [node_id for key in keys for node_id in _products(db, key)]:
        return known[0]
    if not (_is_named(name, description) and any(map(str.isalpha, name))):
        return None
    namesakes = _products(db, fold(name))
    by_vendor = [node_id for node_id in namesakes if _is_named(vendor_key(node_id.partition(":")[0]), description)]
    if only := _single(by_vendor if by_vendor or has_vendor else namesakes, guessed):
        return only
    node_id = product_id(" ".join(words(said.vendor)) if has_vendor else "", name)
    return node_id if node_id and kind_of(node_id) == "product" else None


def _products(db: sqlite3.Connection, key: str) -> list[str]:
    return [node.id for node in usual_nodes(db, _named(db, [key], ["product"]))]


def _single(ids: list[str], guessed: Collection[str]) -> str | None:
    return ids[0] if len(ids) == 1 else next((node_id for node_id in guessed if node_id in ids), None)


def _is_named(name: str, description: str) -> bool:
    """In whole words, however they are spaced."""
    wanted, parts = fold(name), words(description)
    for start in range(len(parts)):
        joined, at = "", start
        while at < len(parts) and wanted.startswith(joined := joined + parts[at]):
            if joined == wanted:
                return True
            at += 1
    return False
