"""What was known of some flaws on one day, as numbers. They depend on no other flaws than the exploited ones."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from threatloom.forecast.days import NEVER, Floats, Ints
from threatloom.forecast.evidence import CATALOGUED, TEMPLATE
from threatloom.forecast.flaws import LINK_KINDS
from threatloom.forecast.lexicon import Lexicon
from threatloom.forecast.terms import row_max

FACTORS = ("exploit", "template", "age", "wording", *LINK_KINDS, "similar")
HALF_LIVES = (np.inf, 365, 30)
"""In days, of an exploitation's weight in a history."""
PRIOR_FLAWS = 20
"""A share of flaws exploited is taken as if there were so many more, none of them exploited."""

Features = dict[str, Floats]
"""For each factor, a row for each flaw."""


class Scene:
    """One day's view of a table of flaws."""

    def __init__(self, lexicon: Lexicon, day: int) -> None:
        self.lexicon, self.flaws, self.day = lexicon, lexicon.flaws, day
        self.exploited = np.flatnonzero((self.flaws.exploited <= day) & (self.flaws.published <= day))
        ago = day - self.flaws.exploited[self.exploited]
        self.weights = (0.5 ** (ago[:, None] / np.array(HALF_LIVES))).astype(np.float32)
        self.exploited_links = self.flaws.links.rows[self.exploited].astype(bool).astype(np.float32)
        self.link_history = self.exploited_links.T @ self.weights
        self.word_history = self.flaws.words.rows[self.exploited].T @ self.weights

    def features(self, rows: Ints) -> Features:
        links = self.links(rows)
        histories = {kind: self._history(links, number) for number, kind in enumerate(LINK_KINDS)}
        return self.own_features(rows) | _stacked({**histories, "similar": self._similar(rows)})

    def own_features(self, rows: Ints) -> Features:
        """Those that owe nothing to other flaws."""
        evidence = {"exploit": self._exploits(rows), "template": _freshness(*self.signs(rows, TEMPLATE), len(rows))}
        return _stacked({**evidence, "age": self._age(rows), "wording": list(self.lexicon.scores(rows).T)})

    def links(self, rows: Ints) -> csr_array:
        """Those that count by now."""
        links = self.flaws.links.rows[rows]
        ages = np.repeat(self.day - self.flaws.published[rows], np.diff(links.indptr))
        links.data = (links.data <= ages + 1).astype(np.float32)
        links.eliminate_zeros()
        return links

    def link_shares(self, columns: Ints) -> Floats:
        """For each half-life, the share of a product's, vendor's or weakness's flaws that were exploited."""
        return _shares(self.link_history[columns], self.lexicon.link_counts[columns])

    @cached_property
    def word_shares(self) -> Floats:
        return _shares(self.word_history, self.lexicon.word_counts)

    def similarities(self, rows: Ints) -> csr_array:
        """A column for each exploited flaw."""
        return self.lexicon.rare_words(rows) @ self._exploited_words

    @cached_property
    def _exploited_words(self) -> csr_array:
        return self.lexicon.rare_words(self.exploited).T.tocsr()

    def signs(self, rows: Ints, *kinds: int) -> tuple[Ints, Ints]:
        """The place in `rows` of each sign of these kinds, and its age."""
        signs, places = self.flaws.signs, np.full(len(self.flaws), -1, np.int32)
        places[rows] = np.arange(len(rows))
        chosen = (signs.known <= self.day) & np.isin(signs.kinds, kinds) & (places[signs.rows] >= 0)
        return places[signs.rows[chosen]], self.day - signs.appeared[chosen]

    def _exploits(self, rows: Ints) -> list[Floats]:
        places, ages = self.signs(rows, *range(TEMPLATE))
        counts = np.bincount(places, minlength=len(rows))
        lately = np.bincount(places, 0.5 ** (ages / 30), len(rows))
        catalogued = _freshness(*self.signs(rows, CATALOGUED), len(rows))
        return [*_freshness(places, ages, len(rows)), np.log1p(counts), np.log1p(lately), *catalogued[::3]]

    def _age(self, rows: Ints) -> list[Floats]:
        published = self.flaws.published[rows]
        age = self.day - published
        reserved = np.clip(1970 + published / 365.25 - self.flaws.id_years[rows], 1, 3)
        return [*(np.exp(-age / days) for days in (3, 15, 90, 700, 4000)), -reserved]

    def _history(self, links: csr_array, kind: int) -> list[Floats]:
        own = self.flaws.link_kinds[links.indices] == kind
        shares = self.link_shares(links.indices) * own[:, None]
        total, size = (
            csr_array((each, links.indices, links.indptr), links.shape).sum(1) for each in (shares[:, 1], own)
        )
        mean = total / np.maximum(size, 1)
        count = row_max(links, self.link_history[links.indices, 1] * own)
        return [*(_log_share(row_max(links, each)) for each in shares.T), _log_share(mean), np.log1p(count)]

    def _similar(self, rows: Ints) -> list[Floats]:
        words, near = self.flaws.words.rows[rows], self.similarities(rows)
        by_word = [_log_share(row_max(words, each[words.indices])) for each in self.word_shares.T]
        nearest = [row_max(near, near.data * each[near.indices]) for each in self.weights.T]
        near.data **= 2
        return [*by_word, *nearest, *np.log1p(near @ self.weights[:, :2]).T]


def _stacked(columns: dict[str, list[Floats]]) -> Features:
    return {factor: np.column_stack(each).astype(np.float32) for factor, each in columns.items()}


def _shares(history: Floats, counts: Floats) -> Floats:
    """A name that is newer than the model has at least the flaws that were exploited."""
    return np.asarray(history / (np.maximum(counts, history[:, 0]) + PRIOR_FLAWS)[:, None])


def _log_share(shares: Floats) -> Floats:
    return np.asarray(np.log1p(shares / 0.003))


def _freshness(places: Ints, ages: Ints, size: int) -> list[Floats]:
    """Whether there is any, and how new the newest is on three scales."""
    newest = np.full(size, NEVER)
    np.minimum.at(newest, places, ages)
    return [(newest < NEVER).astype(np.float32), *(np.exp(-newest / days) for days in (10, 100, 1500))]
