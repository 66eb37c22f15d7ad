"""Products whose makers number them in their own way."""

import re

from msgspec.structs import replace

from threatloom.ontology.versions.scheme import Scheme, Version


class Java(Scheme):
    """8u201, 1.8.0_201, 1.8.0_201-b09 and CPE's 1.8.0:update201 are one release."""

    name = "java"
    branch_parts = 1
    _OLD = re.compile(r"(?:1\.)?([5-8])(?:\.0)?(?:[\s._-]*(?:update|u|[._-])[\s_]*0*([0-9]+))?(?![0-9.]*[0-9])")
    _INSTALLER = re.compile(r"([5-8])\.0\.([0-9]+)0\.[0-9]+")  # as Windows lists it: 8.0.2010.9

    def _read(self, text: str) -> Version | None:
        spelt = text.lower().removeprefix("jdk").lstrip("-")
        if old := self._INSTALLER.fullmatch(spelt) or self._OLD.match(spelt):
            usual = f"{old[1]}u{old[2]}" if int(old[2] or 0) else old[1]
            return self._tokenise(usual, usual)
        return self._tokenise(text, re.sub(r"(?<=[0-9])_(?=[0-9])", "u", spelt.partition("+")[0]))


class ByMajor(Scheme):
    """Products whose first number is the branch. PostgreSQL's and macOS's took two before `first`."""

    def __init__(self, first: int = 0) -> None:
        super().__init__()
        self._first = first

    def branch(self, version: Version) -> object:
        return version.numbers[: 1 if version.numbers[0] >= self._first else 2]

    def is_patch(self, version: Version) -> bool:
        return any(version.numbers[1:]) if version.numbers[0] >= self._first else super().is_patch(version)


class Exchange(Scheme):
    """15.2.1748.46 is a security update to the cumulative update 15.2.1748, and each of those is fixed apart."""

    branch_parts = 3

    def _read(self, text: str) -> Version | None:
        spelt = re.sub(r"(?<=2013)[ _-]sp1", " cu4", text.lower())
        return self._tokenise(text, re.sub(r"cumulative[ _]update", "cu", spelt))

    def lower_bound(self, low: Version | None, high: Version) -> Version | None:
        """Microsoft writes "from 15.0.0" for 2016, which is 15.1, and for 2019 too."""
        first = self.parse(".".join(map(str, high.numbers[:2]))) if len(high.numbers) == 4 else None
        return first if first and (not low or low.key < first.key) else low


class Windows(Scheme):
    """10.0.17763.2029 is revision 2029 of the release whose build is 17763. Other builds are other releases."""

    name = "windows"
    has_updates = False
    _BUILD = re.compile(r"(?<![0-9.])(?:(?:10|6|5)\.[0-3]\.)?([1-9][0-9]{3,4})\.\.?([0-9]{1,6})(?![0-9.]*[0-9])")
    # These releases are one system with different features switched on, and take the very same updates.
    _SHARED_UPDATES = {18363: 18362, 22631: 22621, 26200: 26100, **dict.fromkeys(range(19042, 19046), 19041)}  # noqa: RUF012
    _KERNELS = ((10240, "10.0"), (9600, "6.3"), (9200, "6.2"), (7600, "6.1"), (6000, "6.0"), (3790, "5.2"), (0, "5.1"))

    def _read(self, text: str) -> Version | None:
        if not (found := self._BUILD.search(text)):
            return None
        build = int(found[1])
        kernel = next(number for first, number in self._KERNELS if build >= first)
        line = self._SHARED_UPDATES.get(build, build)
        version = self._tokenise(text, f"{kernel}.{line}.{found[2]}", line)
        return version and replace(version, numbers=(*map(int, kernel.split(".")), build, int(found[2])))

    def branch(self, version: Version) -> object:
        return version.line


class Appliance(Scheme):
    """PAN-OS and the like: 10.2.9, then its hotfix 10.2.9-h1, then 10.2.10."""

    name = "appliance"
    appliance = True

    def hotfix_base(self, version: Version) -> str | None:
        found = re.fullmatch(r"(.*[0-9])[\s_-]*(?:hf?|s)[0-9.]+(?:-evo)?", version.text.lower())
        return found[1].replace("-", "") if found else None


class Fortinet(Appliance):
    """Devices report "v7.2.4,build1396,230131 (GA.F)"; advisories speak of 7.2.4."""

    name = "fortinet"

    def _read(self, text: str) -> Version | None:
        found = re.match(r"v?([0-9]+(?:\.[0-9]+){0,3})(?![0-9]*\.[x*])", text.lower())
        return self._tokenise(text, found[1]) if found else None


class Citrix(Appliance):
    """13.1-49.15, "13.1 Build 49.15" and "NS13.1: Build 49.15.nc" are one build."""

    name = "citrix"

    def _read(self, text: str) -> Version | None:
        spelt = re.sub(r"^(?:netscaler )?ns|\.nc\b.*|[\s-]*(?:fips|ndcpp)\b", "", text.lower())
        return self._tokenise(text, re.sub(r"[:,\s]*build[\s_]*", "-", spelt))

    def upper_bound(self, low: Version | None, text: str, update: str) -> Version | None:
        """Citrix states "13.1, less than 49.15"."""
        build = self.parse(text)
        if low and build and len(low.numbers) == len(build.numbers) == 2:
            return self.parse(f"{low.numbers[0]}.{low.numbers[1]}-{text}")
        return super().upper_bound(low, text, update)


class Junos(Appliance):
    """21.4R3-S5 follows 21.4R3. The spin in 21.4R3-S5.4 is not a release, and 12.3X48 is a line apart from 12.3."""

    name = "junos"
    abbreviations = {}  # noqa: RUF012

    def _read(self, text: str) -> Version | None:
        spelt = re.sub(r"(?<=[0-9])(-?[rsdf][0-9]+)\.[0-9]+", r"\1", text.lower().removesuffix("-evo"))
        special = re.match(r"[0-9.]+x[0-9]+", spelt)
        text = re.sub(r"^([0-9.]+)-(?=R)", r"\1", text.upper())  # as Juniper writes it, not as CPE does
        version = self._tokenise(text, spelt, special[0] if special else None)
        if version and special and special[0] != spelt and (line := self._tokenise(text, special[0])):
            return replace(version, base=line.key)
        return replace(version, base=version.key) if version and special else version

    def branch(self, version: Version) -> object:
        return version.line or version.numbers[:2]


class Cisco(Appliance):
    """9.8(4)32 is 9.8.4.32, and 17.3.1a follows 17.3.1. In 15.2(4)M3 the M is a train, and trains have no order."""

    name = "cisco"
    has_updates = False
    abbreviations = {}  # noqa: RUF012
    _TRAIN = re.compile(r"[0-9]+\.[0-9]+(?:\([0-9.]+[a-z]?\))?([a-z]*)")

    def _read(self, text: str) -> Version | None:
        spelt = text.lower()
        train = self._TRAIN.match(spelt)
        if train and train[1] and ")" in spelt:  # CPE has the train in lower case
            text = spelt[: train.start(1)] + train[1].upper() + spelt[train.end(1) :]
        version = self._tokenise(text, spelt, train[1] if train else "")
        numbers = re.match(r"[0-9.()]*", spelt)
        if version and numbers and numbers[0]:
            return replace(version, numbers=tuple(map(int, re.findall(r"[0-9]+", numbers[0]))))
        return version

    def compare(self, left: Version, right: Version) -> int | None:
        bare = len(left.numbers) < 3 and not left.line, len(right.numbers) < 3 and not right.line
        if left.line != right.line and left.numbers[:2] == right.numbers[:2] and not any(bare):
            return None
        return super().compare(left, right)

    def branch(self, version: Version) -> object:
        return version.numbers[:2], version.line


GENERAL = Scheme()
WINDOWS = Windows()
_SCHEMES = [
    (
        re.compile(
            r"(?:oracle|sun|eclipse|azul|amazon)[^:]*:(?:jdk|jre|openjdk|java_se\w*|java|temurin|zulu|corretto)$"
        ),
        Java(),
    ),
    (re.compile(r"microsoft:windows(?:$|_(?:server|10|11|7|8|rt|vista|xp|20[0-9][0-9])(?![a-z0-9]))"), WINDOWS),
    (re.compile(r"microsoft:(?:microsoft_)?exchange_server"), Exchange()),
    (
        re.compile(r"node_?js[^:]*:node|mozilla[^:]*:(?:firefox|thunderbird)|apple:(?:i(?:phone_|pad)?os|safari)"),
        ByMajor(),
    ),
    (re.compile(r"postgresql:postgresql$"), ByMajor(10)),
    (re.compile(r"apple:mac_?os"), ByMajor(11)),
    (re.compile(r"palo_?alto[^:]*:"), Appliance()),
    (re.compile(r"fortinet[^:]*:"), Fortinet()),
    (
        re.compile(
            r"[^:]*:(?:citrix_)?netscaler|citrix[^:]*:(?:citrix_)?(?:application_delivery_c|gateway|adc)|netscaler:"
        ),
        Citrix(),
    ),
    (re.compile(r"juniper[^:]*:junos"), Junos()),
    (re.compile(r"cisco[^:]*:"), Cisco()),
]


def product_scheme(product: str) -> Scheme:
    return next((scheme for pattern, scheme in _SCHEMES if pattern.match(product)), GENERAL)
