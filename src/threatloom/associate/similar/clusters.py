"""A user's findings in groups of like flaws. The most urgent leads each, and all the others are like that one."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy import sparse

from threatloom.associate.similar.matches import Compared, Match, explain
from threatloom.associate.similar.measure import Comparer
from threatloom.associate.similar.profiles import Profile, read_profiles
from threatloom.associate.similar.wording import Rarity
from threatloom.errors import InputError
from threatloom.graph.flaws import read_flaws
from threatloom.infer.stated import keys_of

THRESHOLD = 0.35
MAX_FLAWS = 5000
_COMPARED = 8
"""With how many leaders each flaw is compared closely."""
_BLOCK = 256
_SHARED = 5


class Sighted(NamedTuple):
    """A finding, as far as clustering needs it."""

    flaw: str
    asset: str
    component: str


class Cluster(Struct):
    id: str
    """Its most urgent flaw."""
    title: str
    flaws: list[str]
    exploited: list[str]
    assets: list[str]
    components: list[str]
    shared: list[str]
    """The nodes, and then the words, that tie at least half of the others to the first."""
    matches: list[Match]
    """Each other flaw, compared with the first."""


class Clusters(Struct):
    clusters: list[Cluster]
    alone: list[str]
    """Flaws that are like no other."""
    not_compared: list[str]
    """Those that no feed describes, and any past the limit."""
    unchecked: int
    """How many things the assessment could not check."""
    notes: list[str]


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"the threshold must be above 0 and at most 1, not {threshold}")


def find_clusters(db: sqlite3.Connection, findings: Iterable[Sighted], threshold: float) -> Clusters:
    """`findings` are the most urgent first."""
    places: dict[str, list[Sighted]] = defaultdict(list)
    for finding in findings:
        places[finding.flaw].append(finding)
    known = {each.stated.id: each for each in read_profiles(db, keys_of(db, list(places)[:MAX_FLAWS])).values()}
    profiles = [known[flaw] for flaw in places if flaw in known]
    rarity = Rarity(db)
    followers = _follow(profiles, Comparer(db, profiles, rarity), threshold)
    flaws = read_flaws(db, list(known))
    explained = iter(explain(db, [each for group in followers.values() for each in group], flaws, rarity))
    result = Clusters([], [], [flaw for flaw in places if flaw not in known], 0, [])
    for leader, group in followers.items():
        if not (matches := [next(explained) for _ in group]):
            result.alone.append(leader)
            continue
        members = [leader, *(match.id for match in matches)]
        found = [finding for flaw in members for finding in places[flaw]]
        exploited = [flaw for flaw in members if flaws[flaw].exploited]
        assets, components = _commonest(f.asset for f in found), _commonest(f.component for f in found)
        result.clusters.append(
            Cluster(
                leader,
                known[leader].title(flaws[leader]),
                members,
                exploited,
                assets,
                components,
                _shared(matches),
                matches,
            )
        )
    if len(places) > MAX_FLAWS:
        result.notes.append(f"Only the {MAX_FLAWS:,} most urgent of {len(places):,} flaws were compared.")
    return result


def _follow(profiles: list[Profile], comparer: Comparer, threshold: float) -> dict[str, list[Compared]]:
    """In turn, each flaw follows the leader that it is most like, or else leads."""
    followers: dict[str, list[Compared]] = {}
    leaders: list[int] = []
    for place, (flaw, rough) in enumerate(zip(profiles, _rough_likeness(profiles), strict=True)):
        near = [profiles[leaders[at]] for at in np.argsort(-rough[leaders], kind="stable")[:_COMPARED]]
        compared = ((leader, flaw, comparer.compare(leader, flaw)) for leader in near)
        best = max(compared, key=lambda each: each[2].similarity, default=None)
        if best and best[2].similarity >= threshold:
            followers[best[0].stated.id].append(best)
        else:
            followers[flaw.stated.id] = []
            leaders.append(place)
    return followers


def _rough_likeness(profiles: Sequence[Profile]) -> Iterator[NDArray[np.float64]]:
    """For each flaw, its TF-IDF cosine with every one, over words, ties and named flaws."""
    numbers: dict[str, int] = {}
    terms = [sorted({*each.wording.words, *sorted(each.ties)[:20], *each.named, each.stated.id}) for each in profiles]
    columns = np.array([numbers.setdefault(term, len(numbers)) for own in terms for term in own], np.int64)
    rows = np.repeat(np.arange(len(terms)), list(map(len, terms))) if terms else columns
    weights = np.log1p(len(terms) / np.bincount(columns))[columns]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    matrix = sparse.csr_array((weights, (rows, columns)), shape=(len(terms), len(numbers)))
    for start in range(0, len(terms), _BLOCK):
        yield from (matrix[start : start + _BLOCK] @ matrix.T).toarray()


def _shared(matches: list[Match]) -> list[str]:
    middles = ([path.nodes[len(path.nodes) // 2] for path in each.paths if len(path.nodes) > 2] for each in matches)
    least = len(matches) / 2
    nodes = _commonest((node for own in middles for node in dict.fromkeys(own)), least)
    return nodes[:2] + _commonest((word for each in matches for word in each.shared_words), least)[:_SHARED]


def _commonest(items: Iterable[str], least: float = 1) -> list[str]:
    return [item for item, count in Counter(items).most_common() if count >= least]
