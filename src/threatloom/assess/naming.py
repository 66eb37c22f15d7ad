"""From a product's name as a person types it, such as "Apache Tomcat", to the products that the feeds mean."""

import re
from functools import cache
from typing import NamedTuple

from threatloom.assess.knowledge import Knowledge
from threatloom.ontology.names import fold, key_of_product, product_key, typed_keys, usual_key, vendor_key, words
from threatloom.ontology.wording import some

EDITIONS = re.compile(r"(?<![a-z])(esr|lts|fips|ndcpp|enterprise|community)\b")
_REMARK = re.compile(r"\s+\((?:[^0-9][^)]{0,80}|(?:32|64)[- ]?bit)\)")
_TRAILING_VERSION = re.compile(r"[\s,/-]+(?:version |v)?([0-9]\S*(?: (?:update|build|sp|cu|patch) ?[0-9.]+)?)$", re.I)
_MAX_NAME = 200
_WELL_KNOWN = 10
"""With this many flaws, a product that is named after itself is meant whoever is given as its publisher."""
_MAX_RELATIVES = 40
_MAX_SUGGESTED = 50
"""For how many unknown names near ones are looked up, since each takes a while."""


class Meaning(NamedTuple):
    keys: tuple[str, ...] = ()
    doubt: str = ""
    version: str = ""
    """One that was part of the name."""
    relatives: tuple[str, ...] = ()
    """Keys of the same vendor's products whose names start alike, such as BIG-IP's modules."""


class Namer:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._products = knowledge.products
        self._suggested = 0
        self.meaning = cache(self._meaning)
        self.advice = cache(self._advice)

    def leading(self, name_key: str) -> str | None:
        """Of the products with one name, the key of that which has most of the flaws, if one clearly does."""
        weights: dict[str, int] = {}
        for product in self._products(name_key):
            key = key_of_product(product)
            weights[key] = weights.get(key, 0) + self._knowledge.flaw_count(product)
        best = max(weights, key=lambda key: weights[key], default=None)
        return best if best and weights[best] >= 0.75 * sum(weights.values()) else None

    def _meaning(self, vendor: str, name: str) -> Meaning:
        full = name[:_MAX_NAME]
        bare = _REMARK.sub("", full).strip()
        attempts = {full: "", bare: ""}
        if trailing := _TRAILING_VERSION.search(bare):
            attempts[bare[: trailing.start()]] = trailing[1]
        for spelt, version in list(attempts.items()):
            attempts.setdefault(" ".join(EDITIONS.sub("", spelt.lower()).split()), version)
        for spelt, version in attempts.items():
            keys, doubt = self._keys(vendor, spelt) if spelt else ([], "")
            if keys:
                # NVD has renamed Confluence, Jira, MySQL and others to "... Server", and uses both names.
                keys += [key + "server" for key in keys if self._products(key + "server")]
                relatives = [key for key in self._knowledge.keys_from(keys[0], _MAX_RELATIVES) if key not in keys]
                if trailing and fold(trailing[1]) not in keys[0]:
                    version = trailing[1]
                return Meaning(tuple(dict.fromkeys(keys)), doubt, version, tuple(relatives))
        return Meaning()

    def _keys(self, vendor: str, name: str) -> tuple[list[str], str]:
        *with_vendor, own_name = typed_keys(name)
        stated = [product_key(vendor, name), *typed_keys(f"{vendor} {name}")[:-1]] if vendor else []
        keys = [key for key in stated if self._products(key)][:1]
        renamed = [key + "server" for key in (*stated, *with_vendor) if self._products(key + "server")]
        flaws = sum(map(self._knowledge.flaw_count, self._products(own_name)))
        if keys:  # 7-Zip is both Igor Pavlov's and 7-Zip's
            return [own_name] * (flaws >= _WELL_KNOWN) + keys, ""
        key = next((key for key in with_vendor if self._products(key)), None)
        usual = usual_key(name)
        key = (
            key
            or (usual if usual and self._products(usual) else None)
            or self.leading(fold(name))
            or self.leading(own_name)
            or next(iter(renamed), None)
        )
        if not key:
            return [], ""
        maker = key.partition(":")[0]
        if not vendor or maker == vendor_key(vendor) or maker in words(vendor) + words(name)[:-1]:
            return [key], ""
        if key == own_name:
            return [
                key
            ], "" if flaws >= _WELL_KNOWN else f"the feeds know {self._products(key)[0]}, but not as {vendor}'s"
        return renamed[:1], ""

    def _advice(self, name: str) -> str:
        """Which products an unknown name may mean."""
        near = [product for skipped in range(2) for product in self._products("".join(words(name)[skipped:]))]
        if not near and self._suggested < _MAX_SUGGESTED:
            self._suggested += 1
            near = self._knowledge.near_products(name)
        distinct = {key_of_product(product): product for product in reversed(near)}
        return f"; did you mean {some(reversed(distinct.values()), 3, ' or ')}?" if near else ""
