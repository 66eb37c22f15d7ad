"""MISP galaxy clusters of actors, malware and tools. Each cluster is a feed of its own, replaced by a later version."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from threatloom.errors import InputError
from threatloom.feeds.catalogue import Details, details_of, require_entries
from threatloom.feeds.decoding import convert_each, decode_file
from threatloom.feeds.intel.links import link
from threatloom.feeds.loose_records import top_keys
from threatloom.files import Document
from threatloom.ontology.facts import Reference
from threatloom.ontology.ids import misp_id
from threatloom.ontology.records import Broken, Claim, FeedItem, Record, Snapshot, fact

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# By the cluster's type, else by its category. MISP's category "tool" holds malware, but for the cluster of that name.
_KINDS = {
    **dict.fromkeys(["threat-actor", "microsoft-activity-group", "360net-threat-actor", "groups", "actor"], "actor"),
    **dict.fromkeys(["android", "backdoor", "banker", "botnet", "cryptominers", "malpedia"], "malware"),
    **dict.fromkeys(["ransomware", "rat", "stealer", "wiper", "exploit-kit"], "malware"),
    **dict.fromkeys(["tool", "tds"], "tool"),
    "campaigns": "campaign",
}
_DETAILS = {
    "country": ("country",),
    "sponsor": ("cfr-suspected-state-sponsor",),
    "targets": ("cfr-suspected-victims", "suspected-victims"),
    "sectors": ("cfr-target-category", "targeted-sector"),
    "motive": ("cfr-type-of-incident", "motive"),
    "first_seen": ("since", "date"),
    "labels": ("type",),
    "extensions": ("extensions",),
}
# The middle of each band of ICD 203, on which MISP's tags are defined.
_LIKELIHOOD = {
    "almost-no-chance": 0.03,
    "very-unlikely": 0.13,
    "unlikely": 0.33,
    "roughly-even-chance": 0.5,
    "likely": 0.68,
    "very-likely": 0.88,
    "almost-certain": 0.97,
}


class _Link(Struct, gc=False):
    target: str = field(name="dest-uuid")
    type: str = "related-to"
    tags: list[str] = []


class _Entry(Struct, gc=False):
    value: str
    uuid: str
    description: str | None = None
    revoked: bool = False
    meta: dict[str, Any] | None = None
    related: list[_Link] = []


class _Cluster(Struct):
    type: str
    values: list[Raw]
    version: int = 0
    category: str = ""


def recognises(head: bytes) -> bool:
    if b'"values"' not in head or b'"uuid"' not in head:
        return False
    keys = set(top_keys(head))
    return b"values" in keys and len(keys & {b"authors", b"source", b"type", b"uuid"}) >= 3


def parse(document: Document) -> Iterator[FeedItem]:
    cluster = decode_file(document, _Cluster)
    if not re.fullmatch(r"[\w. -]{1,80}", cluster.type) or not 0 <= cluster.version < 10**15:
        raise InputError("it is a MISP cluster without a usable type and version")
    kind = _KINDS.get(cluster.type) or _KINDS.get(cluster.category)
    # The galaxy also has clusters of sectors, countries, firearms and more, and copies of ATT&CK.
    if not kind or cluster.type.startswith("mitre-"):
        return
    feed = f"misp-{cluster.type.lower()}"
    items = list(convert_each(cluster.values, _Entry, lambda entry: _record(feed, kind, entry)))
    broken = [item for item in items if isinstance(item, Broken)]
    records = {item.node: item for item in items if isinstance(item, Record)}
    require_entries(list(records), broken, "entry of a MISP cluster")
    yield from broken
    # A cluster has no date. Editions compare as text, so the rank leads with the version's count of digits.
    rank = int(f"{10 + len(str(cluster.version))}{cluster.version}")
    yield Snapshot(feed, "", list(records.values()), str(cluster.version), rank)


def _record(feed: str, kind: str, entry: _Entry) -> Record:
    name, meta = " ".join(entry.value.split()), entry.meta or {}
    if not _UUID.fullmatch(entry.uuid.strip()):
        raise ValueError(f"{name[:60]!r} has no UUID")
    node = misp_id(entry.uuid)
    details: Details = {detail: _texts(meta, *keys) for detail, keys in _DETAILS.items()}
    claims = details_of(node, details)
    if urls := [url for url in _texts(meta, "refs") if url.startswith("http")]:
        claims.append(fact(node, "references", [Reference(url) for url in urls]))
    if not entry.revoked:
        claims += {(c.head, c.relation, c.tail): c for c in _links(node, entry.related)}.values()
    return Record(
        feed,
        node,
        name=name,
        summary=(entry.description or "").strip(),
        status="revoked" if entry.revoked else "",
        claims=claims,
        aliases=[alias for alias in _texts(meta, "synonyms") if alias != name],
        kind=kind,
    )


def _links(node: str, related: list[_Link]) -> Iterator[Claim]:
    for each in related:
        # What an actor targets is in the clusters of sectors and countries, which are not read; details name them.
        if _UUID.fullmatch(each.target) and misp_id(each.target) != node and each.type != "targets":
            words = (tag.partition("likelihood-probability=")[2].strip('"') for tag in each.tags)
            confidence = min((_LIKELIHOOD[word] for word in words if word in _LIKELIHOOD), default=1.0)
            yield replace(link(node, each.type, misp_id(each.target)), confidence=confidence)


def _texts(meta: dict[str, Any], *keys: str) -> list[str]:
    """Any field may be one text or a list of them."""
    values = [each for key in keys for each in (meta[key] if isinstance(meta.get(key), list) else [meta.get(key)])]
    return list(dict.fromkeys(text for value in values if isinstance(value, str) and (text := " ".join(value.split()))))
