"""The `affected` items of a CVE record, which NVD 2.0 repeats, as scopes on products and packages."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from urllib.parse import unquote

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from threatloom.feeds.affected_versions import EVERY, Entry, Stated, is_range, names_commits, read_versions
from threatloom.feeds.branches import apart
from threatloom.feeds.version_prose import read_prose, unreadable
from threatloom.ontology import ecosystems, ids
from threatloom.ontology.cpe import ANY, Cpe, parse_cpe
from threatloom.ontology.facts import Scope, Span

_REGISTRIES = {
    "central.sonatype.com": "maven",
    "cran.r-project.org": "cran",
    "crates.io": "cargo",
    "hackage.haskell.org": "hackage",
    "hex.pm": "hex",
    "mvnrepository.com": "maven",
    "npmjs.com": "npm",
    "nuget.org": "nuget",
    "packagist.org": "composer",
    "pkg.go.dev": "golang",
    "pub.dev": "pub",
    "pypi.org": "pypi",
    "pypi.python.org": "pypi",
    "registry.npmjs.org": "npm",
    "repo.hex.pm": "hex",
    "repo.maven.apache.org": "maven",
    "repo1.maven.org": "maven",
    "rubygems.org": "gem",
}
_HOST = re.compile(r"(?:https?://)?(?:www\.)?([^/]*)")
_PURL = re.compile(r"pkg:([a-z]+)/(@?[^@?#]+)")
_DISTRIBUTOR = re.compile(r"red ?hat|fedora", re.IGNORECASE)
_WINDOWS = re.compile(
    r"windows (server(?: 20\d\d)?|1[01]|7|8\.1|rt 8\.1),?(?: (?:version )?(r2|\d\d[h\d]\d))?"
    r"(?: edition| service pack \d|(?: for [\w-]+)? systems| \(server core installation\))*"
)

_encode = msgspec.json.Encoder().encode


class Affected(Struct, gc=False, rename="camel"):
    vendor: str | None = None
    product: str | None = None
    package_name: str | None = None
    collection_url: str | None = field(default=None, name="collectionURL")
    package_url: str | None = field(default=None, name="packageURL")
    cpes: list[str] | None = None
    platforms: list[str] | None = None
    default_status: str | None = None
    versions: list[Entry] | None = None


def targets(items: Iterable[Affected], by: str, description: str = "") -> Iterator[tuple[str, Scope]]:
    """Each product and package that the items name, with each distinct scope that they give it."""
    named = [(_completed(item, description) if item.vendor == "Apple" else item, _named(item)) for item in items]
    released = {target for item, found in named if found and _names_releases(item) for target in found}
    anything_affected = any(item.versions or item.default_status != "unaffected" for item, _ in named)
    scopes = defaultdict(list)
    for item, found in named:
        if not found:
            continue
        stated = _stated(item, by, not released.isdisjoint(found), anything_affected)
        platforms = [name for name in item.platforms or () if not ids.is_placeholder(name)]
        for target, cpes in found.items():
            affected = _with_cpe_versions(stated.affected, cpes, item, len(found) > 1) if cpes else stated.affected
            if affected or stated.unaffected:
                part = cpes[0].part.strip(ANY) if cpes else ""
                scopes[target].append(Scope([*affected], [*stated.unaffected], [], by, part, "", platforms))
    for target, given in scopes.items():
        for scope in _merged(given):
            yield target, scope


def _completed(item: Affected, description: str) -> Affected:
    """Apple cuts its bounds to two numbers, and only the description says that "before 13.6" means 13.6.8."""
    name = re.escape((item.product or "").partition(" ")[0])
    fixes = re.findall(rf"\b{name}(?: [A-Z][a-z]+){{0,2}} ((\d{{1,3}}\.\d{{1,3}})\.\d{{1,3}})\b", description)
    full: dict[object, str] = {short: fix for fix, short in fixes}
    versions = [replace(entry, less_than=full.get(entry.less_than, entry.less_than)) for entry in item.versions or ()]
    return replace(item, versions=versions)


def _names_releases(item: Affected) -> bool:
    """Whether the item says which releases are affected, so that commit hashes beside it add nothing."""
    for entry in item.versions or ():
        if (entry.status != "unaffected" or item.default_status == "affected") and not names_commits(entry):
            return True
    return False


def _named(item: Affected) -> dict[str, list[Cpe]]:
    """The ids that an item is about, each with the item's CPE names for it."""
    found: dict[str, list[Cpe]] = {}
    vendor, product = item.vendor or "", item.product or ""
    if windows := vendor.lower().startswith("microsoft") and _windows(product):
        return {windows: []}  # Microsoft's own CPE names are often another release's
    for text in item.cpes or ():
        if sound := _sound_cpe(text):
            found.setdefault(sound[0], []).append(sound[1])
    package = _package(item) if item.package_name or item.package_url else None
    if not found:
        if ids.is_placeholder(product) and not package:
            product = item.package_name or ""
        if target := ids.product_id(vendor, product):
            found[target] = []
    if package and not _is_component(item):
        found[package] = []
    return found


@lru_cache(maxsize=20_000)
def _sound_cpe(text: str) -> tuple[str, Cpe] | None:
    try:
        cpe = parse_cpe(text)
    except ValueError:
        return None
    return (cpe.node_id, cpe) if cpe.node_id and not ids.is_placeholder(cpe.vendor) else None


@lru_cache(maxsize=1024)
def _windows(product: str) -> str | None:
    """A release of Windows as CPE spells it, so that Microsoft's build bounds meet NVD's records."""
    found = _WINDOWS.fullmatch(" ".join(product.lower().split()))
    if not found:
        return None
    release = "23h2" if found[2] == "22h3" else found[2] or ""
    return ids.product_id("microsoft", f"windows {found[1]} {release}")


def _package(item: Affected) -> str | None:
    if purl := _PURL.match(item.package_url or ""):
        package_type, name = purl[1], unquote(purl[2])
    else:
        host = _HOST.match(item.collection_url or "")
        package_type, name = _REGISTRIES.get(host[1], "") if host else "", (item.package_name or "").strip()
    if package_type not in ecosystems.LANGUAGE_TYPES or ids.is_placeholder(name) or " " in name:
        return None
    if package_type == "maven" and not re.search("[:/]", name):  # an artifact without its group names no package
        return None
    return ecosystems.registry_package(package_type, name)


def _is_component(item: Affected) -> bool:
    """Whether the item is about one package within a distribution, so that its versions are not the product's."""
    return bool(
        item.package_name
        and item.product
        and not ids.is_placeholder(item.product)
        and item.product.lower() != item.package_name.lower()
        and _DISTRIBUTOR.search(f"{item.vendor} {item.collection_url}")
    )


def _stated(item: Affected, by: str, released: bool, anything_affected: bool) -> Stated:
    """`released` tells that some item names affected releases of the same product."""
    entries = item.versions or []
    if _is_component(item):
        spared = item.default_status == "unaffected" and all(entry.status == "unaffected" for entry in entries)
        return Stated() if spared else Stated([unreadable(f"package {item.package_name}")])
    if not entries:
        # A record in which nothing is affected has only kept its editor's default.
        if item.default_status == "unaffected" and anything_affected:
            return Stated() if released else Stated((), [EVERY])
        return Stated([EVERY if item.default_status == "affected" and item.product else unreadable("")])
    if released and not (entries := [entry for entry in entries if not names_commits(entry)]):
        return Stated()
    return read_versions(entries, item.default_status, f"{item.vendor or ''} {item.product or ''}", by)


def _with_cpe_versions(spans: Sequence[Span], cpes: list[Cpe], item: Affected, shared: bool) -> Sequence[Span]:
    """Take the versions in the CPE names where they say more than the item's own list of single versions.

    Beside a range they are only its first or its fixed version, and beside a package they are the distribution's.
    """
    if not spans or item.package_name or any(cpe.version in (ANY, "-") for cpe in cpes):
        return spans
    if any(entry.less_than or entry.less_than_or_equal or entry.status != "affected" for entry in item.versions or ()):
        return spans
    written = [read_prose(cpe.version) for cpe in cpes]
    if any(map(is_range, spans)) or EVERY in spans or not all(len(one) == 1 and one[0].version for one in written):
        return spans
    listed = [
        Span(one[0].version, "" if cpe.update == ANY else cpe.update) for one, cpe in zip(written, cpes, strict=True)
    ]
    versions = {span.version for span in listed}
    if shared and not versions.isdisjoint(span.version for span in spans) and len(cpes) >= len(spans):
        return listed
    if all(span.text for span in spans):  # the prose may still name more than the CPEs do
        return [*listed, *spans]
    return [*(span for span in spans if span.version not in versions), *listed]


def _merged(scopes: list[Scope]) -> Iterable[Scope]:
    """Join what sibling items say about the same platforms, then the platforms about which they say the same."""
    if len(scopes) == 1:
        return [_tidied(scopes[0])]
    joined: dict[bytes, Scope] = {}
    for scope in scopes:
        first = joined.setdefault(_encode([scope.platforms, scope.unaffected]), scope)
        if first is not scope:
            first.affected += scope.affected
    distinct: dict[bytes, Scope] = {}
    for scope in map(_tidied, joined.values()):
        first = distinct.setdefault(_encode([scope.affected, scope.unaffected]), scope)
        anywhere = not first.platforms or not scope.platforms
        first.platforms = [] if anywhere else list(dict.fromkeys(first.platforms + scope.platforms))
    return distinct.values()


def _tidied(scope: Scope) -> Scope:
    if len(scope.affected) > 1:
        texts = dict.fromkeys(span.text for span in scope.affected if span.text)
        read = {_encode(span): span for span in scope.affected if not span.text}
        scope.affected = apart(list(read.values()))
        if texts:
            scope.affected.append(unreadable(", ".join(texts)))
    return scope
