"""Splitting and building purls. The packageurl library also normalises them, at several times the cost."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from threatloom.ontology.purl import DISTRIBUTION_TYPES

# The "@" that opens an npm scope is often left unescaped, so only one inside a segment starts the version.
_PURL = re.compile(
    r"pkg:/*([A-Za-z][\w.+-]*)/+(?:((?:@?[^@?#/]+/+)*@?[^@?#/]+)/+)?([^@?#/]+)/*(?:@([^?#]*))?(?:\?([^#]*))?(?:#.*)?"
)
# Trivy's and Syft's package types, by the purl type that each stands for.
_TOOL_TYPES = {
    "apk": "alpine wolfi chainguard minimos",
    "cargo": "rustbinary rust-crate",
    "composer": "composer-vendor php-composer",
    "deb": "debian ubuntu",
    "gem": "bundler gemspec",
    "golang": "gomod gobinary go-module",
    "maven": "jar pom gradle sbt java-archive",
    "npm": "yarn pnpm bun node-pkg",
    "nuget": "dotnet dotnet-core packages-props",
    "pypi": "pip pipenv poetry uv python python-pkg",
    "rpm": "redhat centos rocky alma amazon oracle fedora photon azurelinux cbl-mariner sles opensuse-leap",
    "cocoapods": "pod",
    "conan": "",
    "hex": "",
    "pub": "dart-pub",
    "swift": "",
}
_TYPES = {spelling: kind for kind, spellings in _TOOL_TYPES.items() for spelling in (kind, *spellings.split())}


class Purl(NamedTuple):
    type: str
    namespace: str
    name: str
    version: str
    query: str

    def qualifiers(self) -> dict[str, str]:
        pairs = (pair.partition("=") for pair in self.query.split("&"))
        return {key.lower(): unquote(value) for key, _, value in pairs if value}


def split_purl(text: str) -> Purl:
    found = _PURL.fullmatch(text)
    if not found:
        raise ValueError(f"{text[:100]!r} is not a purl: expected pkg:TYPE/NAME@VERSION")
    kind, namespace, name, version, query = found.groups("")
    if "%" in text:
        namespace, name, version = unquote(namespace), unquote(name), unquote(version)
    return Purl(kind.lower(), namespace, name, version, query)


def build_purl(tool_type: str, name: str, version: str, release: str) -> str:
    """The purl of a package that a tool gave none, or "" where its type and name do not settle one."""
    kind = _TYPES.get(tool_type, "")
    if not kind or not name or (kind == "maven" and ":" not in name):
        return ""
    if kind in DISTRIBUTION_TYPES and release:
        name = f"{release.partition(':')[0]}/{name}"
    path = quote(name.replace(":", "/") if kind == "maven" else name)
    return f"pkg:{kind}/{path}@{quote(version, safe='')}" if version else f"pkg:{kind}/{path}"
