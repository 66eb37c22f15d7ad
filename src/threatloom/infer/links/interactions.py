"""How vectors score an edge. Written with operators alone, so that PyTorch trains and NumPy serves the same code.

Each moves the head and the tail apart from one another, then compares them by product or by squared distance. So any
number of heads against any number of tails is one matrix product.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

Array = Any
"""A NumPy array or a PyTorch tensor."""
Move = Callable[[Array, Array], Array]
"""Takes nodes [n, width] and one relation [2, width]."""


class Interaction(NamedTuple):
    head: Move
    tail: Move
    by_distance: bool

    def sides(self, slot: int) -> tuple[Move, Move]:
        """The anchor's move, and the answer's."""
        return (self.tail, self.head) if slot % 2 else (self.head, self.tail)

    def pairs(self, left: Array, right: Array) -> Array:
        """The score of each moved node with the one in the same row."""
        if self.by_distance:
            gap = left - right
            return -(gap * gap).sum(-1)
        return (left * right).sum(-1)

    def widened(self, moved: Array, as_anchor: bool) -> Array:
        """Rows such that anchors @ answers.T holds every score: -|a - b|^2 is (2a, -|a|^2, 1) . (b, 1, -|b|^2)."""
        if not self.by_distance:
            return moved
        square = -(moved * moved).sum(-1)[:, None]
        one = _library(moved).ones_like(square)
        return _join(2 * moved, square, one) if as_anchor else _join(moved, one, square)


def _library(array: Array) -> Any:
    return sys.modules[type(array).__module__.partition(".")[0]]


def _join(*parts: Array) -> Array:
    return _library(parts[0]).concatenate(parts, axis=-1)


def _halves(array: Array) -> tuple[Array, Array]:
    middle = array.shape[-1] // 2
    return array[..., :middle], array[..., middle:]


def _stay(nodes: Array, relation: Array) -> Array:
    return nodes


def _translate(nodes: Array, relation: Array) -> Array:
    return nodes + relation[0]


def _project(nodes: Array, relation: Array) -> Array:
    normal = relation[1] / (relation[1] @ relation[1]) ** 0.5
    return nodes - (nodes @ normal)[:, None] * normal


def _project_and_translate(nodes: Array, relation: Array) -> Array:
    return _project(nodes, relation) + relation[0]


def _scale(nodes: Array, relation: Array) -> Array:
    return nodes * relation[0]


def _times(nodes: Array, real: Array, imaginary: Array) -> Array:
    a, b = _halves(nodes)
    return _join(a * real - b * imaginary, a * imaginary + b * real)


def _multiply(nodes: Array, relation: Array) -> Array:
    return _times(nodes, *_halves(relation[0]))


def _rotate(nodes: Array, relation: Array) -> Array:
    angle, library = _halves(relation[0])[0], _library(nodes)
    return _times(nodes, library.cos(angle), library.sin(angle))


def _four_heads(nodes: Array, relation: Array) -> Array:
    structure, description = (_project_and_translate(each, _halves(relation)[0]) for each in _halves(nodes))
    return _join(structure, description, structure, description) / 2


def _four_tails(nodes: Array, relation: Array) -> Array:
    structure, description = (_project(each, _halves(relation)[0]) for each in _halves(nodes))
    return _join(structure, description, description, structure) / 2


INTERACTIONS = {
    # -|h + r - t|^2
    "transe": Interaction(_translate, _stay, by_distance=True),
    # The same, on the relation's hyperplane.
    "transh": Interaction(_project_and_translate, _project, by_distance=True),
    # The mean of TransH's ss, dd, sd and ds, for nodes that are half structure and half description.
    "four-term": Interaction(_four_heads, _four_tails, by_distance=True),
    # -|h * r - t|^2 in complex numbers, with |r| = 1
    "rotate": Interaction(_rotate, _stay, by_distance=True),
    # <h, r, t>
    "distmult": Interaction(_scale, _stay, by_distance=False),
    # Re <h, r, conj(t)>
    "complex": Interaction(_multiply, _stay, by_distance=False),
}
