"""The attack surface: over each asset's flaws, the sum of exploitability times impact times exposure.

Exposure is the likelihood that the attacker gets to where the flaw can be used.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from threatloom.assess.chains.host import View
from threatloom.assess.chains.listening import may_listen
from threatloom.assess.chains.parts import Part
from threatloom.assess.chains.results import Surface
from threatloom.assess.chains.steps import rounded
from threatloom.assess.chains.stock import Stock
from threatloom.assess.member import Member

Doors = tuple[tuple[View, float], ...]
"""The ways to connect to an asset, each with its likelihood."""


class Surfaces:
    def __init__(self) -> None:
        self._of_part = cache(_of_part)
        self._assets: list[tuple[Member, float]] = []

    def add(self, members: Iterable[Member], stock: Stock, doors: Doors, foothold: float) -> None:
        shares = [self._of_part(part, doors, stock.taken) for part in stock.parts]
        surface = sum(remote + local * foothold for remote, local in shares)
        self._assets += [(member, surface) for member in members]

    def listed(self) -> list[Surface]:
        """The network, then zones and assets, each largest first."""
        zones: dict[str, float] = defaultdict(float)
        spelt: dict[str, str] = {}
        for member, surface in self._assets:
            if member.zone:
                zones[spelt.setdefault(member.zone.casefold(), member.zone)] += surface
        assets = [(member.name, surface) for member, surface in self._assets]
        return [
            Surface("network", "all assets", rounded(sum(surface for _, surface in assets))),
            *(Surface("zone", name, rounded(size)) for name, size in sorted(zones.items(), key=_largest)),
            *(Surface("asset", name, rounded(size)) for name, size in sorted(assets, key=_largest)),
        ]


def _largest(entry: tuple[str, float]) -> tuple[float, str]:
    return -entry[1], entry[0]


def _of_part(part: Part, doors: Doors, taken: frozenset[int]) -> tuple[float, float]:
    """What is exposed to the network, and what would be to a foothold."""
    remote = local = 0.0
    for (access, protocol), weight in part.surface.items():
        if access == "L":
            local += weight
        elif access != "P":
            chances = (
                chance
                for view, chance in doors
                if (access == "N" or view.adjacent) and may_listen(part.listener, protocol, view.ports, taken)
            )
            remote += weight * max(chances, default=0)
    return remote, local
