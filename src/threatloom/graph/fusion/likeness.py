"""How alike two profiles are: points for their names, and for what surrounds them."""

import re
from collections import Counter
from functools import cache
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from threatloom.graph.fusion.profiles import ATTACK, Profile
from threatloom.ontology.records import REPORTS
from threatloom.ontology.wording import counted, some

ENOUGH = 3.0
"""One shared alias is worth 1, and does not suffice even with one other sign."""

_NEAR = 0.85
_SURVEY = 6
"""A page that more profiles cite than this is a survey, and tells nothing of any one."""
_TERM = re.compile(r"[a-z][a-z0-9]{3,}")
_RARE_IN = 150


class Likeness(NamedTuple):
    points: float
    reasons: list[str]


class Judge:
    def __init__(self, profiles: list[Profile]) -> None:
        self._cited = Counter((p.family, page) for p in profiles for page in p.pages)
        self._terms = cache(lambda profile: frozenset(_TERM.findall(profile.summary[:600].lower())))
        self._used = Counter(term for profile in profiles for term in self._terms(profile))
        self._rare = max(2, len(profiles) // _RARE_IN)

    def compare(self, one: Profile, other: Profile) -> Likeness:
        signs = [*_names(one, other), *self._context(one, other)]
        return Likeness(sum(points for points, _ in signs), [reason for _, reason in signs if reason])

    def _context(self, one: Profile, other: Profile) -> list[tuple[float, str]]:
        signs = []
        if cited := [page for page in one.pages & other.pages if self._cited[one.family, page] <= _SURVEY]:
            signs.append((min(1.5, len(cited)), f"{counted(len(cited), 'report')} cited by both"))
        if shared := sorted(one.neighbours & other.neighbours):
            signs.append((1.0, f"both linked to {some(shared)}"))
        if other.id in one.similar or one.id in other.similar:
            signs.append((0.25, "marked as similar"))  # MISP makes most of these from equal names, so they add little
        names = " ".join([*one.names, *other.names])
        terms = [t for t in self._terms(one) & self._terms(other) if self._used[t] <= self._rare and t not in names]
        if terms:
            signs.append((min(1.0, len(terms) / 2), f"both descriptions speak of {some(sorted(terms))}"))
        if one.countries and other.countries and one.countries.isdisjoint(other.countries):
            signs.append((-3.0, "though their countries differ"))
        return signs


def is_near(key: str, other: str) -> bool:
    """Names that differ in a number, as UNC2452 and UNC2453 do, are different on purpose."""
    similar = Levenshtein.normalized_similarity(key, other) >= _NEAR
    return similar and re.findall(r"\d+", key) == re.findall(r"\d+", other)


def _may_be_namesakes(one: Profile, other: Profile) -> bool:
    """Unrelated malware often shares a one-word name. Groups seldom do, nor do two lists of those groups' own tools.

    A report's name for something would have been linked by that name alone, had the feed come first.
    """
    lists_of_tools = {one.source, other.source} == {"misp-tool", ATTACK}
    return one.family == "software" and len(one.key) <= 10 and not lists_of_tools and one.source != REPORTS


def _names(one: Profile, other: Profile) -> list[tuple[float, str]]:
    shared = sorted(one.names.keys() & other.names.keys())
    if not shared:
        return [(1.5, f"nearly the same name, {one.title} and {other.title}")] if is_near(one.key, other.key) else []
    first = min(shared, key=lambda key: (key != one.key) + (key != other.key))
    if one.key == other.key:
        lead = (2.5 if _may_be_namesakes(one, other) else 3.0, f"the same name, {other.title}")
    elif first in (one.key, other.key):
        lead = (2.0, f"one's name, {one.names[first]}, is the other's alias")
    else:
        lead = (1.0, f"both are also called {one.names[first]}")
    rest = [one.names[key] for key in shared if key != first]
    return [lead, (len(rest), f"more names in common: {some(rest)}")] if rest else [lead]
