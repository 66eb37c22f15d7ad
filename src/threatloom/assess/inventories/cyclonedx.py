"""CycloneDX, as JSON or XML."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from msgspec import Raw, Struct, field, json

from threatloom.assess.inventories import findings
from threatloom.assess.inventories.assets import identify, image_asset, inventory, scanned_asset
from threatloom.assess.inventories.components import Role, component
from threatloom.assess.inventories.decoding import decode_json, records
from threatloom.assess.inventories.linux import Origin, full_version
from threatloom.assess.inventories.model import Asset, Component, Inventory, ScannerFinding
from threatloom.errors import InputError
from threatloom.files import Document

if TYPE_CHECKING:
    from lxml.etree import _Element

_ROLES: dict[str, Role] = {"operating-system": "os", "device": "hardware"}
_NOT_SOFTWARE = frozenset({"file", "data", "cryptographic-asset", "machine-learning-model"})
_DISMISSED = frozenset({"not_affected", "false_positive", "resolved", "resolved_with_pedigree"})
_TRIVY = "aquasecurity:trivy:"
_XML_LISTS = frozenset({"components", "properties", "vulnerabilities", "ratings", "references", "affects", "versions"})
_XML_OBJECTS = frozenset({"metadata", "component", "analysis"})
_XML_TEXTS = frozenset(
    {"name", "version", "purl", "cpe", "timestamp", "id", "ref", "score", "severity", "state", "status"}
    | {"description", "recommendation"}
)


class _Property(Struct, gc=False):
    name: str = ""
    value: str | None = None


class _Entry(Struct, gc=False):
    ref: str | None = field(default=None, name="bom-ref")
    type: str | None = None
    name: str | None = None
    version: str | int | None = None
    purl: str | None = None
    cpe: str | None = None
    properties: list[_Property] | None = None
    components: list[Raw] | None = None


class _Rating(Struct):
    score: float | str | None = None
    severity: str | None = None


class _Version(Struct):
    status: str = "affected"


class _Target(Struct):
    ref: str = ""
    versions: list[_Version] | None = None


class _Reference(Struct):
    id: str = ""


class _Analysis(Struct):
    state: str = ""


class _Vulnerability(Struct):
    id: str
    references: list[_Reference] | None = None
    ratings: list[_Rating] | None = None
    description: str | None = None
    recommendation: str | None = None
    analysis: _Analysis | None = None
    affects: list[_Target] | None = None


class _Metadata(Struct):
    timestamp: str | None = None
    component: Raw = Raw()


class _Bom(Struct):
    metadata: _Metadata | None = None
    components: list[Raw] | None = None
    vulnerabilities: list[Raw] | None = None


def read_json(file: str, data: bytes) -> Inventory:
    bom: _Bom = decode_json(data, _Bom)
    metadata = bom.metadata or _Metadata()
    broken: list[Component] = []
    described = [metadata.component] if bytes(metadata.component) not in (b"", b"null") else []
    subject = next(records(described, _Entry, "metadata component", broken), _Entry())
    if subject.type == "container":
        asset = image_asset(file, subject.name or "", str(subject.version or ""), metadata.timestamp or "")
    else:
        asset = scanned_asset(file, subject.name or "", metadata.timestamp or "")

    entries = list(_flatten([*(bom.components or ()), *(subject.components or ())], broken))
    releases = {_component(entry, "").release for entry in (subject, *entries) if entry.type == "operating-system"}
    release = releases.pop() if len(releases) == 1 else ""
    itself = _component(subject, release)
    identify(asset, itself)
    if (itself.version and (itself.purl or itself.cpes) and subject.type != "container") or itself.role == "os":
        asset.components.append(itself)
    by_ref = {subject.ref or "": itself}
    for entry in entries:
        by_ref[entry.ref or entry.purl or ""] = made = _component(entry, release)
        if _is_software(entry):
            asset.components.append(made)

    for vulnerability in records(bom.vulnerabilities, _Vulnerability, "vulnerability", broken):
        asset.findings += _findings(vulnerability, by_ref, asset)
    asset.components += broken
    if bom.vulnerabilities and not entries:
        asset.coverage = "findings-only"
    return inventory(file, "CycloneDX", [asset])


def read_xml(document: Document) -> Inventory:
    try:
        return read_json(document.name, json.encode(_as_json(document.xml())))
    except RecursionError as error:
        raise InputError("its components are nested too deeply") from error


def _as_json(element: "_Element") -> dict[str, Any]:
    """The parts that are read, in the JSON format's shape, so that one reader serves both."""
    fields: dict[str, Any] = dict(element.items())
    if not len(element):
        fields["value"] = element.text
    for child in element.iterchildren("{*}*"):
        tag = str(child.tag).rpartition("}")[2]
        if tag in _XML_TEXTS:
            fields[tag] = (child.text or "").strip()
        elif tag in _XML_LISTS:
            fields[tag] = [_as_json(item) for item in child.iterchildren("{*}*")]
        elif tag in _XML_OBJECTS:
            fields[tag] = _as_json(child)
    return fields


def _flatten(raws: list[Raw], broken: list[Component]) -> Iterator[_Entry]:
    levels = [raws]
    for level in levels:
        for entry in records(level, _Entry, "component", broken):
            yield entry
            if entry.components:
                levels.append(entry.components)


def _is_software(entry: _Entry) -> bool:
    if entry.purl or entry.cpe:
        return True
    # Trivy lists each lock file as an application
    is_lock_file = entry.type == "application" and any(p.name == _TRIVY + "Class" for p in entry.properties or ())
    return entry.type not in _NOT_SOFTWARE and not is_lock_file


def _component(entry: _Entry, release: str) -> Component:
    cpes, guessed = [entry.cpe] if entry.cpe else [], []
    origin = Origin(release=release)
    if entry.properties:
        said = {item.name: item.value or "" for item in entry.properties}.get
        by_syft = bool(said("syft:package:type"))
        if by_syft:
            cpes, guessed = [], cpes + [item.value or "" for item in entry.properties if item.name == "syft:cpe23"]
        origin = Origin(
            said(_TRIVY + "SrcName")
            or said("syft:metadata:source")
            or said("syft:metadata:sourceRpm")
            or said("syft:metadata:originPackage", ""),
            said("syft:metadata:sourceVersion")
            or full_version(
                said(_TRIVY + "SrcEpoch"), said(_TRIVY + "SrcVersion", ""), said(_TRIVY + "SrcRelease", "")
            ),
            said("syft:metadata:epoch", ""),
            release,
            own_source=by_syft,
        )
    role = _ROLES.get(entry.type or "", "software")
    version = str(entry.version or "")
    return component(entry.name or "", version, entry.purl or "", cpes, guessed=guessed, role=role, origin=origin)


def _findings(flaw: _Vulnerability, by_ref: dict[str, Component], asset: Asset) -> Iterator[ScannerFinding]:
    state = flaw.analysis.state if flaw.analysis else ""
    if state in _DISMISSED:
        return
    ratings = flaw.ratings or []
    rating = next((rating for rating in ratings if findings.score(rating.score)), ratings[0] if ratings else _Rating())
    for target in flaw.affects or [_Target()]:
        if target.versions and all(version.status == "unaffected" for version in target.versions):
            continue
        ref = unquote(target.ref.partition("#")[2]) if target.ref.startswith("urn:cdx:") else target.ref
        finding = ScannerFinding(
            (ref and by_ref.get(ref)) or (component("", purl=ref) if ref.startswith("pkg:") else Component(asset.name)),
            flaw.id,
            "CycloneDX",
            title=(flaw.description or "").strip().partition("\n")[0],
            severity=findings.severity(rating.severity or ""),
            score=findings.score(rating.score),
            remedy=flaw.recommendation or "",
            doubt="the SBOM marks it as still in triage" if state == "in_triage" else "",
        )
        yield from findings.by_cve(finding, (reference.id for reference in flaw.references or ()))
