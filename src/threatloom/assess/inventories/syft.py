"""Syft's own JSON. Grype's reports describe packages, sources and distributions in the same way."""

from typing import Any

from msgspec import Raw, Struct, field

from threatloom.assess.inventories.assets import digests_in, image_asset, inventory, scanned_asset
from threatloom.assess.inventories.components import component
from threatloom.assess.inventories.decoding import decode_json, records
from threatloom.assess.inventories.linux import Origin
from threatloom.assess.inventories.model import Asset, Component, Inventory
from threatloom.assess.inventories.purls import build_purl
from threatloom.ontology.purl import DISTRIBUTION_TYPES, release


class _Cpe(Struct, gc=False):
    cpe: str = ""
    source: str = ""


class _Upstream(Struct, gc=False):
    name: str = ""
    version: str = ""


class _Metadata(Struct, gc=False, rename="camel"):
    source: Any = None
    source_version: Any = None
    source_rpm: Any = None
    origin_package: Any = None
    epoch: Any = None


class Package(Struct, gc=False):
    name: str
    version: str | None = None
    type: str = ""
    purl: str | None = None
    cpes: list[str | _Cpe] | None = None
    upstreams: list[_Upstream] | None = None
    metadata: _Metadata | None = None


class _Distro(Struct):
    id: str = ""
    name: str = ""
    version: str = ""
    version_id: str = field(default="", name="versionID")
    cpe: str = field(default="", name="cpeName")


class _Source(Struct):
    type: str = ""
    name: str = ""
    target: str | dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None


class _Descriptor(Struct):
    timestamp: str = ""


class Report(Struct):
    source: _Source | None = None
    distro: _Distro | None = None
    descriptor: _Descriptor | None = None
    artifacts: list[Raw] | None = None
    matches: list[Raw] | None = None


def read(file: str, data: bytes) -> Inventory:
    report: Report = decode_json(data, Report)
    asset, built_for = scanned(file, report)
    for package in records(report.artifacts, Package, "artifact", asset.components):
        asset.components.append(package_component(package, built_for, own_source=package.metadata is not None))
    return inventory(file, "Syft", [asset])


def scanned(file: str, report: Report) -> tuple[Asset, str]:
    """What was scanned, holding its operating system, and that system's release."""
    source, distro = report.source or _Source(), report.distro or _Distro()
    time = report.descriptor.timestamp if report.descriptor else ""
    details = source.target if isinstance(source.target, dict) else source.metadata or {}
    if source.type == "image":
        typed, tags = str(details.get("userInput") or source.name), details.get("tags")
        is_reference = ":" in typed and not typed.startswith("sha256:") and not typed.endswith(".tar")
        asset = image_asset(
            file, str(tags[0]) if isinstance(tags, list) and tags and not is_reference else typed, "", time
        )
        asset.digests = digests_in(*map(details.get, ("imageID", "manifestDigest", "repoDigests")))
    else:
        asset = scanned_asset(file, source.name or (source.target if isinstance(source.target, str) else ""), time)
    name, version = distro.id or distro.name, distro.version_id or distro.version
    if not name:
        return asset, ""
    asset.components.append(component(name, version, cpes=[distro.cpe] if distro.cpe else [], role="os"))
    return asset, release(name, version)


def package_component(package: Package, built_for: str, *, own_source: bool) -> Component:
    version, metadata = package.version or "", package.metadata or _Metadata()
    origin = Origin()
    if package.type in DISTRIBUTION_TYPES:
        upstream = package.upstreams[0] if package.upstreams else _Upstream()
        origin = Origin(
            str(metadata.source or metadata.source_rpm or metadata.origin_package or upstream.name),
            str(metadata.source_version or upstream.version),
            str(metadata.epoch),
            built_for,
            own_source,
        )
    cpes = [_Cpe(cpe) if isinstance(cpe, str) else cpe for cpe in package.cpes or ()]
    return component(
        package.name,
        version,
        package.purl or build_purl(package.type, package.name, version, built_for),
        [cpe.cpe for cpe in cpes if cpe.source == "declared"],
        guessed=[cpe.cpe for cpe in cpes if cpe.source != "declared"],
        origin=origin,
    )
