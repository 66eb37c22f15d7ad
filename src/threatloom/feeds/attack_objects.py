"""The STIX objects of an ATT&CK bundle, as far as they are read. STIX 2.0 and 2.1 agree on all of these fields."""

import re

from msgspec import Raw, Struct

from threatloom.ontology.ids import kind_of
from threatloom.ontology.records import Broken
from threatloom.ontology.times import utc

KINDS = {
    "attack-pattern": "technique",
    "x-mitre-tactic": "tactic",
    "intrusion-set": "actor",
    "malware": "malware",
    "tool": "tool",
    "campaign": "campaign",
    "course-of-action": "mitigation",
    "x-mitre-detection-strategy": "detection",
    "x-mitre-asset": "asset_type",
}
"""The STIX types that become nodes."""
ADVERSARIES = ("intrusion-set", "threat-actor", "malware", "tool", "campaign")

_MITRE = "identity--c78cb6e5-0c4b-4611-8297-d1b8b55e40b5"
_OBJECTS = re.compile(rb'"objects"\s*:\s*\[')
_SOURCES = frozenset({"mitre-attack", "mitre-mobile-attack", "mitre-ics-attack"})
_CITATION = re.compile(r"\(Citation:(?:[^()]|\([^()]*\))*\)")
_LINK = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(\s?https?:(?:[^()\s]|\([^()\s]*\))*\s?\)")


class Bundle(Struct):
    objects: list[Raw]


class ExternalReference(Struct, gc=False):
    source_name: str = ""
    external_id: str = ""
    url: str = ""


class Phase(Struct, gc=False):
    phase_name: str
    kill_chain_name: str = ""


class LogSource(Struct, gc=False):
    name: str = ""
    channel: str | None = None


class StixObject(Struct, gc=False):
    type: str
    id: str
    created_by_ref: str = ""
    created: str = ""
    modified: str = ""
    name: str = ""
    description: str | None = None
    revoked: bool | None = None
    external_references: list[ExternalReference] = []
    kill_chain_phases: list[Phase] = []
    aliases: list[str] | None = None
    first_seen: str = ""
    last_seen: str = ""
    tactic_refs: list[str] = []
    relationship_type: str = ""
    source_ref: str = ""
    target_ref: str = ""
    x_mitre_deprecated: bool | None = None
    x_mitre_domains: list[str] = []
    x_mitre_version: str | float = ""
    x_mitre_aliases: list[str] | None = None
    x_mitre_platforms: list[str] | None = None
    x_mitre_sectors: list[str] | None = None
    x_mitre_shortname: str = ""
    x_mitre_detection: str | None = None
    x_mitre_data_sources: list[str] | None = None
    x_mitre_analytic_refs: list[str] = []
    x_mitre_log_source_references: list[LogSource] = []

    @property
    def status(self) -> str:
        return "revoked" if self.revoked else "deprecated" if self.x_mitre_deprecated else ""

    @property
    def is_mitres(self) -> bool:
        if self.created_by_ref:
            return self.created_by_ref == _MITRE
        return bool(self.x_mitre_domains or self.x_mitre_version or self.type.startswith("x-mitre-"))

    @property
    def home(self) -> ExternalReference:
        """The reference to the object's own page, which holds its public id."""
        own = (entry for entry in self.external_references if entry.source_name in _SOURCES and entry.external_id)
        return next(own, ExternalReference())

    @property
    def node(self) -> str:
        """The node's id, or "" if the object is not one. Mitigations from before 2019 reuse their technique's id."""
        public = self.home.external_id.strip().upper()
        shaped_as = "malware" if self.type == "tool" else KINDS.get(self.type)
        return public if public and kind_of(public) == shaped_as else ""


def is_bundle(head: bytes) -> bool:
    return b'"bundle' in head and head.lstrip().startswith(b"{") and _OBJECTS.search(head) is not None


def timed(entry: StixObject) -> StixObject:
    """Normalise an object's times."""
    entry.created = utc(entry.created)
    entry.modified = utc(entry.modified) or entry.created
    return entry


def checked(entry: StixObject) -> StixObject | Broken:
    """An object of ATT&CK is broken if it should be a node and cannot be."""
    if entry.type in KINDS and not entry.node and not entry.status:
        is_old_mitigation = entry.type == "course-of-action" and kind_of(entry.home.external_id) == "technique"
        if not is_old_mitigation:
            return Broken(entry.id[:80], f"it has no ATT&CK id that fits a {KINDS[entry.type]}")
    return entry


def plain(markdown: str | None) -> str:
    """ATT&CK's prose without its citations, link targets and code tags."""
    prose = _LINK.sub(r"\1", _CITATION.sub("", markdown or ""))
    lines = (" ".join(line.split()) for line in re.sub(r"</?code>", "`", prose).splitlines())
    return re.sub(r" ([.,;])(?=\s|$)", r"\1", "\n".join(filter(None, lines)))
