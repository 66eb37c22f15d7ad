"""What an inventory says, whichever tool or person wrote it."""

import re
from ipaddress import IPv4Network, IPv6Network
from typing import Literal

from msgspec import Struct, field

from threatloom.errors import InputError

AssetValue = Literal["low", "medium", "high", "critical"]


class UnknownFormatError(InputError):
    """A file is no inventory of any known kind, as opposed to a broken one."""


class Component(Struct, frozen=True, gc=False):
    """One piece of software or hardware. Names and versions are as the inventory wrote them."""

    name: str
    version: str = ""
    vendor: str = ""
    """Only where `vendor` and `name` are a product's name as people write it; never an SBOM's supplier or group."""
    purl: str = ""
    cpes: tuple[str, ...] = ()
    """CPE names that the inventory states."""
    guessed_cpes: tuple[str, ...] = ()
    """CPE names that a tool made up from the package's name, as Syft and Grype do."""
    role: Literal["software", "os", "hardware"] = "software"
    typed: bool = False
    """Whether `name` is a product's name, from a person or a service's banner, and so may be looked up."""
    source: str = ""
    """The source package of a distribution's binary package."""
    source_version: str = ""
    """Only where it differs from `version`."""
    release: str = ""
    """The distribution release that it was built for, as `purl.release` spells it."""
    port: int | None = None
    doubt: str = ""
    """Why the name or version may be wrong, such as a scanner's guess. Matches are then only `possible`."""
    fault: str = ""
    """Why it cannot be checked at all, such as a version that a spreadsheet turned into a date."""


class ScannerFinding(Struct, frozen=True, gc=False):
    """A flaw that the scanner itself reports."""

    component: Component
    id: str
    """The CVE where the scanner gives one, else its own id, such as GHSA-... or NESSUS-57582."""
    scanner: str
    aliases: tuple[str, ...] = ()
    """The scanner's other ids for this same flaw."""
    title: str = ""
    severity: str = ""
    """One of critical, high, medium, low, none; or empty."""
    score: float | None = None
    fixed_in: tuple[str, ...] = ()
    remedy: str = ""
    """The fix in the scanner's words."""
    doubt: str = ""
    """Why the scanner is itself unsure."""


class Asset(Struct):
    """A host, image or application."""

    name: str
    components: list[Component] = field(default_factory=list)
    findings: list[ScannerFinding] = field(default_factory=list)
    named: bool = True
    """False where the inventory has no name, or a generic one such as ".", so that `name` is the file's."""
    hostnames: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    image: str = ""
    """A container image's name with its tag."""
    scanned: str = ""
    """The day of the scan, as YYYY-MM-DD."""
    coverage: Literal["full", "findings-only", "uncredentialed"] = "full"
    """Whether all components are listed, only those in which the scanner found a flaw, or what shows from outside."""
    value: AssetValue | None = None
    owner: str = ""
    zone: str = ""
    version: str = ""
    """An application's own, as are `purl` and `cpe`."""
    purl: str = ""
    cpe: str = ""
    digests: list[str] = field(default_factory=list)
    """An image's, each as sha256:..."""

    @property
    def package(self) -> str:
        """Its purl without the version."""
        return re.split(r"(?<!/)@|[?#]", self.purl)[0]


class Inventory(Struct):
    name: str
    """The file's path."""
    format: str
    assets: list[Asset]
    warnings: list[str] = field(default_factory=list)
    """What was passed over while reading, each with its place in the file."""


class AssetRow(Struct):
    """What a team knows of an asset, or of all those in a range of addresses."""

    name: str
    """Empty where the row gives only addresses."""
    networks: list[IPv4Network | IPv6Network]
    zone: str
    value: AssetValue | None
    owner: str
    place: str
    """Such as "assets.csv, row 7"."""
