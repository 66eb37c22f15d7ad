"""Making a component from whichever of a name, a version, a purl and CPE names an inventory gives."""

from collections.abc import Sequence
from typing import Literal

from threatloom.assess.inventories import linux
from threatloom.assess.inventories.linux import Origin
from threatloom.assess.inventories.model import Component
from threatloom.assess.inventories.purls import Purl, split_purl
from threatloom.ontology.cpe import Cpe, parse_cpe
from threatloom.ontology.ids import is_placeholder
from threatloom.ontology.purl import DISTRIBUTION_TYPES

Role = Literal["software", "os", "hardware"]

_NO_VERSION = frozenset({"noassertion", "latest", "current", "(devel)", "null", "undefined", "tbd", "?", "#n/a"})
_PART_ROLES: dict[str, Role] = {"o": "os", "h": "hardware"}
_NAMESPACED_TYPES = frozenset({"npm", "composer", "golang", "swift", "github"})
_NO_ORIGIN = Origin()


def real_version(text: str) -> str:
    return "" if is_placeholder(text) or text.strip().lower() in _NO_VERSION else text.strip()


def component(
    name: str,
    version: str = "",
    purl: str = "",
    cpes: Sequence[str] = (),
    *,
    guessed: Sequence[str] = (),
    role: Role = "software",
    origin: Origin = _NO_ORIGIN,
) -> Component:
    """A malformed identifier is left out, and is a fault where no sound one remains."""
    fault = source = source_version = release = ""
    name, version, purl = name.strip(), real_version(version), purl.strip()
    if guessed and purl.startswith("pkg:generic/"):  # Syft has a curated CPE for each binary that it knows on sight
        cpes, guessed = [*cpes, *guessed], ()

    if purl:
        try:
            parts = split_purl(purl)
        except ValueError as error:
            purl, fault = "", str(error)
        else:
            name, version = _package_name(name, parts), version or real_version(parts.version)
            if parts.type in DISTRIBUTION_TYPES:
                version, source, source_version, release = linux.resolve(parts, version, origin)

    stated: dict[str, Cpe] = {}
    for text in cpes:
        try:
            stated[text.strip()] = _product_cpe(text)
        except ValueError as error:
            fault = str(error)
    for cpe in stated.values():
        name, version = name or cpe.product, version or real_version(cpe.version)
        if not purl and role == "software":
            role = _PART_ROLES.get(cpe.part, role)

    if purl or stated:
        fault = ""
    if version.startswith(("^", "~", "<", ">")):
        fault = f"{version!r} is a range, not the version that is installed"
    if role == "os" and not release:
        release = linux.system_release(f"{name} {version}")
    return Component(
        name or "unnamed component",
        version,
        purl=purl,
        cpes=tuple(stated),
        guessed_cpes=tuple(filter(_is_cpe, dict.fromkeys(guessed))) if guessed else (),
        role=role,
        typed=role == "os" and bool(name) and not (purl or stated),
        source=source,
        source_version=source_version,
        release=release,
        fault=fault,
    )


def _package_name(name: str, purl: Purl) -> str:
    if purl.type in _NAMESPACED_TYPES and purl.namespace:
        return name if "/" in name and ":" not in name else f"{purl.namespace}/{purl.name}"
    # Trivy and GitHub write "group:artifact" and "pip:django"
    return purl.name if not name or ":" in name or purl.type == "maven" else name


def _product_cpe(text: str) -> Cpe:
    cpe = parse_cpe(text)
    if cpe.node_id is None:
        raise ValueError(f"{text[:100]!r} names no product")
    return cpe


def _is_cpe(text: str) -> bool:
    if text.startswith("cpe:2.3:a:") and text.count(":") == 12 and "\\" not in text:  # Syft writes dozens a package
        return True
    try:
        parse_cpe(text)
    except ValueError:
        return False
    return True
