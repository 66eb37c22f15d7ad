"""MITRE ATT&CK's STIX bundles: Enterprise, Mobile and ICS."""

import re
from collections import defaultdict
from collections.abc import Iterator

from threatloom.feeds.attack_objects import ADVERSARIES, KINDS, Bundle, StixObject, checked, is_bundle, plain, timed
from threatloom.feeds.catalogue import Details, details_of, require_entries
from threatloom.feeds.decoding import convert_each, decode_file
from threatloom.feeds.intel import stix
from threatloom.files import Document
from threatloom.ontology.facts import Reference
from threatloom.ontology.records import Broken, Claim, FeedItem, Record, Snapshot, edge, fact
from threatloom.ontology.schema import permits

_DOMAINS = {
    "enterprise-attack": "enterprise",
    "mitre-attack": "enterprise",
    "mobile-attack": "mobile",
    "mitre-mobile-attack": "mobile",
    "ics-attack": "ics",
    "mitre-ics-attack": "ics",
}
_FRAMES = ("x-mitre-collection", "x-mitre-matrix")
# Threat reports and Attack Flows quote ATT&CK's objects, and would replace the catalogue if taken for it.
_FOREIGN = ("report", "indicator", "threat-actor", "observed-data", "sighting", "attack-flow", "attack-action")

_MARK = re.compile(rb'"x[-_]mitre[-_]|"source_name"\s*:\s*"mitre-(?:mobile-|ics-)?attack"')
_FOREIGN_ID = re.compile(f'"(?:{"|".join(_FOREIGN)})--'.encode())


def recognises(head: bytes) -> bool:
    return bool(is_bundle(head) and _MARK.search(head) and not _FOREIGN_ID.search(head))


def parse(document: Document) -> Iterator[FeedItem]:
    raws = decode_file(document, Bundle).objects
    timed_items = list(convert_each(raws, StixObject, timed))
    if not _is_mitres([item for item in timed_items if isinstance(item, StixObject)]):
        yield from stix.read_objects(raws)  # its start alone could not tell
        return
    items = [item if isinstance(item, Broken) else checked(item) for item in timed_items]
    broken = [item for item in items if isinstance(item, Broken)]
    versions = sorted((item for item in items if isinstance(item, StixObject)), key=_version_order)
    objects = list({entry.id: entry for entry in versions}.values())
    snapshots = [_Domain(name, members).snapshot() for name, members in _by_domain(objects).items()]
    snapshots = [snapshot for snapshot in snapshots if snapshot.records]
    require_entries(snapshots, broken, "object of ATT&CK Enterprise, Mobile or ICS")
    yield from broken
    yield from snapshots


def _is_mitres(objects: list[StixObject]) -> bool:
    """Whether this is ATT&CK or a piece of it, and not somebody's bundle that cites it."""
    if any(entry.type in _FOREIGN for entry in objects) or not _by_domain(objects):
        return False
    if any(entry.type in _FRAMES and _stated_domains(entry) for entry in objects):
        return True
    content = [entry for entry in objects if entry.type not in ("identity", "marking-definition")]
    return all(entry.is_mitres for entry in content)


def _version_order(entry: StixObject) -> tuple[str, bool, str, str, str]:
    """Of several versions of one STIX object the last in this order stands."""
    return entry.modified, not entry.status, entry.id, entry.name, entry.description or ""


def _stated_domains(entry: StixObject) -> set[str]:
    names = entry.x_mitre_domains or [phase.kill_chain_name for phase in entry.kill_chain_phases]
    if not names and entry.type in _FRAMES:
        names = [reference.external_id for reference in entry.external_references if reference.external_id]
        names += re.findall(r"\b(?:enterprise|mobile|ics)\b", entry.name.lower())
    return {_DOMAINS.get(name, name) for name in names if name}


def _by_domain(objects: list[StixObject]) -> dict[str, list[StixObject]]:
    """Groups and software list every domain that they appear in, so they are asked last which ones a bundle holds."""
    stated: set[str] = set()
    for types in (_FRAMES, ("attack-pattern", "x-mitre-tactic"), KINDS):
        stated = stated or {name for entry in objects if entry.type in types for name in _stated_domains(entry)}
    domains = sorted(stated & set(_DOMAINS.values())) if stated else ["enterprise"]
    if len(domains) == 1:
        return {domains[0]: objects}
    return {name: [entry for entry in objects if name in (_stated_domains(entry) or domains)] for name in domains}


class _Domain:
    def __init__(self, name: str, objects: list[StixObject]) -> None:
        self._feed = f"attack-{name}"
        self._objects = {entry.id: entry for entry in objects}
        self._node_of = {entry.id: node for entry in objects if (node := entry.node)}
        # Where two objects have one public id, the live one comes last, and then the newer one.
        contenders = sorted((self._objects[key] for key in self._node_of), key=lambda e: (not e.status, e.modified))
        self._nodes = {self._node_of[entry.id]: entry for entry in contenders}
        self._tactics = {e.x_mitre_shortname: self._node_of[e.id] for e in contenders if e.type == "x-mitre-tactic"}
        self._frames = [entry for entry in objects if entry.type in _FRAMES]
        matrices = sorted(self._frames, key=lambda entry: (bool(entry.status), -len(entry.tactic_refs)))
        self._columns = [tactic for matrix in matrices for tactic in matrix.tactic_refs]
        self._outgoing: dict[str, list[StixObject]] = defaultdict(list)
        self._detected_by: dict[str, list[str]] = defaultdict(list)
        for link in sorted(objects, key=lambda entry: (entry.created, entry.id)):
            source = self._objects.get(link.source_ref)
            if source and not link.status and link.target_ref in self._node_of:
                self._outgoing[source.id].append(link)
                if source.type == "x-mitre-data-component":  # how detections were told before version 18
                    self._detected_by[link.target_ref].append(
                        ": ".join(filter(None, [source.name, plain(link.description)]))
                    )

    def snapshot(self) -> Snapshot:
        records = [self._record(node, entry) for node, entry in sorted(self._nodes.items())]
        # A bundle of several domains does not say which one a relationship is in, but its ends do.
        own = (
            e
            for e in self._objects.values()
            if not e.source_ref or self._objects.keys() >= {e.source_ref, e.target_ref}
        )
        modified = max((entry.modified for entry in own), default="")
        releases = [str(entry.x_mitre_version) for entry in self._frames if entry.type == "x-mitre-collection"]
        # MITRE also publishes each object as a bundle of its own; the newest of those must not beat the whole.
        return Snapshot(self._feed, modified, records, releases[-1] if releases else "", rank=int(bool(self._frames)))

    def _record(self, node: str, entry: StixObject) -> Record:
        analytics = [self._objects[key] for key in entry.x_mitre_analytic_refs if key in self._objects]
        analytics = [analytic for analytic in analytics if not analytic.status]
        claims = [*details_of(node, self._details(entry, analytics)), *self._edges(node, entry)]
        # The reports that a group or its software is known from help to tell it in other catalogues.
        cited = entry.external_references if entry.type in ADVERSARIES else []
        if urls := _given([entry.home.url, *(reference.url for reference in cited)]):
            claims.append(fact(node, "references", [Reference(url) for url in urls]))
        aliases = dict.fromkeys(alias.strip() for alias in [*(entry.aliases or ()), *(entry.x_mitre_aliases or ())])
        return Record(
            self._feed,
            node,
            published=entry.created[:10],
            name=entry.name.strip(),
            summary="\n".join(filter(None, (plain(part.description) for part in [entry, *analytics]))),
            status=entry.status,
            claims=claims,
            aliases=[alias for alias in aliases if alias not in ("", entry.name.strip())],
            kind="tool" if entry.type == "tool" else "",
            key=entry.id,  # MISP and other bundles refer to it by this
        )

    def _details(self, entry: StixObject, analytics: list[StixObject]) -> Details:
        platforms = [platform for part in [entry, *analytics] for platform in part.x_mitre_platforms or ()]
        logs = [
            f"{log.name}: {log.channel}" if _given([log.channel or ""]) else log.name
            for analytic in analytics
            for log in analytic.x_mitre_log_source_references
        ]
        return {
            "short_name": entry.x_mitre_shortname,
            "order": self._columns.index(entry.id) + 1 if entry.id in self._columns else 0,
            "tactics": _given([phase.phase_name for phase in entry.kill_chain_phases]),
            "platforms": _given(platforms),
            "sectors": entry.x_mitre_sectors or [],
            "first_seen": entry.first_seen[:10],
            "last_seen": entry.last_seen[:10],
            "detection": plain(entry.x_mitre_detection),
            "data_sources": entry.x_mitre_data_sources or [],
            "data_components": _given(self._detected_by.get(entry.id, [])),
            "analytics": _given([analytic.home.external_id for analytic in analytics]),
            "log_sources": _given(logs),
        }

    def _edges(self, node: str, entry: StixObject) -> list[Claim]:
        phases = (phase.phase_name for phase in entry.kill_chain_phases)
        stated = [edge(node, "in_tactic", self._tactics[phase]) for phase in phases if phase in self._tactics]
        for link in self._outgoing.get(entry.id, ()):
            relation, tail = link.relationship_type.replace("-", "_"), self._node_of[link.target_ref]
            stated.append(edge(node, relation, tail, public=link.created[:10], evidence=plain(link.description)))
        earliest: dict[tuple[str, str | None], Claim] = {}
        for claim in stated:
            if claim.head != claim.tail and permits(claim.head, claim.relation, claim.tail or ""):
                earliest.setdefault((claim.relation, claim.tail), claim)
        return list(earliest.values())


def _given(values: list[str]) -> list[str]:
    """Each value once. ATT&CK writes "None" for a platform or channel that does not apply."""
    return [value for value in dict.fromkeys(values) if value not in ("", "None")]
