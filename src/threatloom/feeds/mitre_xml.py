"""The XML shape that CWE and CAPEC share. Names are matched without their namespace, which major releases change."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from threatloom.errors import InputError
from threatloom.feeds.catalogue import Details, details_of, require_entries
from threatloom.files import Document
from threatloom.ontology.records import Broken, Claim, FeedItem, Record, Snapshot, edge, fact
from threatloom.ontology.times import utc

if TYPE_CHECKING:
    from lxml.etree import _Element

_ROOT = re.compile(rb"\s*(?:<\?[^>]*>\s*|<!--(?>.*?-->)\s*|<!DOCTYPE[^>\[]*>\s*)*+<(?:[\w.-]+:)?([\w.-]+)", re.DOTALL)
_SHORT_NAME = re.compile(r"\((?:aka )?'(.+)'\)")
_INLINE = frozenset({"a", "b", "code", "em", "i", "span", "strong", "sub", "sup"})
# Each nature's relation, and whether it reads from the other end.
_NATURES = {
    "ChildOf": ("child_of", False),
    "ParentOf": ("child_of", True),
    "CanPrecede": ("can_precede", False),
    "CanFollow": ("can_precede", True),
    "Requires": ("requires", False),
    "RequiredBy": ("requires", True),
    "StartsWith": ("requires", False),
    "Member_Of": ("member_of", False),
    "Has_Member": ("member_of", True),
    "PeerOf": ("peer_of", False),
    "CanAlsoBe": ("peer_of", False),
    "Overlaps": ("peer_of", False),
}


class Particulars(NamedTuple):
    """What one catalogue says of an entry beyond the shared shape."""

    details: Details
    edges: list[Claim]
    mitigations: list[str]


def has_root(head: bytes, name: bytes) -> bool:
    found = _ROOT.match(head)
    return found is not None and found[1] == name


def read_catalogue(
    document: Document, prefix: str, types: Mapping[str, str], describe: Callable[["_Element", str], Particulars]
) -> Iterator[FeedItem]:
    """Read the entries whose element is a key of `types`. Their ids start with `prefix`, which also names the feed."""
    root = document.xml()
    try:
        released = utc(root.get("Date", ""))
    except (ValueError, OverflowError) as error:
        raise InputError(f"its Date is not a date: {error}") from error
    records: dict[str, Record] = {}
    broken = []
    for number, entry in enumerate((entry for entry in root.iterfind("*/*") if _local(entry) in types), 1):
        try:
            node = numbered(prefix, entry.get("ID"))
            if node in records:
                raise ValueError("an earlier entry has the same ID")
            records[node] = _record(entry, prefix, node, types[_local(entry)], describe(entry, node))
        except ValueError as error:
            broken.append(Broken(f"{prefix}-{entry.get('ID', '')[:20]} (entry {number})", str(error)))
    require_entries(list(records), broken, f"{prefix} entry")
    _drop_repeated_claims(list(records.values()))
    yield from broken
    yield Snapshot(prefix.lower(), released, list(records.values()), root.get("Version", ""))


def numbered(prefix: str, number: str | None) -> str:
    if not (found := re.fullmatch(rf"\s*(?:{prefix}-)?([0-9]{{1,9}})\s*", number or "")):
        raise ValueError(f"{(number or '')[:40]!r} is not a {prefix} number")
    return f"{prefix}-{int(found[1])}"


def below(element: "_Element", path: str) -> list["_Element"]:
    return element.findall("/".join(f"{{*}}{step}" for step in path.split("/")))


def texts(element: "_Element", path: str) -> list[str]:
    """The prose of each element at `path`, without its XHTML."""
    return [prose for found in below(element, path) if (prose := " ".join(_prose(found).split()))]


def text(element: "_Element", path: str) -> str:
    return " ".join(texts(element, path))


def _prose(element: "_Element") -> str:
    inner = (element.text or "") + "".join(_prose(child) + (child.tail or "") for child in element)
    return inner if _local(element) in _INLINE else f" {inner} "


def _local(element: "_Element") -> str:
    return str(element.tag).rpartition("}")[2]


def _record(entry: "_Element", prefix: str, node: str, entry_type: str, own: Particulars) -> Record:
    name, maturity = " ".join(entry.get("Name", "").split()), entry.get("Status", "")
    shared: Details = {"type": entry_type, "abstraction": entry.get("Abstraction", ""), "status": maturity}
    claims = [*details_of(node, shared | own.details), *_relations(entry, prefix, node), *own.edges]
    if own.mitigations:
        claims.append(fact(node, "remedy", "\n".join(dict.fromkeys(own.mitigations))))
    aliases = [*_SHORT_NAME.findall(name), *texts(entry, "Alternate_Terms/Alternate_Term/Term")]
    return Record(
        prefix.lower(),
        node,
        name=name,
        summary=text(entry, "Description") or text(entry, "Summary") or text(entry, "Objective"),
        status="deprecated" if maturity == "Deprecated" else "",
        claims=claims,
        aliases=list(dict.fromkeys(aliases)),
    )


def _relations(entry: "_Element", prefix: str, node: str) -> Iterator[Claim]:
    """Edges within the catalogue, each in the one direction that the graph stores."""
    for link in entry.iterfind(f"*/*[@{prefix}_ID]"):
        if nature := _NATURES.get(link.get("Nature") or _local(link)):
            relation, backwards = nature
            other = numbered(prefix, link.get(f"{prefix}_ID"))
            if relation == "peer_of":
                backwards = (len(other), other) < (len(node), node)
            if other != node:
                yield edge(other, relation, node) if backwards else edge(node, relation, other)


def _drop_repeated_claims(records: list[Record]) -> None:
    """An edge is stated once for each view that shows it, and often from both its ends."""
    seen: set[tuple[str, str, str | None]] = set()
    for record in records:
        keyed = {(claim.head, claim.relation, claim.tail): claim for claim in record.claims}
        record.claims = [claim for key, claim in keyed.items() if key not in seen]
        seen.update(keyed)
