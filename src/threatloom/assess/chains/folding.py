"""The attack graph, folded into a small problem with the same cheapest cut.

Assets that offer the same ways between the same two places stand side by side: fixing some of them gains nothing. So
they are fixed together or not at all, and become one choice that costs their sum.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from threatloom.assess.chains.attack_graph import GOAL, START, Arc, AttackGraph, Peers
from threatloom.assess.chains.cutting import Way, cheapest_cut
from threatloom.assess.chains.fixes import Fix

Unit = tuple[Peers, Fix]
Pair = tuple[int, int]


def fix_of(arc: Arc) -> Fix | None:
    return arc.edge.move.fix if arc.edge and arc.edge.move else None


def choose_fixes(graph: AttackGraph, arcs: Iterable[Arc]) -> tuple[list[Unit], bool]:
    """The fewest mitigations, then the fewest upgrades; and whether that is proven."""
    folded = _Folded(graph, arcs)
    chosen, minimal = cheapest_cut(folded.ways, folded.costs())
    return [unit for choice in sorted(chosen) for unit in folded.choices[choice]], minimal


class _Folded:
    def __init__(self, graph: AttackGraph, arcs: Iterable[Arc]) -> None:
        self._inner = graph.inner
        self._next_node = graph.size
        self._blocks: dict[Hashable, int] = {}
        self.choices: list[list[Unit]] = []
        shared: dict[Pair, None] = {}
        own: dict[Peers, dict[Fix | None, dict[Pair, None]]] = defaultdict(lambda: defaultdict(dict))
        for arc in arcs:
            head, tail = pair = graph.same.get(arc.head, arc.head), graph.same.get(arc.tail, arc.tail)
            if head not in (tail, GOAL):
                (own[arc.peers][fix_of(arc)] if arc.peers else shared)[pair] = None
        self.ways: list[Way] = [(*pair, None) for pair in shared]
        self._exposed = {START}
        for _ in range(4):  # the start, an asset, its zone, that zone's door, and the wider door behind that
            self._exposed |= {tail for head, tail in shared if head in self._exposed}
        self._outermost: set[Unit] = set()
        for peers, pairs in own.items():
            self._add(peers, pairs)

    def costs(self) -> list[float]:
        """Among equally cheap cuts, the one nearest to the attacker wins, and then the one of exploited flaws."""
        count = 1 + sum(len(peers.members) for units in self.choices for peers, _ in units)

        def cost(unit: Unit) -> float:
            peers, fix = unit
            lesser = 0.6 * (unit not in self._outermost) + 0.3 * (not fix.findings[0].exploited)
            return len(peers.members) * ((1 if fix.steps else count + 1) + lesser / count)

        return [sum(map(cost, units)) for units in self.choices]

    def _add(self, peers: Peers, pairs: dict[Fix | None, dict[Pair, None]]) -> None:
        """A fix whose arcs touch no state within the asset is a block by itself. The others form one."""
        free = tuple(pairs.pop(None, ()))
        alike: dict[frozenset[Pair], list[Unit]] = defaultdict(list)
        for fix, closed in pairs.items():
            assert fix
            alike[frozenset(closed)].append((peers, fix))
            if any(head in self._exposed for head, _ in closed):
                self._outermost.add((peers, fix))
        joined = []
        for arcs, units in alike.items():
            if all(head not in self._inner and tail not in self._inner for head, tail in arcs):
                self._add_block((), [(sorted(arcs), units)])
            else:
                joined.append((sorted(arcs), units))
        if joined or free:
            self._add_block(free, joined)

    def _add_block(self, free: tuple[Pair, ...], fixes: list[tuple[list[Pair], list[Unit]]]) -> None:
        """Blocks fold into one where they have the same shape, and their fixes the same prices."""
        numbers: dict[int, int] = {}

        def relative(pairs: Iterable[Pair]) -> tuple[tuple[int, ...], ...]:
            return tuple(
                tuple(numbers.setdefault(n, -1 - len(numbers)) if n in self._inner else n for n in pair)
                for pair in pairs
            )

        shape = [relative(pairs) for pairs, _ in fixes]
        prices = [sorted(not fix.steps for _, fix in units) for _, units in fixes] if len(fixes) > 1 else []
        rest = relative(free)
        if (key := (tuple(shape), rest, repr(prices))) not in self._blocks:
            first = self._blocks[key] = len(self.choices)
            self.choices += [[] for _ in fixes]
            for choice, pairs in (*enumerate(shape, first), (None, rest)):
                for pair in pairs:
                    head, tail = (node if node >= 0 else self._next_node - node for node in pair)
                    self.ways.append((head, tail, choice))
            self._next_node += len(numbers)
        for choice, (_, units) in enumerate(fixes, self._blocks[key]):
            self.choices[choice] += units
