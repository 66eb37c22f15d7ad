"""The graph's products by name key, and which keys stand for one product."""

import json
import sqlite3
from collections import defaultdict
from functools import cache, cached_property

from threatloom.graph.flaws import EXPLOITED_NODES, fact_value
from threatloom.graph.lookup import by_name_keys, near_names
from threatloom.graph.merges import merges_of, set_apart
from threatloom.graph.sql import EACH, listed
from threatloom.ontology.names import key_of_product, product_key

_FEW = 2
"""A flaw with more products than this is in a shared part, so they need not be the one that CISA names."""
_AFFECTING = f"""FROM node JOIN claim ON tail = node.id
    WHERE key IN {EACH} AND relation = 'affects' AND claim.retired IS NULL"""
_BY_NVD = """(SELECT feed FROM record WHERE id = claim.record) = 'nvd'
    AND json_extract(CAST(value AS TEXT), '$[0].by') IS NULL"""


class Products:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._apart = set_apart(db)
        self.named = cache(self._named)
        self.flaw_count = cache(self._flaw_count)
        self.spellings = cache(self._spellings)

    def near(self, name: str) -> list[str]:
        return near_names(self._db, name, ("product",))

    def keys_named(self, name_key: str) -> list[str]:
        """The product keys that a name without its vendor may mean."""
        return sorted(
            {key_of_product(node.id) for node in by_name_keys(self._db, [name_key]) if node.kind == "product"}
        )

    @cached_property
    def exploited(self) -> dict[str, set[str]]:
        """The ids of the products that have an exploited flaw, under "vendor:" and under their own name."""
        rows = self._db.execute(
            f"""SELECT DISTINCT key FROM claim JOIN node ON node.id = tail
                WHERE head IN {EXPLOITED_NODES} AND relation = 'affects' AND retired IS NULL AND kind = 'product'"""
        )
        found = defaultdict(set)
        for (product,) in rows:
            maker, _, name = key_of_product(product).partition(":")
            found[f"{maker}:"].add(product)
            found[name].add(product)
        return found

    @cached_property
    def only_in_kev(self) -> dict[str, list[str]]:
        """Exploited flaws that no feed ties to a product or package, by the key of the product that CISA names."""
        found = defaultdict(list)
        for flaw, key, products in self._kev:
            if not products:
                found[key].append(flaw)
        return dict(found)

    @cached_property
    def meant_by_kev(self) -> dict[str, set[str]]:
        """The products behind CISA's own names, where those differ: NVD has filed Zimbra under three."""
        found: dict[str, set[str]] = defaultdict(set)
        for _, key, products in self._kev:
            if len(products) <= _FEW and key not in map(key_of_product, products):
                found[key].update(product for product in products if not product.startswith("pkg:"))
        return dict(found)

    @cached_property
    def _kev(self) -> list[tuple[str, str, list[str]]]:
        """Each entry's flaw, the key of its product in CISA's words, and some of what the feeds say it affects."""
        rows = self._db.execute(
            f"""SELECT key, value, (
                    SELECT json_group_array(key) FROM (
                        SELECT DISTINCT tails.key FROM claim JOIN node AS tails ON tails.id = tail
                        JOIN record AS said ON said.id = claim.record AND said.feed != 'csaf'
                        WHERE head = flaw.id AND relation = 'affects' AND claim.retired IS NULL LIMIT {_FEW + 1}))
                FROM node AS flaw CROSS JOIN claim ON head = flaw.id JOIN record ON record.id = claim.record
                WHERE flaw.id IN {EXPLOITED_NODES} AND relation = 'details' AND claim.retired IS NULL AND feed = 'kev'
                ORDER BY key"""
        )
        named = ((flaw, fact_value("details", value), json.loads(products)) for flaw, value, products in rows)
        return [(flaw, product_key(d.get("vendor", ""), d.get("product", "")), found) for flaw, d, found in named]

    def _named(self, key: str) -> tuple[str, ...]:
        """The products with this key: first those that NVD names most, since their ids are the usual ones."""
        products = [node.id for node in by_name_keys(self._db, [key]) if node.kind == "product"]
        products = [product for product in products if product not in self._apart] or products
        if len(products) > 1:
            query = f"SELECT key, count(*) {_AFFECTING} AND {_BY_NVD} GROUP BY key"
            counts = dict(self._db.execute(query, [listed(products)]))
            products.sort(key=lambda product: -counts.get(product, 0))
        return tuple(products)

    def _flaw_count(self, key: str) -> int:
        query = f"SELECT count(DISTINCT head) {_AFFECTING}"
        return int(self._db.execute(query, [listed(self.named(key))]).fetchone()[0])

    def _spellings(self, key: str) -> tuple[str, ...]:
        """`key`, and the keys of the products that entity resolution, or the user, has made one with it."""
        merges = merges_of(self._db, self.named(key)[0]) if self.named(key) else ()
        others = (key_of_product(product) for merge in merges for product in (merge.into, merge.node))
        return tuple(dict.fromkeys([key, *others]))
