"""Laying a team's table of assets over what the inventories show."""

from collections import Counter
from ipaddress import ip_address, ip_network

from threatloom.assess.images import parse_image
from threatloom.assess.inventories import AssetRow
from threatloom.assess.member import Member, short_name


def apply_table(members: list[Member], rows: list[AssetRow]) -> list[Member]:
    """The members with their rows' names and facts, and one more for each row that no inventory covers."""
    table = _Table(rows, members)
    used: set[int] = set()
    hosts: dict[int, Member] = {}
    kept = []
    for member in members:
        by_name = table.by_name(member)
        found = by_name + table.by_address(member)
        own = next(filter(_is_one_asset, found), None)
        # An address that the table gives to some other host says nothing about this one.
        found = [row for row in found if row is own or row in by_name or not _is_one_asset(row)]
        used.update(map(id, found))
        member.listed = bool(found)
        member.value = next((row.value for row in found if row.value), member.value)
        member.owner = next((row.owner for row in found if row.owner), member.owner)
        member.zone = next((row.zone for row in found if row.zone), member.zone)
        # One row may stand for every tag of an image, for like-named applications, or for a few hosts' addresses.
        if own and member.kind == "host" and (by_name or len(own.networks) == 1 or not _names(member)):
            member.name = own.name
            if (first := hosts.setdefault(id(own), member)) is not member:
                first.sightings += member.sightings
                first.hostnames = sorted({*first.hostnames, *member.hostnames})
                first.addresses = sorted({*first.addresses, *member.addresses})
                continue
        kept.append(member)
    return kept + [_unscanned(row) for row in rows if id(row) not in used]


class _Table:
    def __init__(self, rows: list[AssetRow], members: list[Member]) -> None:
        self._rows = {row.name.casefold().rstrip("."): row for row in rows if row.name}
        self._images = {parse_image(name): row for name, row in self._rows.items()}
        in_rows = Counter(map(short_name, self._rows))
        in_estate = Counter(
            short for member in members if member.kind == "host" for short in set(map(short_name, _names(member)))
        )
        self._sole = {
            short: name for name in self._rows if in_rows[short := short_name(name)] == 1 and in_estate[short] <= 1
        }
        self._blocks = {network: row for row in rows for network in row.networks}
        self._lengths = sorted({network.prefixlen for network in self._blocks}, reverse=True)

    def by_name(self, member: Member) -> list[AssetRow]:
        if member.image:
            image = parse_image(member.image)
            wider = (image, image._replace(digest=""), image._replace(tag="", digest=""))
            named = [self._rows[name]] if (name := member.name.casefold()) in self._rows else []  # by a network
            return named + [self._images[each] for each in wider if each in self._images]
        names = sorted(_names(member)) or [member.name.casefold()]
        if exact := [self._rows[name] for name in names if name in self._rows]:
            return exact
        # A name without a domain stands for the one name with a domain, but two domains are two hosts.
        return [
            self._rows[listed]
            for name in names
            if (listed := self._sole.get(short := short_name(name)))
            and (name == short or (listed == short and member.kind == "host"))
        ]

    def by_address(self, member: Member) -> list[AssetRow]:
        """Most specific first."""
        addresses = list(map(ip_address, member.addresses))
        blocks = (ip_network((a, n), strict=False) for n in self._lengths for a in addresses if n <= a.max_prefixlen)
        return [self._blocks[block] for block in blocks if block in self._blocks]


def _names(member: Member) -> set[str]:
    return set().union(*(sighting.names for sighting in member.sightings))


def _is_one_asset(row: AssetRow) -> bool:
    return bool(row.name) and all(network.num_addresses == 1 for network in row.networks)


def _unscanned(row: AssetRow) -> Member:
    addresses = [str(block if block.num_addresses > 1 else block[0]) for block in row.networks]
    return Member(row.name or addresses[0], [], [], addresses, row.value, row.owner, row.zone, listed=True)
