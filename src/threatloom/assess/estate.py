"""Joining inventories into one estate, by host name, address or image, and laying the table of assets over it."""

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from threatloom.assess.inventories import AssetRow, UnknownFormatError, read_inventories
from threatloom.assess.inventories.model import Asset, Inventory
from threatloom.errors import InputError
from threatloom.files import files_under

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_GENERIC_NAMES = frozenset({"localhost", "localhost.localdomain", "unknown", "n/a", "-", "."})
_COVERAGE = ("uncredentialed", "findings-only", "full")


class Sighting(Struct):
    """One inventory's view of an asset."""

    asset: Asset
    file: str
    format: str


class Member(Struct, eq=False):
    """One asset of the estate."""

    name: str
    sightings: list[Sighting]
    hostnames: list[str]
    addresses: list[str]
    value: str | None = None
    owner: str = ""
    zone: str = ""
    listed: bool | None = None

    @property
    def scanned(self) -> str:
        return max((sighting.asset.scanned for sighting in self.sightings), default="")

    @property
    def coverage(self) -> str:
        """The best that any of its inventories has."""
        return max((s.asset.coverage for s in self.sightings), key=_COVERAGE.index, default="none")

    @property
    def image(self) -> str:
        return next((sighting.asset.image for sighting in self.sightings if sighting.asset.image), "")


def read_estate(
    paths: Sequence[Path], rows: list[AssetRow] | None, ignore: Iterable[Path], warnings: list[str]
) -> list[Member]:
    sightings = [
        Sighting(asset, inventory.name, inventory.format)
        for inventory in _inventories(paths, {path.resolve() for path in ignore}, warnings)
        for asset in inventory.assets
    ]
    members = [_member(group, warnings) for group in _join(sightings)]
    if rows is not None:
        members += _apply_rows(members, rows)
    _make_names_unique(members)
    return sorted(members, key=lambda member: member.name)


def _inventories(paths: Sequence[Path], ignore: set[Path], warnings: list[str]) -> list[Inventory]:
    inventories = []
    seen: set[Path] = set()
    for path in paths:
        count = len(seen)
        for file in files_under(path):
            if (real := file.resolve()) in seen or (file != path and real in ignore):
                continue
            try:
                inventories += read_inventories(file)
                seen.add(real)
            except UnknownFormatError as error:
                if file == path:
                    raise
                warnings.append(f"skipped {error}")
        if len(seen) == count and not any(file.is_relative_to(path.resolve()) for file in seen):
            raise InputError(f"{path}: this folder holds no inventory")
    warnings += [warning for inventory in inventories for warning in inventory.warnings]
    return inventories


def _address(text: str) -> Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _names(asset: Asset) -> set[str]:
    names = {*asset.hostnames, asset.image, asset.name if asset.named and not asset.image else ""}
    return {name.casefold().rstrip(".") for name in names if name and not _address(name)} - _GENERIC_NAMES - {""}


def _addresses(asset: Asset) -> set[Address]:
    found = filter(None, map(_address, [*asset.addresses, asset.name]))
    return {a for a in found if not (a.is_loopback or a.is_link_local or a.is_unspecified)}


def _short(name: str) -> str:
    return name if ":" in name or "/" in name else name.partition(".")[0]


def _join(sightings: list[Sighting]) -> list[list[Sighting]]:
    leader = list(range(len(sightings)))

    def root(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    def unite(indexes: Iterable[int]) -> None:
        roots = {root(index) for index in indexes}
        for index in roots:
            leader[index] = min(roots)

    names = [_names(sighting.asset) for sighting in sightings]
    full_names = defaultdict(set)
    for name in set().union(*names):
        if _short(name) != name:
            full_names[_short(name)].add(name)
    by_name = defaultdict(list)
    for index, own in enumerate(names):
        qualified = {_short(name) for name in own if _short(name) != name}
        for name in own - qualified:
            # "web" is web.example.com only while no other domain has a web.
            by_name[next(iter(full_names[name])) if len(full_names[name]) == 1 else name].append(index)
    for indexes in by_name.values():
        unite(indexes)

    by_address = defaultdict(list)
    for index, sighting in enumerate(sightings):
        for address in _addresses(sighting.asset):
            by_address[address].append(index)
    for indexes in by_address.values():
        # Hosts with different names may share an address: a container bridge, or a lease that moved on.
        one_host = len({root(index) for index in indexes if names[index]}) <= 1
        unite(index for index in indexes if one_host or not names[index])

    groups = defaultdict(list)
    for index, sighting in enumerate(sightings):
        groups[root(index)].append(sighting)
    return list(groups.values())


def _member(sightings: list[Sighting], warnings: list[str]) -> Member:
    assets = [sighting.asset for sighting in sightings]
    name = min((asset.name for asset in assets), key=lambda name: (bool(_address(name)), len(name), name))
    current = []
    for old in sightings:
        if newer := next((new for new in sightings if _supersedes(new, old)), None):
            warnings.append(f"{name}: {old.file} ({old.asset.scanned}) is left out, as {newer.file} is a later scan")
        else:
            current.append(old)
    return Member(
        name,
        current,
        sorted({hostname for asset in assets for hostname in asset.hostnames}),
        sorted({str(address) for asset in assets for address in _addresses(asset)}),
        next((asset.value for asset in assets if asset.value), None),
        next((asset.owner for asset in assets if asset.owner), ""),
        next((asset.zone for asset in assets if asset.zone), ""),
    )


def _supersedes(new: Sighting, old: Sighting) -> bool:
    return (
        new.format == old.format
        and new.asset.scanned > old.asset.scanned > ""
        and _COVERAGE.index(new.asset.coverage) >= _COVERAGE.index(old.asset.coverage)
        and bool(new.asset.components or new.asset.findings)
    )


def _apply_rows(members: list[Member], rows: list[AssetRow]) -> list[Member]:
    """Give each member its row's facts, and return a member for each row that no inventory covers."""
    by_name = {row.name.casefold(): row for row in rows if row.name}
    shorts = Counter(map(_short, by_name))
    by_short = {_short(name): row for name, row in by_name.items() if shorts[_short(name)] == 1}
    by_network = {network: row for row in rows for network in row.networks}
    lengths = sorted({network.prefixlen for network in by_network}, reverse=True)

    used: Counter[int] = Counter()
    own_rows = {}
    for member in members:
        names = sorted({member.name.casefold()}.union(*(_names(sighting.asset) for sighting in member.sightings)))
        untagged = [name.rpartition(":")[0] for name in names if member.image]
        found = [by_name[name] for name in names + untagged if name in by_name]
        found = found or [by_name.get(_short(n)) or by_short[n] for n in names if _short(n) in by_name or n in by_short]
        addresses = list(map(ipaddress.ip_address, member.addresses))
        networks = (
            ipaddress.ip_network((a, n), strict=False) for n in lengths for a in addresses if n <= a.max_prefixlen
        )
        found += [by_network[network] for network in networks if network in by_network]
        member.listed = bool(found)
        used.update({id(row) for row in found})
        member.value = next((row.value for row in found if row.value), member.value)
        member.owner = next((row.owner for row in found if row.owner), member.owner)
        member.zone = next((row.zone for row in found if row.zone), member.zone)
        if found and found[0].name and all(network.num_addresses == 1 for network in found[0].networks):
            own_rows[member] = found[0]

    kept: dict[int, Member] = {}
    for member, row in own_rows.items():
        if member.image:
            continue  # one row may stand for every tag of an image
        if first := kept.get(id(row)):  # the table says that these are one host
            first.sightings += member.sightings
            first.hostnames = sorted({*first.hostnames, *member.hostnames})
            first.addresses = sorted({*first.addresses, *member.addresses})
            member.sightings = []
        else:
            kept[id(row)] = member
            member.name = row.name
    members[:] = [member for member in members if member.sightings]
    return [
        Member(
            row.name or str(row.networks[0]), [], [], list(map(str, row.networks)), row.value, row.owner, row.zone, True
        )
        for row in rows
        if not used[id(row)]
    ]


def _make_names_unique(members: list[Member]) -> None:
    counts = Counter(member.name.casefold() for member in members)
    taken: Counter[str] = Counter()
    for member in members:
        if counts[member.name.casefold()] > 1 and member.sightings:
            first = member.sightings[0]
            mark = next(iter(member.addresses), first.file)
            member.name = f"{member.name} ({mark})" if first.asset.named else first.file
        taken[member.name] += 1
        if taken[member.name] > 1:
            member.name += f" #{taken[member.name]}"
