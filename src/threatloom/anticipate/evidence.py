"""What speaks for each parent technique as the next step, as one row of numbers a candidate."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from threatloom.anticipate.flows import Library
from threatloom.anticipate.matrix import Array, Matrix, parent_of
from threatloom.anticipate.orders import Orders, orders_of

SOURCES = {
    "common": ("in reports", "of groups", "of software", "in flows", "as a next step"),
    "flows": ("follows", "precedes", "follows its like"),
    "stories": ("follows in stories",),
    "together": ("lift", "partial", "with the sub-technique"),
    "alike": ("description", "procedures"),
    "tactic": ("same tactic", "tactics apart", "earlier tactic"),
    "history": ("seen", "lift with the earlier", "partial with the earlier"),
    "templates": ("in templates", "follows in templates", "follows the earlier in templates"),
}
"""The columns, grouped as they are explained."""
COLUMNS = [column for columns in SOURCES.values() for column in columns]

_NEARBY = 0.3
"""What a step counts for that is near another in a flow, but does not follow it directly."""
_RIDGE = 100


def columns_of(source: str) -> list[int]:
    return [COLUMNS.index(column) for column in SOURCES[source]]


class Background:
    """All the evidence that comes from no real flow."""

    def __init__(self, matrix: Matrix, library: Library, likeness: Array) -> None:
        self.matrix, reports = matrix, library.reports
        software = [used for user, used in matrix.uses.items() if user.startswith("S")]
        groups = [used for user, used in matrix.uses.items() if not user.startswith("S")]
        self.sets = [
            {now for each in listed if (now := matrix.current(each))} for listed in (*reports, *groups, *software)
        ]
        self.held = matrix.rows(self.sets)
        """(sets, parents): the reports, then ATT&CK's groups and campaigns, then its software."""
        self.counts = [part.sum(0) for part in np.split(self.held, [len(reports), len(reports) + len(groups)])]
        sizes = self.held.sum(1)
        self._weights = (sizes > 1) / np.maximum(sizes, 1)  # a long list says little about any pair in it
        self._together = (self.held.T * self._weights) @ self.held
        same_domain = matrix.domains[:, None] == matrix.domains
        self.lift = lift(_off_diagonal(self._together), 0.5, same_domain)
        self.partial = np.arcsinh(20 * partial_links(self.held, _RIDGE))

        tactics, shares = matrix.tactic_shares()
        places = np.array([tactic.order for tactic in tactics], np.float32)
        ahead = places - places[:, None]
        same = (shares @ shares.T > 0).astype(np.float32)
        self.stages = [same, shares @ np.log1p(abs(ahead)) @ shares.T, shares @ (ahead < 0) @ shares.T]
        self.alike = [_standard(_off_diagonal(each), same_domain) for each in likeness]
        near = _standard(sum(self.alike) + _standard(same, same_domain), same_domain)
        near = _off_diagonal(np.exp(near) * same_domain)
        self._spread = (near / np.maximum(near.sum(1, keepdims=True), 1e-9) + np.eye(len(near), dtype=np.float32)) / 2

        self.stories, self.templates = (orders_of(matrix, library.of(kind)) for kind in ("story", "template"))
        self.in_stories, self.in_templates = (
            self.smoothed(each.follows + _NEARBY * each.soon) for each in (self.stories, self.templates)
        )
        self.sub_technique = lru_cache(maxsize=None)(self._sub_technique)

    def smoothed(self, counts: Array) -> Array:
        """The lift of each pair, once half of every count has gone to the techniques that are like its ends."""
        return lift(self._spread @ counts @ self._spread.T, 0.05)

    def _sub_technique(self, technique: str) -> Array:
        """How much more often each parent is listed with this sub-technique than with any of its kin."""
        (place,) = self.matrix.places([technique])
        if technique == parent_of(technique):
            return np.zeros(len(self.matrix.parents), np.float32)
        usual = self._together[place] / max(self._together[place, place], 1e-9)
        having = [number for number, listed in enumerate(self.sets) if technique in listed]
        weights = self._weights[having]
        seen, expected = weights @ self.held[having], weights.sum() * usual
        return np.asarray(np.log((seen + 2 * usual + 0.01) / (expected + 2 * usual + 0.01)))


class Evidence:
    def __init__(self, background: Background, orders: Orders) -> None:
        self.background, self.orders = background, orders
        follows = orders.follows
        self._common = [*np.log1p(background.counts), np.log(orders.holds + 0.5), np.log(follows.sum(0) + 0.5)]
        self._follows = lift(follows, 0.5)
        self._nearby = background.smoothed(follows + _NEARBY * (orders.soon + follows.T + orders.beside))
        self._templated = np.log1p(background.templates.follows.sum(0))

    def about(self, seen: Sequence[str]) -> Array:
        """(parents, COLUMNS) for current ids, the latest last. Each column's mean over the rivals is 0."""
        back = self.background
        places = back.matrix.places(seen)
        last, *earlier = dict.fromkeys(reversed(places))

        def fading(rows: Array, fade: float) -> Array:
            weights = fade ** np.arange(len(earlier))
            return np.asarray(weights @ rows[earlier] / (1 + weights.sum()))

        again = np.zeros(len(back.lift))
        again[earlier] = 1
        columns = [
            *self._common,
            *(self._follows[last], self._follows[:, last], self._nearby[last], back.in_stories[last]),
            *(back.lift[last], back.partial[last], back.sub_technique(seen[-1])),
            *(each[last] for each in (*back.alike, *back.stages)),
            *(again, fading(back.lift, 0.9), fading(back.partial, 0.9)),
            *(self._templated, back.in_templates[last], fading(back.in_templates, 0.5)),
        ]
        rows = np.array(columns, np.float32).T
        return np.asarray(rows - rows[back.matrix.among(places)].mean(0))


def lift(counts: Array, prior: float, possible: Array | None = None) -> Array:
    """The log of how many times more often each pair occurs than its ends would by chance."""
    totals = counts.sum() if possible is None else possible @ counts.sum(0)[:, None]
    expected = np.outer(counts.sum(1), counts.sum(0)) / np.maximum(totals, 1e-9)
    return np.asarray(np.log((counts + prior) / ((expected if possible is None else expected * possible) + prior)))


def partial_links(held: Array, ridge: float) -> Array:
    """Each column regressed on all the others, which is the recommender EASE (Steck, 2019)."""
    precision = np.linalg.inv(held.T @ held + ridge * np.eye(held.shape[1], dtype=np.float32))
    return _off_diagonal(-precision / np.diag(precision))


def _off_diagonal(square: Array) -> Array:
    return np.asarray(square - np.diag(np.diag(square)))


def _standard(rows: Array, where: Array) -> Array:
    mean, spread = rows.mean(1, keepdims=True, where=where), rows.std(1, keepdims=True, where=where)
    return np.asarray(where * (rows - mean) / (spread + 1e-6))
