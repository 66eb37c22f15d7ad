"""What a Linux package's advisories go by: its full version, its source package and its distribution release."""

import re
from functools import lru_cache
from typing import NamedTuple

from threatloom.assess.inventories.purls import Purl
from threatloom.ontology import purl as purls

_DISTRIBUTION = re.compile(
    r"\b(ubuntu|debian|raspbian|red ?hat|rhel|centos|rocky|alma(?:linux)?|fedora|alpine|opensuse|sles|suse|amazon|amzn"
    r"|oracle(?= linux|$)|photon|azure ?linux|mageia|wolfi|chainguard|minimos)(?![a-z])",
    re.IGNORECASE,
)
_ENTERPRISE_TAG = re.compile(r"[.+]el(\d+)")
_ENTERPRISE_LINUX = frozenset({"redhat", "centos", "rocky", "almalinux", "oracle", "ol"})
_SOURCE_RPM = re.compile(r"(.+)-([^-]+-[^-]+)\.(?:no)?src\.rpm")


class Origin(NamedTuple):
    """What an inventory says of a package beside its purl."""

    source: str = ""
    """A name, `name@version`, or a source rpm's file name."""
    source_version: str = ""
    epoch: str = ""
    release: str = ""
    own_source: bool = False
    """Whether the tool names a source only where it is not the package itself, as Syft does."""


def full_version(epoch: object, version: str, revision: str = "") -> str:
    version = f"{version}-{revision}" if version and revision else version
    return f"{epoch}:{version}" if version and str(epoch).isdecimal() and ":" not in version else version


def resolve(purl: Purl, version: str, origin: Origin) -> tuple[str, str, str, str]:
    """The version, source, source version and release."""
    qualifiers = purl.qualifiers()
    if version and version in purl.version:  # some tools keep the epoch or the revision only in the purl
        version = purl.version
    version = full_version(qualifiers.get("epoch", origin.epoch), version)

    source, _, source_version = (origin.source or qualifiers.get("upstream", "")).partition("@")
    source_version = origin.source_version or source_version
    if rpm := _SOURCE_RPM.fullmatch(source):
        source = rpm[1]
        source_version = "" if rpm[2] == version.rpartition(":")[2] else rpm[2]  # a file's name has no epoch
    if not source and (origin.own_source or qualifiers.get("arch") in ("src", "source")):
        source = purl.name

    release = _qualifier_release(purl.namespace, qualifiers.get("distro", ""))
    if ":" not in release:
        release = origin.release or release
    if release in _ENTERPRISE_LINUX and (tag := _ENTERPRISE_TAG.search(version)):
        release = purls.release(release, tag[1])
    return version, source, "" if source_version == version else source_version, release


@lru_cache(maxsize=256)
def _qualifier_release(namespace: str, distro: str) -> str:
    """Tools write "debian-12", "12", "bookworm" or "debian-bookworm"."""
    named = re.fullmatch(r"([A-Za-z][A-Za-z-]*)-(\d.*)", distro)
    return purls.release(named[1], named[2]) if named else purls.release(namespace, distro) if namespace else ""


@lru_cache(maxsize=256)
def system_release(system: str) -> str:
    """The release in an operating system's name, such as "Ubuntu 22.04 LTS"; "" if it is no Linux distribution."""
    found = _DISTRIBUTION.search(system := system.replace("_", " "))
    return purls.release(found[1], system[found.end() :]) if found else ""


def banner_release(banner: str) -> str:
    """The distribution that a service's banner hints at. A number after its name is the package's revision."""
    if tag := re.search(r"[+~]deb(\d+)u", banner):
        return purls.release("debian", tag[1])
    if found := _DISTRIBUTION.search(re.sub(r"(?<=\d)(?=ubuntu)", " ", banner)):
        return purls.release(found[1], "")
    tag = _ENTERPRISE_TAG.search(banner)
    return purls.release("redhat", tag[1]) if tag else ""
