"""Which Windows a component is, from the many ways of naming one."""

import re

from threatloom.assess.inventories.model import Component
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.subject import Subject
from threatloom.ontology.cpe import Cpe
from threatloom.ontology.versions.vendors import WINDOWS

_NAME = re.compile(
    r"(?:microsoft |ms )*win(?:dows)? ?(?:(?P<server>server|svr)\W*(?P<year>20(?:03|08|12|16|19|22|25)\b)?"
    r"|(?P<old>20(?:03|08|12|16|19|22|25))\b|(?P<client>10(?!\.0)|11|7|8\.1|8|xp|vista|2000)\b"
    r"|$|(?=[0-9]+\.[0-9]))"
)
# Products that are named after Windows but are not the system.
_OTHER_PRODUCT = re.compile(
    r"\b(?:update|sdk|kit|agent|tools?|driver|assistant|services|essentials? experience|mobile)\b"
)
RELEASE = re.compile(r"(?<![\w.])(r2|[12][0-9]h[12]|1[5-9](?:0[379]|11)|2004)(?![\w.])")
_NOISE = re.compile(
    r"[_®™*\[\]]|\((?:r|tm)\)|\b(?:version|nt(?= (?:advanced )?(?:server|workstation))|advanced|workstation)\b"
)
_BUILD = re.compile(r"(?<![0-9])([0-9]{4,5})(?![0-9])")
# Each build's desktop release and server release.
_BUILDS = {
    7601: (("7", ""), ("server2008", "r2")),
    9200: (("8", ""), ("server2012", "")),
    9600: (("81", ""), ("server2012", "r2")),
    10240: (("10", "1507"), None),
    10586: (("10", "1511"), None),
    14393: (("10", "1607"), ("server2016", "")),
    15063: (("10", "1703"), None),
    16299: (("10", "1709"), ("server", "1709")),
    17134: (("10", "1803"), ("server", "1803")),
    17763: (("10", "1809"), ("server2019", "")),
    18362: (("10", "1903"), ("server", "1903")),
    18363: (("10", "1909"), ("server", "1909")),
    19041: (("10", "2004"), ("server", "2004")),
    19042: (("10", "20h2"), ("server", "20h2")),
    19043: (("10", "21h1"), None),
    19044: (("10", "21h2"), None),
    19045: (("10", "22h2"), None),
    20348: (None, ("server2022", "")),
    22000: (("11", "21h2"), None),
    22621: (("11", "22h2"), None),
    22631: (("11", "23h2"), None),
    25398: (None, ("server2022", "23h2")),
    26100: (("11", "24h2"), ("server2025", "")),
    26200: (("11", "25h2"), None),
}


def subject_of(component: Component, cpes: list[Cpe], knowledge: Knowledge) -> Subject | None:
    """None unless the component is Windows itself."""
    if cpes:
        cpe = cpes[0]
        name, version = f"{cpe.vendor} {cpe.product}", f"{cpe.version} {cpe.update} {component.version}"
    else:
        name, version = component.name, component.version
    text = " ".join(_NOISE.sub(" ", f"{name} {version}".lower()).split())
    found = _NAME.match(text)
    if not found or (component.role != "os" and (_OTHER_PRODUCT.search(text) or not (cpes or component.typed))):
        return None
    year = found["year"] or found["old"]
    is_server = bool(found["server"] or year)
    family = f"server{year or ''}" if is_server else (found["client"] or "").replace(".", "")
    release = tag[1] if (tag := RELEASE.search(text, found.end())) else ""
    releases = [(family, release)]
    for number in _BUILD.findall(text, found.end()):
        desktop, server = _BUILDS.get(int(number), (None, None))
        if known := (server if is_server else desktop) or desktop or server:
            # Windows 11 calls itself 10.0, and some tools follow it, so the build comes first.
            either = [server] if server and not family else []
            releases = [known, *either, *(releases if release else ())]
            family, release = known
            break
    keys = list({f"microsoft:windows{each}{suffix}": None for each, tag in releases for suffix in (tag, "")})
    if family == "server" and release:
        keys.append("microsoft:windowsserver2016")  # NVD files the half-yearly releases there
    targets = tuple(product for key in keys for product in knowledge.products.named(key))
    build = WINDOWS.parse(text)
    shown = ".".join(map(str, build.numbers)) if build else ""
    return Subject(targets, shown, release=release, keys=(*keys, "microsoft:windows"), doubt=component.doubt)


def is_windows(subject: Subject) -> bool:
    return "microsoft:windows" in subject.keys
