"""The ways up on one asset, for an attacker who can connect to it in one way.

What the attacker holds is a state. A step needs one state and gives another, and a state implies all that led to it.
"""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from threatloom.assess.chains import gains
from threatloom.assess.chains.listening import Ports, may_listen
from threatloom.assess.chains.parts import Move
from threatloom.assess.chains.stock import Stock


class State(NamedTuple):
    kind: str
    """A gain; "user" or "admin" for what one is good for; or "entry"."""
    scope: str = ""
    """The service in which it holds; empty for the whole asset."""

    @property
    def is_breach(self) -> bool:
        """Whether a target counts as reached. A request from the inside is only a way to get there."""
        return self.kind != gains.REQUEST and self.kind in gains.WORDS


ENTRY, CODE, ROOT = State("entry"), State(gains.CODE), State(gains.ROOT)
_OF_ONE_SERVICE = (gains.ADMIN, gains.LOGIN, gains.REQUEST)


class View(NamedTuple):
    adjacent: bool = False
    """Whether it is from within the zone."""
    ports: Ports = ()


class Edge(NamedTuple):
    needs: State
    gives: State
    likelihood: float
    move: Move | None
    """None where no flaw is used, as when a stolen password is tried."""


def ways_in(stock: Stock, view: View) -> list[Edge]:
    """The edges that can be come to from the entry, up to the first code execution."""
    waiting: dict[State, list[Edge]] = defaultdict(list)
    for part in stock.parts:
        for move in part.moves:
            access, privilege = move.conditions.access.name, move.conditions.privilege.name
            if access == "local" or (access == "adjacent" and not view.adjacent):
                continue
            if may_listen(part.listener, move.protocol, view.ports, stock.taken):
                needs = ENTRY if privilege == "none" else State(privilege, part.scope)
                waiting[needs].append(Edge(needs, _state_after(move, part.scope), move.likelihood, move))
    logins = [state for state in waiting if state != ENTRY]
    edges: list[Edge] = []
    held, queue = {ENTRY}, [ENTRY]
    for state in queue:
        for edge in waiting.get(state) or _logins(state, logins):
            edges.append(edge)
            if edge.gives not in held:
                held.add(edge.gives)
                queue.append(edge.gives)
    return edges


def _state_after(move: Move, scope: str) -> State:
    if move.gain in gains.RUNS_CODE:
        return ROOT if move.gain == gains.ROOT else CODE
    return State(move.gain, scope if move.gain in _OF_ONE_SERVICE else "")


def _logins(state: State, logins: list[State]) -> Iterator[Edge]:
    if strengths := gains.LOGS_IN.get(state.kind):
        for login in logins:
            if state.scope in ("", login.scope):
                yield Edge(state, login, strengths[login.kind], None)


def way_up(stock: Stock) -> list[Edge]:
    """The likeliest step from a user to root, if there is one. A user on the host is taken to have a user's logins."""
    moves = [
        move
        for part in stock.parts
        for move in part.moves
        if move.gain == gains.ROOT and move.conditions.privilege.name != "admin"
    ]
    best = max(moves, key=lambda move: move.likelihood, default=None)
    return [Edge(CODE, ROOT, best.likelihood, best)] if best else []


def best_paths(edges: list[Edge], start: State) -> dict[State, tuple[float, tuple[Edge, ...]]]:
    """Each state that can be come to, with the likeliest way there."""
    leaving = defaultdict(list)
    for edge in edges:
        leaving[edge.needs].append(edge)
    best: dict[State, tuple[float, tuple[Edge, ...]]] = {}
    order = count()
    heap: list[tuple[float, int, State, tuple[Edge, ...]]] = [(-1.0, next(order), start, ())]
    while heap:
        chance, _, state, path = heappop(heap)
        if state not in best:
            best[state] = -chance, path
            for edge in leaving[state]:
                if edge.gives not in best:
                    heappush(heap, (chance * edge.likelihood, next(order), edge.gives, (*path, edge)))
    return best


def deepest(edges: list[Edge], start: State) -> tuple[Edge, ...]:
    """The likeliest way on to root, or else to code execution."""
    paths = best_paths(edges, start)
    return paths.get(ROOT, paths.get(CODE, (0, ())))[1]
