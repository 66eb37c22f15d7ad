"""The routes worth reading: each target's likeliest, and then those that another fix would be needed for."""

from collections.abc import Hashable, Iterator

import numpy as np

from threatloom.assess.chains.attack_graph import GOAL, Arc, AttackGraph, Peers
from threatloom.assess.chains.host import deepest, way_up
from threatloom.assess.chains.results import Chain
from threatloom.assess.chains.search import Routes
from threatloom.assess.chains.steps import Hop, chain_of
from threatloom.assess.chains.topology import INTERNET
from threatloom.assess.chains.wording import too_long_text
from threatloom.assess.member import Member
from threatloom.assess.ranking import VALUE_WEIGHTS

MOST_TARGETS, MOST_OTHERS = 100, 20
_MOST_TRIED = 2000


class Listing:
    def __init__(self, graph: AttackGraph, routes: Routes, max_steps: int | None) -> None:
        self._graph = graph
        self._routes = routes
        self._max_steps = max_steps
        self._shapes: dict[Hashable, Chain] = {}
        self._shown: set[Hashable] = set()
        self._peers_in: dict[int, set[Peers]] = {}
        self._too_long = 0
        self.chains: list[Chain] = []
        self.cut_short: list[str] = []
        self._list_best()
        self._list_others()
        if self._too_long:
            self.cut_short.append(f"{too_long_text(max_steps or 0)} The plan cuts them too.")
        values = {member.name: VALUE_WEIGHTS[member.value] for member in graph.topology.targets}
        self.chains.sort(key=lambda chain: -chain.likelihood * values[chain.target])
        self._list_held()

    def _list_held(self) -> None:
        """On a target where the attack starts, only the way to root is left to show."""
        for peers in self._graph.peers:
            if peers.place in self._graph.topology.held and (edges := way_up(peers.stock)):
                (member,) = peers.members
                self.chains.append(chain_of(member.name, [Hop(member, edge) for edge in edges]))

    def _list_best(self) -> None:
        routes = self._routes
        reached = [
            (member, peers, peers.breach) for peers in self._graph.peers if peers.breach for member in peers.members
        ]
        reached.sort(key=lambda each: routes.ahead[each[2]] + routes.behind[each[2]])
        for member, _, breach in reached[:MOST_TARGETS]:
            self._add(routes.to(breach), member)
        if len(reached) > MOST_TARGETS:
            self.cut_short.append(
                f"Routes are listed for {MOST_TARGETS} of the {len(reached):,} targets that can be reached. "
                "The plan cuts those to all."
            )

    def _list_others(self) -> None:
        routes, room, tried = self._routes, MOST_OTHERS, 0
        for place in np.argsort(routes.through, kind="stable").tolist():
            arc = routes.search.arcs[place]
            if not (arc.edge and arc.edge.move) or (arc.peers, arc.edge.move.fix) in self._shown:
                continue
            if not room or (tried := tried + 1) > _MOST_TRIED:
                self.cut_short.append("Less likely routes are not listed. The plan cuts them too.")
                return
            arcs = routes.by(arc)
            if self._is_direct(arcs) and (peers := arcs[-1].peers):
                room -= self._add(arcs, peers.members[0], only_if_new=True)

    def _is_direct(self, arcs: list[Arc]) -> bool:
        """A route that comes back to where it was, or goes on after reaching its target, only pads a shorter one."""
        target, same = arcs[-1].peers, self._graph.same
        early = any(arc.peers is target and same.get(arc.tail) == GOAL for arc in arcs[:-2])
        held: set[int] = set()
        for arc in arcs:
            if arc.tail in held or (arc.edge and arc.peers and arc.peers.foothold in held):
                return False
            held.add(arc.tail)
        return not early

    def _add(self, arcs: list[Arc], target: Member, *, only_if_new: bool = False) -> bool:
        moves = [(arc.peers, arc.edge.move) for arc in arcs if arc.peers and arc.edge and arc.edge.move]
        if self._max_steps and len(moves) > self._max_steps:
            self._too_long += 1
            return False
        self._shown.update((peers, move.fix) for peers, move in moves)
        shape = tuple((peers.zone, move.finding.vulnerability) for peers, move in moves)
        on_the_way = {peers for peers, _ in moves} - {arcs[-1].peers}
        if only_if_new and (like := self._shapes.get(shape)):
            counted_already = self._peers_in[id(like)]
            like.alike += sum(len(peers.members) for peers in on_the_way - counted_already)
            counted_already |= on_the_way
            return False
        alike = sum(len(peers.members) - 1 for peers in on_the_way)
        chain = chain_of(arcs[0].via or "", self._hops(arcs, target), alike)
        self._shapes.setdefault(shape, chain)
        self._peers_in[id(chain)] = on_the_way
        self.chains.append(chain)
        return True

    def _hops(self, arcs: list[Arc], target: Member) -> Iterator[Hop]:
        via, from_outside, carried = None, arcs[0].via == self._graph.topology.name(INTERNET), 0.0
        for arc in arcs:
            via = arc.via or via
            if not (arc.peers and arc.edge):
                carried += arc.cost
                continue
            member = target if arc.peers is arcs[-1].peers else arc.peers.members[0]
            edge = arc.edge._replace(likelihood=arc.edge.likelihood * float(np.exp(-carried)))
            yield Hop(member, edge, via, from_outside)
            from_outside, carried = False, 0
        last = arcs[-2]
        assert last.peers and last.edge and last.view is not None
        further = self._graph.ways_in(last.peers.stock, last.view) + way_up(last.peers.stock)
        used = {
            arc.edge.move.finding.vulnerability
            for arc in arcs
            if arc.peers is last.peers and arc.edge and arc.edge.move
        }
        further = [edge for edge in further if not (edge.move and edge.move.finding.vulnerability in used)]
        yield from (Hop(target, edge, needed=False) for edge in deepest(further, last.edge.gives))
