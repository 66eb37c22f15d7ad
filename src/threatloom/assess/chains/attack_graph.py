"""All that an attacker can come to hold in a network, as one graph. Assets that are alike are in it once."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache
from math import log
from typing import NamedTuple

from msgspec import Struct

from threatloom.assess.chains import gains
from threatloom.assess.chains.host import CODE, ENTRY, ROOT, Edge, State, View, ways_in
from threatloom.assess.chains.stock import Stock
from threatloom.assess.chains.topology import INTERNET, Place, Topology
from threatloom.assess.member import Member
from threatloom.assess.ranking import VALUE_WEIGHTS

START, GOAL = 0, 1
_TOLL = 1e-6
"""Of two routes that are equally likely, the shorter comes first."""


class Peers(Struct, eq=False):
    """Assets that no attacker could tell apart."""

    members: list[Member]
    stock: Stock
    zone: str
    place: Place
    """Their zone, unless a rule names the asset."""
    is_target: bool
    foothold: int | None = None
    breach: int | None = None
    """The nodes for code execution on them, and for having reached them as a target."""


class Door(NamedTuple):
    node: int
    view: View


class Arc(Struct, eq=False, gc=False):
    head: int
    tail: int
    cost: float
    """The negative logarithm of its likelihood."""
    peers: Peers | None = None
    edge: Edge | None = None
    view: View | None = None
    via: str | None = None


class AttackGraph:
    def __init__(self, topology: Topology, stock_of: Callable[[Member], Stock]) -> None:
        self.topology = topology
        self.arcs: list[Arc] = []
        self.doors: dict[Place, list[Door]] = defaultdict(list)
        """The ways in which each zone, or single asset, can be connected to."""
        self.same: dict[int, int] = {}
        """Nodes that are as good as another: any hold on a target is the goal, and a foothold is one in its zone."""
        self.inner: set[int] = set()
        """The nodes that are states of one asset."""
        self.ways_in = cache(ways_in)
        self._nodes: dict[Hashable, int] = {"start": START, "goal": GOAL}
        self._work: list[Callable[[], None]] = []
        self.peers = _peers(topology, stock_of)
        self._in: dict[Place, list[Peers]] = defaultdict(list)
        for peers in self.peers:
            for place in {peers.zone, peers.place}:
                self._in[place].append(peers)
        for place in topology.starts:
            start = self._foothold(self._in[place][0]) if isinstance(place, Member) else self._stand(place, True)
            self.arcs.append(Arc(START, start, _TOLL, via=topology.name(place)))
        while self._work:
            self._work.pop()()

    @property
    def size(self) -> int:
        return len(self._nodes)

    def _node(self, key: Hashable, expand: Callable[[int], None] | None = None) -> int:
        if (node := self._nodes.get(key)) is None:
            made = node = self._nodes[key] = len(self._nodes)
            if expand:
                self._work.append(lambda: expand(made))
        return node

    def _stand(self, place: Place, runs_code: bool) -> int:
        """A place to connect from: by running code there, or by having a service there send the requests."""

        def expand(node: int) -> None:
            if isinstance(place, Member):
                self.arcs.append(Arc(node, self._stand(place.zone.casefold(), runs_code), _TOLL))
            else:
                own = self._door(place, View(adjacent=runs_code and place != INTERNET))
                self.arcs.append(Arc(node, own, _TOLL, via=f"within {self.topology.name(place)}"))
            for link in self.topology.links.get(place, ()):
                self.arcs.append(Arc(node, self._door(link.to, View(ports=link.ports)), _TOLL, via=link.text))

        return self._node((place, runs_code, "stand"), expand)

    def _door(self, place: Place, view: View) -> int:
        def expand(node: int) -> None:
            self.doors[place].append(Door(node, view))
            if view.adjacent:  # which differs from any other open door for only a few assets
                self.arcs.append(Arc(node, self._door(place, View()), _TOLL))
            for peers in self._in[place]:
                if not view.adjacent or _has_adjacent_flaw(peers.stock):
                    self._enter(peers, node, view)

        return self._node((place, view), expand)

    def _enter(self, peers: Peers, door: int, view: View) -> None:
        nodes = {ENTRY: door}
        for edge in self.ways_in(peers.stock, view):
            if edge.gives not in nodes:
                nodes[edge.gives] = self._state(peers, door, edge.gives)
            cost = _TOLL - log(edge.likelihood)
            self.arcs.append(Arc(nodes[edge.needs], nodes[edge.gives], cost, peers, edge, view))

    def _state(self, peers: Peers, door: int, state: State) -> int:
        if state in (CODE, ROOT):
            return self._foothold(peers)
        node = self._node((peers, door, state))
        self.inner.add(node)
        if state.kind == gains.REQUEST:
            self.arcs.append(Arc(node, self._stand(peers.place, False), _TOLL + log(2), peers))
        elif peers.is_target and state.is_breach:
            self._breach(peers, node)
        return node

    def _foothold(self, peers: Peers) -> int:
        if peers.foothold is None:
            node = peers.foothold = self._node((peers, CODE))
            self.same[node] = self._stand(peers.place, True)
            self.arcs.append(Arc(node, self.same[node], _TOLL, peers))
            if peers.is_target:
                self._breach(peers, node)
        return peers.foothold

    def _breach(self, peers: Peers, node: int) -> None:
        if peers.breach is None:
            peers.breach = self._node((peers, "breach"))
            share = VALUE_WEIGHTS[peers.members[0].value] / max(VALUE_WEIGHTS.values())
            self.arcs.append(Arc(peers.breach, GOAL, _TOLL - log(share), peers))
            self.same[peers.breach] = GOAL
        self.arcs.append(Arc(node, peers.breach, _TOLL, peers))
        self.same[node] = GOAL


def _has_adjacent_flaw(stock: Stock) -> bool:
    return any(move.conditions.access.name == "adjacent" for part in stock.parts for move in part.moves)


def _peers(topology: Topology, stock_of: Callable[[Member], Stock]) -> list[Peers]:
    named = {*topology.links, *(link.to for links in topology.links.values() for link in links), *topology.starts}
    targets = set(topology.targets) - set(topology.starts)
    groups: dict[Hashable, Peers] = {}
    for member in topology.members:
        if (zone := topology.zone_of(member)) is not None:
            facts = stock_of(member), zone, member if member in named else zone, member in targets
            if (key := (facts, member.value)) not in groups:
                groups[key] = Peers([], *facts)
            groups[key].members.append(member)
    return list(groups.values())
