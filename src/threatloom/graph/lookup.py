"""From what a user typed to a node."""

import sqlite3
from typing import NamedTuple

from threatloom.errors import NotFoundError
from threatloom.graph.flaws import standing_status
from threatloom.graph.sql import EACH, listed
from threatloom.ontology.cpe import parse_cpe
from threatloom.ontology.ids import is_cve, kind_of, spellings
from threatloom.ontology.names import fold, key_of_product, typed_keys, vendor_key
from threatloom.ontology.wording import some

_DERIVED_KINDS = ("product", "package", "vendor")


class Node(NamedTuple):
    key: int
    id: str
    kind: str


class Found(NamedTuple):
    node: Node
    notes: list[str]


def resolve(db: sqlite3.Connection, text: str) -> Found:
    """The one node that `text` means, past any revocations. Raise NotFoundError, with near names, otherwise."""
    exact = by_id(db, text)
    named = [] if exact and exact.kind != "vendor" else by_name(db, text)
    catalogued = [node for node in named if node.kind not in _DERIVED_KINDS]
    if len(catalogued) > 1:
        catalogued = [node for node in catalogued if not standing_status(db, node.id)] or catalogued
    if len(catalogued) > 1:  # a node's own name outweighs the same word as another's alias
        titles = names_of(db, [node.id for node in catalogued])
        catalogued = [node for node in catalogued if fold(titles[node.id]) == fold(text)] or catalogued
    choices = catalogued or ([exact] if exact else _one_per_product(db, named))
    if len(choices) > 1:
        titles = names_of(db, [node.id for node in choices])
        listing = some((f"{node.id} {titles.get(node.id, '')}".strip() for node in choices), 10)
        raise NotFoundError(f"{text!r} could mean {listing}. Give one of these ids", [node.id for node in choices])
    if not choices:
        raise _not_found(db, text)
    others = [node.id for node in named if node != choices[0]]
    found = _past_revocations(db, choices[0])
    return Found(found.node, found.notes + ([f"Also by this name: {some(others, 5)}."] if others else []))


def by_id(db: sqlite3.Connection, text: str) -> Node | None:
    for node_id in spellings(_without_version(text.strip())):
        if row := db.execute("SELECT id, key, kind FROM node WHERE key = ? AND live", [node_id]).fetchone():
            return Node(*row)
        if is_cve(node_id) and db.execute("SELECT 1 FROM epss WHERE cve = ?", [node_id]).fetchone():
            return Node(0, node_id, "vulnerability")
    return None


def by_name(db: sqlite3.Connection, text: str) -> list[Node]:
    return by_name_keys(db, [fold(text), vendor_key(text), *typed_keys(text)])


def by_name_keys(db: sqlite3.Connection, keys: list[str]) -> list[Node]:
    rows = db.execute(
        f"""SELECT DISTINCT id, node.key, kind FROM name JOIN node ON node.id = name.node
            WHERE name.key IN {EACH} AND live ORDER BY node.key""",
        [listed(key for key in keys if key)],
    )
    return [Node(*row) for row in rows]


def names_of(db: sqlite3.Connection, ids: list[str]) -> dict[str, str]:
    """Each node's name, else the start of its description. A node with no record has no entry."""
    rows = db.execute(
        f"""SELECT key, iif(name != '', name, substr(summary, 1, 160)) FROM node JOIN record ON record.node = node.id
            WHERE key IN {EACH} AND retired IS NULL ORDER BY name != '', feed = 'kev', modified, feed""",
        [listed(ids)],
    )
    return dict(rows)


def degree(db: sqlite3.Connection, node: int) -> int:
    query = """SELECT (SELECT count(*) FROM claim WHERE tail = ?1 AND retired IS NULL)
                    + (SELECT count(tail) FROM claim WHERE head = ?1 AND retired IS NULL)"""
    return int(db.execute(query, [node]).fetchone()[0])


def near_names(db: sqlite3.Connection, text: str, kinds: tuple[str, ...] = ()) -> list[str]:
    """Ids of the nodes whose id or name is a slip of the keyboard away."""
    from rapidfuzz import fuzz, process

    typed = text.strip().upper()[:100]
    if kind_of(typed) != "advisory" or typed.startswith("CVE-"):
        slips = [typed[:at] + typed[at + 1] + typed[at] + typed[at + 2 :] for at in range(len(typed) - 1)]
        for at in range(len(typed), 0, -1):
            slips += [typed[:at] + digit + typed[at + gone :] for gone in (0, 1) for digit in ("", *"0123456789")]
        known = {key for (key,) in db.execute(f"SELECT key FROM node WHERE key IN {EACH} AND live", [listed(slips)])}
        return [slip for slip in dict.fromkeys(slips) if slip in known][:5]
    folded = fold(typed)
    keys = db.execute(
        "SELECT DISTINCT key FROM name WHERE key >= ?1 AND key < ?1 || x'f7' AND length(key) BETWEEN ?2 - 4 AND ?2 + 5",
        [folded[:1], len(folded)],
    )
    near = process.extract(folded, [key for (key,) in keys], scorer=fuzz.ratio, score_cutoff=78, limit=8)
    ranked = sorted(
        (-round(score / 5), node.kind in _DERIVED_KINDS, -degree(db, node.key), node.id)
        for key, score, _ in near
        for node in by_name_keys(db, [key])[:20]
        if node.kind in kinds or not kinds
    )
    return list(dict.fromkeys(node_id for *_, node_id in ranked))[:5]


def _without_version(text: str) -> str:
    try:
        if text.lower().startswith("cpe:"):
            return parse_cpe(text).node_id or text
        if text.lower().startswith("pkg:"):
            from packageurl import PackageURL

            from threatloom.ontology.purl import package_id

            purl = PackageURL.from_string("pkg:" + text[4:])
            return package_id(purl.type, purl.namespace or "", purl.name)
    except ValueError:
        pass  # it is then simply not found
    return text


def _one_per_product(db: sqlite3.Connection, nodes: list[Node]) -> list[Node]:
    """Feeds spell one product several ways; keep the best-connected spelling of each, best-connected first."""
    distinct: dict[str, Node] = {}
    for node in sorted(nodes, key=lambda node: -degree(db, node.key)):
        same = {"product": key_of_product(node.id), "vendor": vendor_key(node.id)}.get(node.kind, node.id)
        distinct.setdefault(same, node)
    return list(distinct.values())


def _past_revocations(db: sqlite3.Connection, node: Node) -> Found:
    chain = [node]
    while row := db.execute(
        """SELECT node.id, key, kind FROM claim JOIN node ON node.id = tail
           WHERE head = ? AND relation = 'revoked_by' AND retired IS NULL ORDER BY key""",
        [chain[-1].key],
    ).fetchone():
        if Node(*row) in chain:
            break
        chain.append(Node(*row))
    if len(chain) == 1:
        return Found(node, [])
    return Found(chain[-1], [f"{node.id} was revoked and replaced by {', then '.join(n.id for n in chain[1:])}."])


def _not_found(db: sqlite3.Connection, text: str) -> NotFoundError:
    if not db.execute("SELECT 1 FROM node LIMIT 1").fetchone():
        return NotFoundError(f"nothing is named {text!r}: the graph is empty. Run `threatloom sync` first", [])
    near = near_names(db, text)
    titles = names_of(db, near)
    listing = ", ".join(f"{n} ({titles[n][:40]})" if n in titles and not is_cve(n) else n for n in near)
    advice = f"Did you mean {listing}?" if near else "Try `threatloom search`."
    return NotFoundError(f"nothing is named {text[:100]!r}. {advice}", near)
