"""OSV's ecosystem names, in the terms that inventories are read in: package ids and distribution releases."""

import re
from functools import lru_cache

from threatloom.ontology import purl

# OSV's name, in lower case, and the purl type.
_LANGUAGES = {
    "bioconductor": "bioconductor",
    "conancenter": "conan",
    "cran": "cran",
    "crates.io": "cargo",
    "go": "golang",
    "hackage": "hackage",
    "hex": "hex",
    "julia": "julia",
    "maven": "maven",
    "npm": "npm",
    "nuget": "nuget",
    "opam": "opam",
    "packagist": "composer",
    "pub": "pub",
    "pypi": "pypi",
    "rubygems": "gem",
    "swifturl": "swift",
}
LANGUAGE_TYPES = frozenset(_LANGUAGES.values())

_OTHER_TYPES = {"bitnami": "bitnami", "github actions": "github"}
_PACKAGE_FORMATS = {
    **dict.fromkeys(["debian", "ubuntu", "echo"], "deb"),
    **dict.fromkeys(["alpine", "alpaquita", "chainguard", "minimos", "wolfi"], "apk"),
    **dict.fromkeys(
        ["almalinux", "azurelinux", "mageia", "openeuler", "opensuse", "photon-os", "redhat", "rocky", "suse"], "rpm"
    ),
}

# SUSE ships one release as a base product and modules, which all take the same updates.
_SUSE_RELEASE = re.compile(r"Linux Enterprise (?:Server|Module for [A-Za-z0-9 ]{1,60}?) (\d\d)(?: SP(\d+)|\.(\d+))?")
_SUSE_VERSION = re.compile(r"\b(\d\d)(?: SP(\d+)|\.(\d+))?\b")


@lru_cache(maxsize=1024)
def part_of(ecosystem: str) -> str:
    """The part of OSV that an ecosystem is: a purl type such as "golang", or a distribution such as "debian"."""
    name = ecosystem.partition(":")[0].strip().lower()
    return _LANGUAGES.get(name) or _OTHER_TYPES.get(name) or purl.distribution(name)


def is_distribution(ecosystem: str) -> bool:
    return part_of(ecosystem) in _PACKAGE_FORMATS


def package_of(ecosystem: str, name: str) -> str | None:
    """The id of an OSV package. An ecosystem with no purl type, such as Android or OSS-Fuzz, gives None."""
    part, name = part_of(ecosystem), name.strip()
    if not name:
        return None
    if part in _PACKAGE_FORMATS:
        return purl.package_id(_PACKAGE_FORMATS[part], part, name)
    if part in LANGUAGE_TYPES or part in _OTHER_TYPES.values():
        return registry_package(part, name)
    return None


def registry_package(package_type: str, name: str) -> str:
    """The id of a package that is named as its registry does: group:artifact, @scope/name, a module's path."""
    if package_type == "maven":
        name = name.replace(":", "/")
    elif package_type == "swift":
        name = name.removeprefix("https://").removesuffix(".git")
    return purl.package_id(package_type, "", name)


@lru_cache(maxsize=4096)
def release_of(ecosystem: str) -> str:
    """The release that a distribution's ecosystem names, such as "debian:12"; "" for any other ecosystem.

    A stream with updates of its own is the release, a slash and a tag: "ubuntu:18.04/pro", "redhat:9/eus-9.2".
    """
    if not is_distribution(ecosystem):
        return ""
    distro, detail = part_of(ecosystem), ecosystem.partition(":")[2].strip()
    split = {"ubuntu": _ubuntu, "redhat": _red_hat, "suse": _suse, "opensuse": _opensuse}.get(distro)
    version, stream = split(detail) if split and detail else (detail, "")
    tag = "-".join(re.findall(r"[a-z0-9.]+", stream.lower()))
    return purl.release(distro, version) + (f"/{tag}" if tag else "")


def _ubuntu(detail: str) -> tuple[str, str]:
    """Reads 22.04:LTS, Pro:FIPS-updates:20.04:LTS and 22.04:LTS:for:NVIDIA:BlueField."""
    words = [word for word in detail.split(":") if word != "LTS"]
    version = next((word for word in words if word[:1].isdigit()), "")
    return version, " ".join(word for word in words if word != version)


def _red_hat(detail: str) -> tuple[str, str]:
    """Reads the tail of a CPE: enterprise_linux:9::appstream, rhel_eus:9.2::baseos, openshift:4.14::el9."""
    product, version, _, repository = [*detail.split(":"), "", "", ""][:4]
    if product == "enterprise_linux":
        return version, ""
    if re.fullmatch(r"(?:rhel|enterprise_linux)_(?:eus|aus|tus|e4s|els|eus_long_life|mission_critical)", product):
        return version, f"{product.removeprefix('rhel_').removeprefix('enterprise_linux_')} {version}"
    base = re.fullmatch(r"el(\d+)", repository)  # a layered product's own version is not the system's
    return base[1] if base else "", f"{product} {version}"


def _suse(detail: str) -> tuple[str, str]:
    plain = _SUSE_RELEASE.fullmatch(detail)
    found = plain or (_SUSE_VERSION.search(detail) if detail.startswith("Linux Enterprise") else None)
    if not found:
        return "", detail
    version = ".".join(filter(None, found.groups()))
    if plain:
        return version, ""
    rest = f"{detail[: found.start()]} {detail[found.end() :]}".removeprefix("Linux Enterprise")
    return version, rest.replace("Server", "").strip() or "other"


def _opensuse(detail: str) -> tuple[str, str]:
    leap = re.fullmatch(r"Leap (\d+\.\d+)(.*)", detail)
    return (leap[1], leap[2]) if leap else ("", detail)
