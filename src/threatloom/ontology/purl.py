"""Package ids: a purl without version, qualifiers or letter case."""

import re
from urllib.parse import quote

# Package types whose versions carry a distribution's own patches.
DISTRIBUTION_TYPES = frozenset({"deb", "rpm", "apk"})

# Names that scanners, os-release files and OSV use for one distribution.
_DISTRIBUTIONS = {
    "rhel": "redhat",
    "red-hat": "redhat",
    "red-hat-enterprise-linux": "redhat",
    "alma": "almalinux",
    "rocky-linux": "rocky",
    "rockylinux": "rocky",
    "sles": "suse",
    "opensuse-leap": "opensuse",
    "alpine-linux": "alpine",
    "debian-gnu/linux": "debian",
    "azure-linux": "azurelinux",
}
# How many parts of a version name a release: Debian 12.4 is release 12, Alpine 3.18.4 is 3.18.
_RELEASE_PARTS = {"debian": 1, "redhat": 1, "almalinux": 1, "rocky": 1, "centos": 1, "mageia": 1, "azurelinux": 1}
_CODE_NAMES = {
    "debian": {"jessie": "8", "stretch": "9", "buster": "10", "bullseye": "11", "bookworm": "12", "trixie": "13"},
    "ubuntu": {
        "trusty": "14.04",
        "xenial": "16.04",
        "bionic": "18.04",
        "focal": "20.04",
        "jammy": "22.04",
        "noble": "24.04",
    },
}
ROLLING_DISTRIBUTIONS = frozenset({"wolfi", "chainguard", "minimos"})


def distribution(name: str) -> str:
    """One spelling per distribution: "Red Hat" and "rhel" are both "redhat"."""
    spelt = "-".join(name.lower().split())
    return _DISTRIBUTIONS.get(spelt, spelt)


def release(distro: str, version: str) -> str:
    """Name a release as advisories do, such as "debian:12". Without a usable version it is just "debian"."""
    name = distribution(distro)
    if name in ROLLING_DISTRIBUTIONS:
        return name
    named = (number for code, number in _CODE_NAMES.get(name, {}).items() if code in version.lower())
    number = re.search(r"\d+(?:\.\d+)*", next(named, version))
    return f"{name}:{'.'.join(number[0].split('.')[: _RELEASE_PARTS.get(name, 2)])}" if number else name


def package_id(package_type: str, namespace: str, name: str) -> str:
    """Both advisories and inventories spell their packages through here, so that the two meet."""
    package_type = package_type.lower()
    if package_type == "pypi":
        name = re.sub(r"[-_.]+", "-", name)
    elif package_type in DISTRIBUTION_TYPES:
        namespace = distribution(namespace)
    path = f"{namespace}/{name}" if namespace else name
    return f"pkg:{package_type}/{quote(path.lower(), safe='/:')}".lower()


def type_of(package: str) -> str:
    """The type of a package id: "npm" for "pkg:npm/lodash"."""
    return package[4:].partition("/")[0]
