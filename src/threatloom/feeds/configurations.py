"""NVD's AND/OR trees of CPE matches, flattened: each vulnerable product gets its versions and what it must run with."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct, field

from threatloom.ontology.cpe import ANY, parse_cpe
from threatloom.ontology.facts import Platform, Scope, Span

_VARIANT_FIELDS = ("edition", "language", "sw_edition", "target_sw", "target_hw", "other")
_PLAIN = (ANY,) * len(_VARIANT_FIELDS)


class Match(Struct, gc=False):
    vulnerable: bool = True
    criteria: str = ""
    old_criteria: str = field(default="", name="cpe23Uri")
    # Not typed as text: were a malformed bound left out, the match would cover every version.
    since: Any = field(default=None, name="versionStartIncluding")
    after: Any = field(default=None, name="versionStartExcluding")
    before: Any = field(default=None, name="versionEndExcluding")
    through: Any = field(default=None, name="versionEndIncluding")


class Configuration(Struct, gc=False):
    """Any level of the tree, in the 2.0 shape (`nodes`, `cpeMatch`) or the 1.1 shape (`children`, `cpe_match`)."""

    operator: str | None = None
    negate: bool | None = None
    nodes: list["Configuration"] | None = None
    children: list["Configuration"] | None = None
    matches: list[Match] | None = field(default=None, name="cpeMatch")
    old_matches: list[Match] | None = field(default=None, name="cpe_match")


def targets(configurations: Iterable[Configuration], by: str = "") -> Iterator[tuple[str, Scope]]:
    for configuration in configurations:
        yield from _scopes(configuration, [], by)


def _scopes(node: Configuration, requires: list[list[Platform]], by: str) -> Iterator[tuple[str, Scope]]:
    if node.negate:
        return
    matches = node.matches or node.old_matches or ()
    children = node.nodes or node.children or ()
    joint = node.operator == "AND"

    found: dict[str, Scope] = {}
    for match in matches:
        if match.vulnerable and (read := _read(match)):
            product, part, span = read
            if product in found:
                found[product].affected.append(span)
            else:
                found[product] = Scope([span], [], requires, by, part)
    for product, scope in found.items():
        if joint:
            scope.requires = requires + _jointly(matches, product) + [c for n in children for c in _conditions(n)]
        yield product, scope

    for child in children:
        if not joint:
            yield from _scopes(child, requires, by)
        elif _has_vulnerable(child):
            siblings = [condition for other in children if other is not child for condition in _conditions(other)]
            yield from _scopes(child, requires + _jointly(matches) + siblings, by)


def _has_vulnerable(node: Configuration) -> bool:
    for match in node.matches or node.old_matches or ():
        if match.vulnerable:
            return True
    return any(map(_has_vulnerable, node.nodes or node.children or ()))


def _conditions(node: Configuration) -> list[list[Platform]]:
    matches = node.matches or node.old_matches or ()
    nested = [condition for child in node.nodes or node.children or () for condition in _conditions(child)]
    if node.operator == "AND":
        conditions = _jointly(matches) + nested
    else:
        choices = _platforms(matches) + [platform for condition in nested for platform in condition]
        conditions = [choices] if choices else []
    if not node.negate:
        return conditions
    negated = [[Platform(p.product, p.part, p.span, not p.absent) for p in choices] for choices in conditions]
    absent = [platform for choices in negated for platform in choices]
    return [absent] if len(conditions) > 1 else [[platform] for platform in absent]


def _jointly(matches: Iterable[Match], besides: str = "") -> list[list[Platform]]:
    """Matches listed directly under AND. No host is two versions or two platforms at once, so those are choices."""
    groups: dict[str, list[Platform]] = {}
    for match in matches:
        for platform in _platforms([match]):
            if platform.product != besides:
                groups.setdefault(platform.product if match.vulnerable else platform.part, []).append(platform)
    return list(groups.values())


def _platforms(matches: Iterable[Match]) -> list[Platform]:
    found = filter(None, map(_read, matches))
    return [Platform(product, part, None if span in _UNVERSIONED else span) for product, part, span in found]


_UNVERSIONED = (Span(), Span("-"))


def _read(match: Match) -> tuple[str, str, Span] | None:
    named = _named(match.criteria or match.old_criteria)
    if named and (match.before or match.through or match.since or match.after):
        product, part, plain = named
        bounds = (match.since or "", match.after or "", match.before or "", match.through or "")
        if set(map(type, bounds)) != {str}:
            return product, part, Span(text="a malformed range")
        return product, part, Span("", plain.update, *bounds, "", plain.variant)
    return named


@lru_cache(maxsize=200_000)
def _named(criteria: str) -> tuple[str, str, Span] | None:
    try:
        cpe = parse_cpe(criteria)
    except ValueError:
        return None
    if (product := cpe.node_id) is None:
        return None
    span = Span("" if cpe.version == ANY else cpe.version, "" if cpe.update == ANY else cpe.update)
    if (variant := cpe[5:]) != _PLAIN:
        span.variant = {name: value for name, value in zip(_VARIANT_FIELDS, variant, strict=True) if value != ANY}
    return product, cpe.part, span
