"""Which sightings are of one asset: those that share a host name, an address or an image."""

from collections import defaultdict
from collections.abc import Iterable

from threatloom.assess.images import parse_image
from threatloom.assess.member import Sighting, short_name


class _Groups:
    """Disjoint sets of sightings, each with all its names."""

    def __init__(self, names: list[set[str]]) -> None:
        self._leader = list(range(len(names)))
        self.names = [set(own) for own in names]

    def root(self, index: int) -> int:
        while self._leader[index] != index:
            self._leader[index] = self._leader[self._leader[index]]
            index = self._leader[index]
        return index

    def unite(self, indexes: Iterable[int]) -> None:
        roots = sorted(set(map(self.root, indexes)))
        for index in roots[1:]:
            self._leader[index] = roots[0]
            self.names[roots[0]] |= self.names[index]


def join(sightings: list[Sighting]) -> list[list[Sighting]]:
    names = [sighting.names for sighting in sightings]
    groups = _Groups(names)
    for indexes in _by_name(sightings, names):
        groups.unite(indexes)

    by_address = defaultdict(list)
    for index, sighting in enumerate(sightings):
        for address in sighting.addresses:
            by_address[address].append(index)
    for address in sorted(by_address):
        roots = set(map(groups.root, by_address[address]))
        # Hosts with different names may share an address: a container bridge, or a lease that moved on.
        one_host = _agree([groups.names[root] for root in roots if groups.names[root]])
        groups.unite(root for root in roots if one_host or not groups.names[root])

    joined = defaultdict(list)
    for index, sighting in enumerate(sightings):
        joined[groups.root(index)].append(sighting)
    return list(joined.values())


def _by_name(sightings: list[Sighting], names: list[set[str]]) -> Iterable[list[int]]:
    full_names = defaultdict(set)
    packages = defaultdict(set)
    for sighting, own in zip(sightings, names, strict=True):
        for name in own:
            if sighting.is_host and short_name(name) != name:
                full_names[short_name(name)].add(name)
            if package := sighting.asset.package:
                packages[name].add(package)

    images = {parse_image(sighting.asset.image).reference for sighting in sightings if sighting.asset.image}
    found: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, (sighting, own) in enumerate(zip(sightings, names, strict=True)):
        if sighting.asset.image:
            found["image", parse_image(sighting.asset.image).reference].append(index)
        for name in own - {short_name(name) for name in own if short_name(name) != name}:
            if ":" in name and (reference := parse_image(name).reference) in images:
                found["image", reference].append(index)  # a table's row for an image
            elif len(packages[name]) > 1:  # two makers' applications that are both called "api"
                found[name, sighting.asset.package].append(index)
            else:  # "web" is web.example.com only while no other domain has a web
                found[min(full_names[name]) if len(full_names[name]) == 1 else name, ""].append(index)
    return found.values()


def _agree(hosts: list[set[str]]) -> bool:
    """Whether these hosts' names are those of one, some without their domain."""
    longest = max(hosts, key=lambda names: max(map(len, names)), default=set())
    return all(names is longest or names <= set(map(short_name, longest)) for names in hosts)
