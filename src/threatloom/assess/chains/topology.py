"""Which zones and assets reach which, where the attacker starts and what they want, with every name checked."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from threatloom.assess.chains.listening import Ports, ports_text
from threatloom.assess.chains.network_file import NetworkFile
from threatloom.assess.chains.spelling import nearest, slip_for, suggestion
from threatloom.assess.chains.yaml_lines import Named
from threatloom.assess.member import Member, short_name
from threatloom.errors import InputError
from threatloom.ontology.wording import counted, some

INTERNET = "internet"
UNZONED = "(no zone)"

Place = str | Member
"""A zone, by its name in lower case, or one asset."""


class Link(NamedTuple):
    to: Place
    ports: Ports
    """Empty for all."""
    text: str


class Topology:
    def __init__(self, network: NetworkFile | None, members: Sequence[Member], starts: Sequence[str]) -> None:
        self.members = members
        self.notes: list[str] = []
        self.warnings: list[str] = []
        """What may be a slip, and would make the network look safer than it is."""
        self._network = network
        self._assets = _by_name(members)
        self.zones = {member.zone.casefold(): member.zone for member in reversed(members) if member.zone}
        """Each as it is written."""
        self.zones.setdefault(INTERNET, INTERNET)
        self.links: dict[Place, list[Link]] = defaultdict(list)
        if network and network.sources:
            self._link(network)
        elif any(not member.zone for member in members):
            self.zones[""] = UNZONED
            self.notes.append("Assets without a zone are taken to reach each other.")
        self.starts: list[Place] = list(dict.fromkeys(map(self._start, starts))) or [INTERNET]
        self.targets = self._targets()
        self.held = [target for target in self.targets if target in self.starts]
        if held := some(target.name for target in self.held):
            self.notes.append(f"The attacker starts on the target {held}, so no fix keeps them from it.")
        if INTERNET not in self.starts:
            self.notes.append("Routes from the internet are left out; add --from internet for those too.")
        elif not (starts or self.links.get(INTERNET) or INTERNET in map(self.zone_of, members)):
            self.warnings.append("`reach` lets the internet reach nothing; give --from ASSET to assume a breach")

    def name(self, place: Place) -> str:
        return self.zones[place] if isinstance(place, str) else place.name

    def zone_of(self, member: Member) -> str | None:
        """None for an asset that nothing places."""
        return zone if (zone := member.zone.casefold()) in self.zones else None

    def _find(self, name: str, *, asset_first: bool) -> Place | None:
        zone, asset = name.casefold() if name.casefold() in self.zones else None, self._assets.get(name.casefold())
        return (asset or zone) if asset_first else (zone or asset)

    def _place(self, named: Named, what: str, *, asset_first: bool = False) -> Place:
        assert self._network
        if place := self._find(named.name, asset_first=asset_first):
            if isinstance(place, Member) and self.zone_of(place) is None:
                raise self._network.error(named.line, f"{place.name} is in no zone; give it one with --assets")
            return place
        known = [member.name for member in self.members] if asset_first else list(self.zones.values())
        hint = suggestion(named.name, known)
        if not asset_first and (meant := nearest(named.name, known)):  # the slip may be in the asset's zone
            lines = [each.line for each in self._network.assets if each.asset.zone == meant]
            hint += f" That is the zone of the asset on line {lines[0]}" if len(lines) == 1 else ""
        raise self._network.error(named.line, f"{what} {named.name!r}{hint}")

    def _start(self, name: str) -> Place:
        if place := self._find(name.strip(), asset_first=True):
            if isinstance(place, Member) and self.zone_of(place) is None:
                raise InputError(f"--from: {place.name} is in no zone")
            return place
        known = [*(member.name for member in self.members), *self.zones.values()]
        raise InputError(f"--from: no asset or zone is named {name!r}{suggestion(name, known)}")

    def _link(self, network: NetworkFile) -> None:
        lines = {declared.asset.name: declared.line for declared in network.assets}
        for member in self.members:
            if not member.zone and member.name in lines:
                raise network.error(
                    lines[member.name], f"{member.name} is in no zone; give it one here, or with --assets"
                )
        unknown = "no asset is in the zone"
        named = {self._place(source, unknown) for source in network.sources}
        for rule in network.rules:
            source, to = self._place(rule.source, unknown), self._place(rule.to, unknown)
            text = f"{self.name(source)} → {self.name(to)}{f':{ports_text(rule.ports)}' * bool(rule.ports)}"
            self.links[source].append(Link(to, rule.ports, text))
            named.add(to)
        zones = {place.zone.casefold() if isinstance(place, Member) else place for place in named} | {INTERNET}
        for zone, member in {member.zone.casefold(): member for member in reversed(self.members)}.items():
            if zone and zone not in zones and (meant := slip_for(zone, zones)):
                place = f"{network.path}: line {lines[member.name]}" if member.name in lines else "the table of assets"
                raise InputError(
                    f"{place}: {member.name} is in the zone {member.zone!r}, which `reach` does not name; did you mean "
                    f"{self.zones[meant]!r}? If not, add `{member.zone}: []` to `reach`"
                )
        if apart := sorted(self.zones[zone] for zone in self.zones.keys() - zones):
            self.warnings.append(f"`reach` does not name the zone {some(apart, 8)}, so no other zone leads there")
        if unzoned := [member.name for member in self.members if not member.zone]:
            self.warnings.append(f"no route can pass {counted(len(unzoned), 'asset')} in no zone: {some(unzoned, 8)}")

    def _targets(self) -> list[Member]:
        if self._network and self._network.targets:
            places = {self._place(named, "no asset is named", asset_first=True) for named in self._network.targets}
            return [member for member in self.members if member in places or self.zone_of(member) in places]
        placed = [m for m in self.members if self.zone_of(m) is not None and m not in self.starts]
        for value in ("critical", "high"):
            if valued := [member for member in placed if member.value == value]:
                self.notes.append(f"No targets are named, so they are the assets of {value} value.")
                return valued
        self.notes.append("No targets are named, so every asset is one.")
        return placed


def _by_name(members: Sequence[Member]) -> dict[str, Member]:
    """A host name or an address serves too, where only one asset has it."""
    others = defaultdict(set)
    for member in members:
        for name in (member.name, *member.hostnames, *member.addresses):
            others[name.casefold()].add(member)
            others[short_name(name.casefold())].add(member)
    sole = {name: found.pop() for name, found in others.items() if len(found) == 1}
    return sole | {member.name.casefold(): member for member in members}
