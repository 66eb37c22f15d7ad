"""One actor, campaign, malware or tool across ATT&CK, MISP and STIX bundles."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from threatloom.graph.fusion.likeness import ENOUGH, Judge, Likeness, is_near
from threatloom.graph.fusion.profiles import ATTACK, ATTACK_ID, Profile, read_profiles
from threatloom.graph.fusion.proposal import Proposal
from threatloom.ontology.ids import misp_id, stix_id
from threatloom.ontology.records import REPORTS

# An entry goes into one from an earlier source, whose id users then see. Any other cluster comes after these.
_PRECEDENCE = {ATTACK: 0, "misp-threat-actor": 1, "misp-malpedia": 2, "stix": 4, REPORTS: 5}
_ATTACK_PAGE = re.compile(r"attack\.mitre\.org/(?:wiki/)?\w+/([gsc]\d{4})\b")
_CROSS_REFERENCE = 2.0
_CLEAR_WIN = 2.0
"""How many times the points of another entry that also fits."""


def propose(db: sqlite3.Connection) -> Iterator[Proposal]:
    if not db.execute("SELECT 1 FROM feed WHERE name IN ('stix', ?) OR name GLOB 'misp-*'", [REPORTS]).fetchone():
        return
    known_as = {proposal.node: proposal for proposal in _by_identifier(db)}
    yield from known_as.values()
    profiles = [profile for profile in read_profiles(db) if profile.id not in known_as]
    yield from match(profiles, {node: proposal.into for node, proposal in known_as.items()})


def match(profiles: list[Profile], known_as: dict[str, str]) -> Iterator[Proposal]:
    """`known_as` gives the nodes that bare identifiers in links stand for."""
    settled = _Settled(profiles, known_as)
    for profile in sorted(profiles, key=lambda p: (_PRECEDENCE.get(p.source, 3), p.source, p.id)):
        fits = [] if profile.source == ATTACK else settled.fits(profile)
        # MISP's Lazarus Group also has APT38's names, and is still ATT&CK's Lazarus Group.
        namesakes = [fit for fit in fits[:1] if profile.family == "actor" and settled.keys[fit[0]] == profile.key]
        proposal = _winner(profile, namesakes or fits)
        settled.add(profile, proposal, is_lump=not proposal and len(fits) > 1 and fits[1][1].points >= ENOUGH)
        if proposal:
            yield proposal


def _winner(profile: Profile, fits: list[tuple[str, Likeness]]) -> Proposal | None:
    if not fits or fits[0][1].points < ENOUGH:
        return None
    (into, best), rival = fits[0], fits[1][1].points if len(fits) > 1 else 0
    if best.points < (rival * _CLEAR_WIN if rival >= ENOUGH else rival + 1):
        return None
    return Proposal(profile.id, into, round(min(0.99, 0.84 + 0.03 * best.points), 2), "; ".join(best.reasons))


def _by_identifier(db: sqlite3.Connection) -> Iterator[Proposal]:
    """Links name an object of ATT&CK, or of another bundle, by its STIX id; MISP's give only the UUID in that."""
    meant: dict[str, set[str]] = defaultdict(set)
    for node, identifier in db.execute(
        """SELECT key, part FROM node CROSS JOIN record ON record.node = node.id
           WHERE node.kind NOT IN ('product', 'vendor', 'package', 'advisory', 'exploit') AND key NOT GLOB 'CVE-*'
           AND retired IS NULL AND part GLOB '*--*' AND part NOT GLOB 'relationship--*' AND feed GLOB 'attack-*'
           UNION SELECT key, part FROM record JOIN node ON node.id = record.node
           WHERE EXISTS (SELECT 1 FROM feed WHERE name = 'stix')
           AND feed = 'stix' AND retired IS NULL AND part != '' AND part NOT GLOB 'relationship--*'"""
    ):
        for other in filter(None, (stix_id(identifier), misp_id(identifier.partition("--")[2]))):
            meant[other].add(node)
    for (other,) in db.execute(
        "SELECT key FROM node WHERE live AND (key GLOB 'MISP:*' OR key GLOB 'STIX:*') ORDER BY key"
    ).fetchall():
        if len(meant.get(other, ())) == 1:
            (node,) = meant[other]
            yield Proposal(other, node, 1.0, f"this is the STIX identifier of {node}")


class _Settled:
    """The entries that have had their turn, indexed for blocking."""

    def __init__(self, profiles: list[Profile], known_as: dict[str, str]) -> None:
        self._judge = Judge(profiles)
        self._known_as = known_as
        self._attack = {profile.id: profile for profile in profiles if profile.source == ATTACK}
        self.keys = {profile.id: profile.key for profile in profiles}
        self._into: dict[str, str] = {}
        self._by_name: dict[tuple[str, str], list[Profile]] = defaultdict(list)
        self._by_start: dict[tuple[str, str], list[Profile]] = defaultdict(list)

    def add(self, profile: Profile, merged: Proposal | None, *, is_lump: bool) -> None:
        # The aliases of a merged entry would let matches chain, and those of one that fits two would draw in both.
        for key in [profile.key] if merged or is_lump else profile.names:
            self._by_name[profile.family, key].append(profile)
        if merged:
            self._into[profile.id] = merged.into
        else:
            self._by_start[profile.family, profile.key[:4]].append(profile)

    def fits(self, profile: Profile) -> list[tuple[str, Likeness]]:
        """The nodes that it may be, best first."""
        references = self._cross_references(profile)
        fits: dict[str, Likeness] = {}
        for other in self._candidates(profile, references):
            points, reasons = self._judge.compare(profile, other)
            if stated := references.get(other.id):
                points, reasons = points + _CROSS_REFERENCE * len(stated), [*stated, *reasons]
            into = self._into.get(other.id, other.id)
            if into != other.id:
                reasons = [f"like {other.id}, which is {into}", *reasons]
            if into not in fits or points > fits[into].points:
                fits[into] = Likeness(points, reasons)
        return sorted(fits.items(), key=lambda fit: (-fit[1].points, fit[0]))

    def _candidates(self, profile: Profile, references: dict[str, list[str]]) -> list[Profile]:
        found = [self._attack[node] for node in references]
        found += [other for key in profile.names for other in self._by_name.get((profile.family, key), ())]
        found += [o for o in self._by_start.get((profile.family, profile.key[:4]), ()) if is_near(profile.key, o.key)]
        # A cluster lists two things because it holds them to be two. STIX bundles have many authors.
        return [other for other in dict.fromkeys(found) if other.source != profile.source or other.source == "stix"]

    def _cross_references(self, profile: Profile) -> dict[str, list[str]]:
        """The ways in which the entry points at each of ATT&CK's."""
        ways = {
            "gives {} as a synonym": {name for name in profile.names.values() if ATTACK_ID.fullmatch(name)},
            "cites ATT&CK's page on {}": {m[1].upper() for page in profile.pages if (m := _ATTACK_PAGE.match(page))},
            "is marked as similar to {}": {self._known_as.get(node, node) for node in profile.similar},
        }
        found: dict[str, list[str]] = {}
        for wording, nodes in ways.items():
            for node in sorted(nodes):
                if node in self._attack and self._attack[node].family == profile.family:
                    found.setdefault(node, []).append(wording.format(node))
        return found
