"""Version order. Each ecosystem and some vendors have their own, and a version that has none is not guessed at."""

from functools import lru_cache

from threatloom.ontology.purl import type_of
from threatloom.ontology.versions.scheme import Scheme, Version
from threatloom.ontology.versions.vendors import product_scheme

__all__ = ["Scheme", "Version", "scheme_for"]


@lru_cache(maxsize=100_000)
def scheme_for(node_id: str) -> Scheme:
    """The scheme of a product or package."""
    if node_id.startswith("pkg:"):
        from threatloom.ontology.versions.packages import package_scheme  # univers is slow to import

        return package_scheme(type_of(node_id))
    return product_scheme(node_id)
