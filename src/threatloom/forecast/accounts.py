"""For each factor of one flaw's forecast: the evidence in words, and the paths that lead to it."""

import re
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array

from threatloom.forecast.days import Floats, Ints, iso_of
from threatloom.forecast.evidence import TEMPLATE, UNVERIFIED
from threatloom.forecast.features import Scene
from threatloom.forecast.flaws import LINK_KINDS
from threatloom.forecast.results import Link, Route
from threatloom.ontology.wording import counted, some

PATHS = 3
_TELLING_HEADS = 3
"""The first of the lexicon's heads, which are about attackers' interest."""
_ALIKE = 0.15
_IDLE_WORDS = re.compile(
    "..?|the|and|for|with|from|that|this|which|when|where|are|was|has|have|not|any|all|can|may|could|via|through|out"
    "|into|due|its|their|also|but|before|after|then|other"
)
"""They have weights, but tell a reader nothing."""

Account = tuple[str, list[Route]]
"""Each path's contribution is a share of one. An empty text means that there is nothing in particular to name."""


class Accounts:
    """Of the flaws in `rows`. Each method takes a place among them."""

    def __init__(self, scene: Scene, rows: Ints) -> None:
        self._scene, self._flaws, self._rows = scene, scene.flaws, rows
        self._links, self._similar = scene.links(rows), scene.similarities(rows)
        self._words = scene.flaws.words.rows[rows]
        self._exploited_by_link = scene.exploited_links.T.tocsr()

    def of(self, factor: str, place: int, raises: bool) -> Account:
        if factor == "wording":
            return self._wording(place, raises), []
        if factor in ("exploit", "template"):
            return self._signs(place, factor == "template")
        if factor == "age" or not raises:
            return "", []
        return self._resemblance(place) if factor == "similar" else self._history(place, factor)

    def _signs(self, place: int, templates: bool) -> Account:
        signs, row = self._flaws.signs, self._rows[place]
        own = np.flatnonzero((signs.rows == row) & ((signs.kinds == TEMPLATE) == templates))
        if not len(own):
            return "", []
        if templates:  # an index and a sighting name one template, and only the sighting has its day
            dating = {signs.each[at].source for at in own if signs.each[at].dated}
            own = own[[signs.each[at].dated or signs.each[at].source not in dating for at in own]]
        each = [signs.each[at] for at in own]
        dated = [day for day, sign in zip(signs.appeared[own], each, strict=True) if sign.appeared]
        unverified = "unverified " if all(sign.kind == UNVERIFIED for sign in each) else ""
        text = "a scanner's template" if templates else counted(len(own), f"{unverified}public exploit")
        text += f" ({some(sorted(sign.source or 'unnamed' for sign in each))})"
        if dated:
            text += f", {'the newest ' if len(dated) > 1 else ''}{self._ago(max(dated))}"
        weights = (1 + signs.kinds[own]) / (30 + self._scene.day - signs.appeared[own])
        routes = []
        for at, share in _best(weights):
            sign = each[at]
            edge = Link(sign.id, "exploits", self._flaws.ids[row])
            routes.append(Route(f"{sign.id}, {sign.known if sign.dated else 'undated'}", share, [edge]))
        return text, routes

    def _wording(self, place: int, raises: bool) -> str:
        words = self._telling_words(place)
        pulls = self._pulls[words] * (1 if raises else -1)
        named = [self._flaws.words.names[words[at]] for at, _ in _best(pulls, 4)]
        like = "like" if raises else "unlike"
        return f"worded {like} flaws that attackers take up ({', '.join(named)})" if named else ""

    def _history(self, place: int, kind: str) -> Account:
        """Eq. 13: a path scores by how recent its exploitation is, and is relevant as its hub's share is high."""
        scene = self._scene
        own, _ = _row(self._links, place)
        hubs = own[self._flaws.link_kinds[own] == LINK_KINDS.index(kind)]
        if not (strongest := _best(scene.link_shares(hubs)[:, 1], 1)):
            return "", []
        hub = hubs[strongest[0][0]]
        name, (others, _) = self._flaws.links.names[hub], _row(self._exploited_by_link, hub)
        routes = []
        for at, share in _best(scene.weights[others, 1]):
            other = scene.exploited[others[at]]
            there = self._to_hub(self._rows[place], own, name, kind)
            back = self._to_hub(other, _row(self._flaws.links.rows, other)[0], name, kind)[::-1]
            routes.append(Route(self._exploited(other), share, list(dict.fromkeys(there + back))))
        latest = self._ago(self._flaws.exploited[scene.exploited[others]].max())
        return f"{kind} {name} has {counted(len(others), 'exploited flaw')}, the latest {latest}", routes

    def _to_hub(self, row: int, columns: Ints, name: str, kind: str) -> list[Link]:
        flaw, links = self._flaws.ids[row], self._flaws.links
        if kind != "vendor":
            return [Link(flaw, "affects" if kind == "product" else "has_weakness", name)]
        products = sorted(links.names[column] for column in columns)
        product = next((each for each in products if each.startswith(f"{name}:")), name)
        return [Link(flaw, "affects", product), Link(product, "made_by", name)]

    def _resemblance(self, place: int) -> Account:
        scene, flaw = self._scene, self._flaws.ids[self._rows[place]]
        others, likeness = _row(self._similar, place)
        routes, texts = [], []
        for at, share in _best(likeness**2 * scene.weights[others].sum(1) * (likeness >= _ALIKE)):
            other = scene.exploited[others[at]]
            edge = Link(flaw, "similar_to", self._flaws.ids[other], "inferred")
            routes.append(Route(f"{likeness[at]:.0%} like {self._exploited(other)}", share, [edge]))
            texts.append(f"resembles {edge.tail}, first exploited {self._ago(self._flaws.exploited[other])}")
        words = self._telling_words(place)
        for at, _ in _best(scene.word_shares[words, 1], 1):
            word, count = self._flaws.words.names[words[at]], round(float(scene.word_history[words[at], 0]))
            texts.append(f'shares the word "{word}" with {counted(count, "exploited flaw")}')
        return (texts[0] if texts else ""), routes

    def _telling_words(self, place: int) -> Ints:
        words, _ = _row(self._words, place)
        return np.array([word for word in words if not _IDLE_WORDS.fullmatch(self._flaws.words.names[word])], int)

    @cached_property
    def _pulls(self) -> Floats:
        lexicon = self._scene.lexicon
        return np.asarray(lexicon.word_weights[:, :_TELLING_HEADS].sum(1) * lexicon.rarities[0])

    def _exploited(self, row: int) -> str:
        return f"{self._flaws.ids[row]}, exploited {iso_of(self._flaws.exploited[row])}"

    def _ago(self, day: int) -> str:
        return ago(int(self._scene.day - day))


@cache
def ago(days: int) -> str:
    if days < 100:
        return f"{counted(days, 'day')} before" if days else "that day"
    return f"{counted(days // 30, 'month') if days < 730 else counted(days // 365, 'year')} before"


def _row(matrix: csr_array, place: int) -> tuple[Ints, Floats]:
    span = slice(matrix.indptr[place], matrix.indptr[place + 1])
    return matrix.indices[span], matrix.data[span]


def _best(weights: Floats, count: int = PATHS) -> Sequence[tuple[int, float]]:
    """The places of the greatest weights above zero, with their shares of all those."""
    total = float(weights[weights > 0].sum())
    return [(at, float(weights[at]) / total) for at in np.argsort(-weights, kind="stable")[:count] if weights[at] > 0]
