"""One asset of the estate, and the inventories' views of it."""

from ipaddress import IPv4Address, IPv6Address, ip_address

from msgspec import Struct

from threatloom.assess.inventories.assets import is_generic_host
from threatloom.assess.inventories.model import Asset

COVERAGES = ("uncredentialed", "findings-only", "full")
"""Least first."""

# What a fresh installation calls itself.
_DEFAULT_NAMES = frozenset({"ubuntu", "debian", "centos", "fedora", "kali", "raspberrypi"})


class Sighting(Struct):
    """One inventory's view of an asset."""

    asset: Asset
    file: str
    format: str

    @property
    def is_host(self) -> bool:
        return bool(self.asset.hostnames or self.asset.addresses) or (
            self.format in ("table", "network") and self.asset.named
        )

    @property
    def names(self) -> set[str]:
        """Those that tell a host or application from others."""
        asset = self.asset
        given = (*asset.hostnames, asset.name) if asset.named and not asset.image else asset.hostnames
        folded = {name.casefold().rstrip(".") for name in given if not is_generic_host(name) and not address_of(name)}
        return folded - _DEFAULT_NAMES

    @property
    def addresses(self) -> set[str]:
        """Those that tell a host from others."""
        found = filter(None, map(address_of, [*self.asset.addresses, self.asset.name]))
        return {str(a) for a in found if not (a.is_loopback or a.is_link_local or a.is_unspecified)}


class Member(Struct, eq=False):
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
        """The best that any of its inventories has. An empty one does not make up for a partial one."""
        telling = [sighting for sighting in self.sightings if sighting.asset.components] or self.sightings
        return max((sighting.asset.coverage for sighting in telling), key=COVERAGES.index, default="none")

    @property
    def image(self) -> str:
        return next((sighting.asset.image for sighting in self.sightings if sighting.asset.image), "")

    @property
    def kind(self) -> str:
        if self.image:
            return "image"
        if not self.sightings or any(sighting.is_host for sighting in self.sightings):
            return "host"
        return "application" if any(sighting.asset.named for sighting in self.sightings) else "file"


def address_of(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


def short_name(name: str) -> str:
    """A host's name without its domain."""
    return name if ":" in name or "/" in name or address_of(name) else name.partition(".")[0]
