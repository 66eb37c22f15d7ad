"""Whether the rest of an asset meets a flaw's "running on" conditions."""

from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from threatloom.assess.subject import Subject
from threatloom.assess.systems import GENERIC_SYSTEMS, family_of
from threatloom.ontology.facts import Platform, Scope, Span
from threatloom.ontology.names import key_of_product
from threatloom.ontology.ranges import Place, Ranges
from threatloom.ontology.versions import scheme_for
from threatloom.ontology.wording import condition_text, some


class Surroundings(Struct, frozen=True, cache_hash=True):
    system: str | None = None
    """The operating system's family; "other" for one of no family; None if it is not given."""
    exact_system: bool = False
    """Whether more than the family is known."""
    hardware_makers: frozenset[str] = frozenset()
    present: frozenset[tuple[str, str]] = frozenset()
    """Product keys, each with a version or "". Only those that matter, so that like assets share their answers."""
    itself: tuple[Subject, ...] = ()
    """The product or image that the asset is, where a vendor's notice speaks of that."""

    def allows(self, scope: Scope, variant: dict[str, str] | None = None) -> bool | str:
        """True or False; or, where the inventory does not say, the condition in words."""
        unknown = []
        for choices in scope.requires:
            answers = {self._has(platform) for platform in choices}
            if True not in answers:
                if None not in answers:
                    return False
                unknown.append(condition_text(choices))
        built_for = (variant or {}).get("target_sw", "")
        if (family := family_of(built_for)) and family != self.system:
            if self.system:
                return False
            unknown.append(built_for)
        named = scope.platforms  # often just those that the CNA tried, so they rule nothing out
        if self.system and named and not {None, self.system} & set(map(family_of, named)):
            unknown.append(some(named, 3, " or "))
        return " and ".join(unknown) or True

    def _has(self, platform: Platform) -> bool | None:
        answer = self._holds(platform)
        return answer if answer is None else answer != platform.absent

    def _holds(self, platform: Platform) -> bool | None:
        key = key_of_product(platform.product)
        if self.present and key in _by_key(self.present):
            span = platform.span
            return _any_within(platform.product, astuple(span)[:-1], _by_key(self.present)[key]) if span else True
        if platform.part == "h":
            return False if key.partition(":")[0] in self.hardware_makers else None
        if platform.part != "o" or not self.system:
            return None  # no inventory lists every application
        if family_of(platform.product) != self.system:
            return None if "firmware" in platform.product and self.system != "other" else False
        if key in GENERIC_SYSTEMS:
            return None if platform.span else True
        return False if self.exact_system else None


@lru_cache(maxsize=256)
def _by_key(present: frozenset[tuple[str, str]]) -> dict[str, frozenset[str]]:
    return {key: frozenset(version for _, version in pairs) for key, pairs in groupby(sorted(present), itemgetter(0))}


@lru_cache(maxsize=10_000)
def _any_within(product: str, span: tuple[Any, ...], versions: frozenset[str]) -> bool | None:
    if span[0].startswith("sha256:"):  # a digest has no order
        return span[0] in versions
    scheme = scheme_for(product)
    ranges = Ranges(scheme, [Span(*span)])
    place = max(ranges.place(version)[0] if version else Place.UNKNOWN for version in map(scheme.parse, versions))
    return None if place is Place.UNKNOWN else place > Place.UNKNOWN
