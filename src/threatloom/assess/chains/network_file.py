"""The network file as it is written: assets, what reaches what, and the targets."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from threatloom.assess.chains import yaml_lines
from threatloom.assess.chains.listening import Ports
from threatloom.assess.chains.recognising import read_text
from threatloom.assess.chains.settings import Config
from threatloom.assess.chains.yaml_lines import Part
from threatloom.assess.inventories import cells
from threatloom.assess.inventories.model import Asset, Component
from threatloom.assess.inventories.table import typed_software, typed_system
from threatloom.errors import InputError

_KEYS = ("assets", "reach", "targets")
_ASSET_KEYS = ("name", "zone", "value", "owner", "address", "os", "software", "inventory", "config", "description")
_SOFTWARE_KEYS = ("purl", "cpe", "vendor", "product", "name", "version", "port", "ports")
_NAME_AND_VERSION = re.compile(r"(.+?)[ @]v?(\d[\w()]*[.(\-]\S+|\d+u\d+|\d{1,3})")
_PORTS = re.compile(r"(?:(?:tcp|udp)/)?(\d{1,9})(?: ?- ?(\d{1,9}))?(?:/(?:tcp|udp))?", re.IGNORECASE)
_SWITCHES = dict.fromkeys(("true", "yes", "on", "enabled", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "disabled", "0"), False
)


class Named(NamedTuple):
    name: str
    line: int


class Declared(Struct):
    asset: Asset
    line: int
    lists_software: bool
    inventories: list[Named]
    config: Config


class Rule(NamedTuple):
    source: Named
    to: Named
    ports: Ports


class NetworkFile(Struct):
    path: Path
    assets: list[Declared]
    sources: list[Named]
    """The keys of `reach`."""
    rules: list[Rule]
    targets: list[Named]

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}: line {line}: {message}")


def read_network(path: Path) -> NetworkFile:
    try:
        top = yaml_lines.load(read_text(path).replace("\N{NO-BREAK SPACE}", " "))  # as pasted from a page
        fields = top.fields("a network", _KEYS)
        if not any(part.value for part in fields.values()):
            raise top.error("the network has no assets, reach or targets")
        nothing = Part(top.line, None)
        reach = list(_reach(fields.get("reach", nothing)))
        return NetworkFile(
            path,
            _assets(fields.get("assets", nothing)),
            [_named(source, "a zone") for source, _ in reach],
            [rule for source, part in reach for rule in _rules(_named(source, "a zone"), part)],
            [Named(name, part.line) for part in fields.get("targets", nothing).items() for name in _names(part)],
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _named(part: Part, what: str) -> Named:
    if not (name := part.text(what)):
        raise part.error(f"{what} is empty")
    return Named(name, part.line)


def _names(part: Part) -> list[str]:
    return [name.strip() for name in _named(part, "a target").name.split(",") if name.strip()]


def _assets(listed: Part) -> list[Declared]:
    made: dict[tuple[object, str], list[Component]] = {}
    if isinstance(listed.value, dict):  # each under its name
        assets = [_asset(part, key, made) for key, part in listed.value.values()]
    else:
        assets = [_asset(part, None, made) for part in listed.items()]
    seen: dict[str, Declared] = {}
    for each in assets:
        if (first := seen.setdefault(each.asset.name.casefold(), each)) is not each:
            raise InputError(f"line {each.line}: the asset {each.asset.name!r} is also on line {first.line}")
    return assets


def _asset(part: Part, name: Part | None, made: dict[tuple[object, str], list[Component]]) -> Declared:
    fields = part.fields("an asset", _ASSET_KEYS)
    if not (name := fields.get("name", name)):
        raise part.error("the asset has no name")
    nothing = Part(part.line, None)
    zone, value, owner, system = (fields.get(key, nothing).text(key) for key in ("zone", "value", "owner", "os"))
    asset = Asset(_named(name, "the asset's name").name, zone=zone, owner=owner)
    try:
        asset.value = cells.value(value)
        for address in fields.get("address", nothing).items():
            asset.addresses += [str(block[0]) for block in cells.networks(address.text("an address"))]
    except ValueError as error:
        raise part.error(f"{asset.name}: {error}") from error
    if system:
        asset.components.append(typed_system(fields["os"].line, system))
    release = asset.components[0].release if system else ""
    for entry in fields.get("software", nothing).items():
        if (found := made.get(key := (entry.value if isinstance(entry.value, str) else entry, release))) is None:
            found = _software(entry, release)
            if not any(each.fault or each.doubt for each in found):  # those name their own line
                made[key] = found
        asset.components += found
    inventories = [_named(each, "an inventory's path") for each in fields.get("inventory", nothing).items()]
    config = frozenset(_config(fields.get("config", nothing)))
    return Declared(asset, name.line, "software" in fields or bool(system), inventories, config)


def _software(entry: Part, release: str) -> list[Component]:
    if not isinstance(entry.value, dict):
        text = entry.text("an item of software")
        typed = None if text.lower().startswith(("pkg:", "cpe:")) else _NAME_AND_VERSION.fullmatch(text)
        name, version = typed.groups() if typed else (text, "")
        return typed_software(entry.line, release, product=name, version=version)
    fields = entry.fields("an item of software", _SOFTWARE_KEYS)
    listed = [part for key in ("port", "ports") if key in fields for part in fields.pop(key).items()]
    ports = [port for part in listed for low, high in _ports(part, part.text("a port")) for port in {low, high}]
    said = {"product" if key == "name" else key: part.text(key) for key, part in fields.items()}
    if not (found := typed_software(entry.line, release, **said)):
        raise entry.error("the item of software has no purl, cpe or product")
    return [replace(each, port=port) for each in found for port in ports] or found


def _config(config: Part) -> Iterator[tuple[str, bool]]:
    for item in config.items():
        if isinstance(item.value, dict):
            for key, part in item.value.values():
                if (word := part.text("a setting").lower()) not in _SWITCHES:
                    raise part.error(f"the setting {key.value!r} must be true or false, not {word!r}")
                yield key.text("a setting"), _SWITCHES[word]
        else:
            name = _named(item, "a setting").name
            said = re.fullmatch(r"(.+?)[ =:]+(\w+)", name)
            switch = _SWITCHES.get(said[2].lower()) if said and not said[2].isdigit() else None
            yield (name, True) if not said or switch is None else (said[1], switch)


def _reach(reach: Part) -> Iterator[tuple[Part, Part]]:
    for part in reach.items():
        yield from part.pairs("reach")


def _rules(source: Named, listed: Part) -> Iterator[Rule]:
    """YAML reads `[core: 5432]` as a mapping, and `[core:80, 443]` as two items."""
    rules: list[Rule] = []
    for part in listed.items():
        if isinstance(part.value, dict):
            for to, ports in part.value.values():
                text = ",".join(each.text("a port") for each in ports.items())
                rules.append(Rule(source, _named(to, "a zone"), _ports(ports, text) if text else ()))
            continue
        for text in filter(None, map(str.strip, _named(part, "a zone").name.split(","))):
            if rules and rules[-1].ports and _PORTS.fullmatch(text):
                rules[-1] = rules[-1]._replace(ports=rules[-1].ports + _ports(part, text))
            else:
                zone, colon, port = map(str.strip, text.partition(":"))
                rules.append(Rule(source, Named(zone, part.line), _ports(part, port) if colon else ()))
    yield from rules


def _ports(part: Part, text: str) -> Ports:
    if text.lower() in ("*", "any", "all"):
        return ()
    ranges = []
    for word in text.split(","):
        found = _PORTS.fullmatch(word.strip())
        if not found or not 0 < int(found[1]) <= int(found[2] or found[1]) < 2**16:
            raise part.error(f"{word.strip()!r} is not a port from 1 to 65535, or a range such as 8000-8100")
        ranges.append((int(found[1]), int(found[2] or found[1])))
    return tuple(ranges)
