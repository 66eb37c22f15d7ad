"""Which assets and components a decision is about."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from ipaddress import ip_address, ip_network

from packageurl import PackageURL

from threatloom.assess.examine import Examination
from threatloom.assess.images import parse_image
from threatloom.assess.inventories.model import Asset
from threatloom.assess.labels import component_key, product_name
from threatloom.assess.member import Member, short_name
from threatloom.ontology import vex
from threatloom.ontology.cpe import ANY, parse_cpe
from threatloom.ontology.names import typed_keys
from threatloom.ontology.purl import package_id


class AssetScopes:
    def __init__(self, members: Sequence[Member]) -> None:
        self._by_name: dict[str, set[Member]] = defaultdict(set)
        self._by_short_name: dict[str, set[Member]] = defaultdict(set)
        self._hosts = [member for member in members if member.sightings]
        self._built = [member for member in members if member.kind != "host"]
        for member in members:
            names = {name.casefold() for name in _names(member)}
            for name in names:
                self._by_name[name].add(member)
                if member.kind == "host":
                    self._by_short_name[short_name(name)].add(member)
        self.members = cache(self._members_in)

    def _members_in(self, scope: str) -> set[Member]:
        if scope.startswith(("pkg:", "cpe:")):
            return {member for member in self._built if _is_product(member, scope)}
        scope = scope.casefold()
        with suppress(ValueError):
            if "/" in scope and (block := ip_network(scope, strict=False)):
                return {m for m in self._hosts if any(ip_address(address) in block for address in m.addresses)}
        if "*" in scope:
            names = fnmatch.filter(self._by_name, re.sub(r"[?[]", r"[\g<0>]", scope))
            return set().union(*(self._by_name[name] for name in names))
        image = parse_image(scope)
        for name in (scope, image.digest, image.reference if image.tag else image.repository):
            if name in self._by_name:
                return self._by_name[name]
        # This month's tool may write a host's name with its domain, and last month's without.
        hosts = self._by_short_name.get(short := short_name(scope), set())
        undomained = all(short_name(name) == name for host in hosts for name in (host.name, *host.hostnames))
        return hosts if len(hosts) == 1 and (scope == short or undomained) else set()


def names_component(component: str, found: Examination) -> bool:
    spellings = (found.name, product_name(found.name, found.version), found.id)
    if not component or component.casefold() in map(str.casefold, spellings):
        return True
    if component.casefold() == f"{found.name} {found.version}".casefold():
        return True
    if ":" not in component and not found.id.startswith("pkg:"):
        return component_key(found.id, found.name) in typed_keys(component)
    node_id, version = _parsed(component)
    same = bool(found.id) and component_key(node_id, "") == component_key(found.id, "")
    return same and _is_version(version, found.version)


def _names(member: Member) -> list[str]:
    names = [member.name, *member.hostnames, *member.addresses]
    for sighting in member.sightings:
        asset = sighting.asset
        names += [asset.name, *asset.digests]
        if asset.image:
            image = parse_image(asset.image)
            names += [image.reference, image.repository]
    return names


def _is_product(member: Member, product: str) -> bool:
    assets = [sighting.asset for sighting in member.sightings]
    if product.startswith(vex.IMAGE_PURLS):
        return any(asset.image and _is_image(asset, PackageURL.from_string(product)) for asset in assets)
    # Where two versions are assessed together, a statement about one must not hide the other's findings.
    node_id, version = _parsed(product)
    versions = {asset.version for asset in assets} - {""} or {""}
    if member.image or not all(_is_version(version, each) for each in versions):
        return False
    if stated := {_parsed(identifier)[0] for asset in assets for identifier in (asset.purl, asset.cpe) if identifier}:
        return node_id in stated
    name = node_id.partition("/" if product.startswith("pkg:") else ":")[2]
    return any(asset.named and asset.name.casefold() in (name, name.rpartition("/")[2]) for asset in assets)


def _is_image(asset: Asset, purl: PackageURL) -> bool:
    image = parse_image(asset.image)
    version = (purl.version or "").casefold()
    if ":" in version:
        return version in (image.digest, *asset.digests)
    qualifiers = purl.qualifiers if isinstance(purl.qualifiers, dict) else {}
    if (qualifiers.get("tag") or version).casefold() not in ("", image.tag or "latest"):
        return False
    name = "/".join(filter(None, (purl.namespace, purl.name))).casefold()
    if url := qualifiers.get("repository_url", "").rpartition("://")[2].rstrip("/"):
        # Trivy's repository_url ends with the image's name, and Grype's stops before it.
        return image.repository in (parse_image(url).repository, parse_image(f"{url}/{name}").repository)
    if purl.type == "docker":
        return image.repository == parse_image(name).repository
    return f"/{image.repository}".endswith(f"/{name}")


def _is_version(stated: str, installed: str) -> bool:
    """A statement without a version is about all of them. A purl leaves out an rpm's epoch."""
    return stated.removeprefix("v") in ("", installed.removeprefix("v"), installed.partition(":")[2])


@cache
def _parsed(identifier: str) -> tuple[str, str]:
    """The id and version of a purl or CPE name."""
    try:
        if identifier.startswith("pkg:"):
            purl = PackageURL.from_string(identifier)
            return package_id(purl.type, purl.namespace or "", purl.name), purl.version or ""
        cpe = parse_cpe(identifier)
    except ValueError:
        return identifier.lower(), ""
    return cpe.node_id or "", "" if cpe.version == ANY else cpe.version
