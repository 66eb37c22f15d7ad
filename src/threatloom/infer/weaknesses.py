"""A flaw's likely weaknesses: the network, the phrases, similar flaws and CWE's own titles, fused."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from threatloom.infer.catalogue import Catalogue
from threatloom.infer.guesses import Guess, guess
from threatloom.infer.network import Reading
from threatloom.infer.phrases import Phrases, Phrasing
from threatloom.infer.reasons import similar_flaws, telling_words
from threatloom.infer.similar import Similar, backers, votes
from threatloom.ontology.names import words

CANDIDATES = 14
EXPLAINED = 3
GIVES_WAY = 0.8
"""A weakness that MITRE discourages falls behind a descendant that is at least this share as likely."""
_UNLEARNED = (-14, 0, -1.5)
"""The text models' scores for a weakness that they have no label for."""
_CITED = re.compile(r"\bCWE[- ]?([1-9][0-9]{0,3})\b")


class Candidates(NamedTuple):
    ids: list[str]
    evidence: list[list[float]]
    phrasing: Phrasing
    backers: dict[str, list[Similar]]
    named: dict[str, int]
    """Those whose title or id is in the text, with its length in words."""


class Weaknesses:
    def __init__(self, labels: Sequence[str], phrases: Phrases, catalogue: Catalogue) -> None:
        self._labels = labels
        self._places = {label: place for place, label in enumerate(labels)}
        self._phrases = phrases
        self._catalogue = catalogue

    def candidates(self, text: str, reading: Reading, neighbours: Sequence[Similar]) -> Candidates:
        phrasing = self._phrases.read(reading.encoded)
        network = np.log(reading.weaknesses + 1e-6)
        stated = [each.flaw.weaknesses for each in neighbours]
        voted, backing = votes(neighbours, stated), backers(neighbours, stated)
        said = words(text)
        named, present = self._named(text, said), set(said)
        likely = [self._labels[place] for place in np.argsort(-network - 4 * phrasing.scores)[:CANDIDATES].tolist()]
        catalogue = self._catalogue
        ids = [cwe for cwe in dict.fromkeys([*likely, *named, *voted]) if cwe not in catalogue.barred_weaknesses]
        scored, evidence = np.stack([network, reading.weaknesses, phrasing.scores], 1), []
        for cwe in ids:
            place, title = self._places.get(cwe), catalogue.titles.get(cwe, [[""]])[0]
            scores = _UNLEARNED if place is None else scored[place].tolist()
            evidence.append(
                [
                    *scores,
                    log(2 + (len(self._labels) if place is None else place)),
                    voted.get(cwe, 0),
                    backing[cwe][0].similarity if cwe in backing else 0,
                    log(1 + named.get(cwe, 0)),
                    sum(word in present for word in title) / len(title),
                    cwe in catalogue.discouraged,
                    likely[0] in catalogue.ancestors.get(cwe, ()),
                    cwe in catalogue.ancestors.get(likely[0], ()),
                    neighbours[0].similarity if neighbours else 0,
                    bool(catalogue.titles),
                ]
            )
        return Candidates(ids, evidence, phrasing, backing, named)

    def guesses(self, found: Candidates, ranked: list[tuple[str, float]], reading: Reading) -> list[Guess]:
        self._prefer_specific(ranked)
        guesses = []
        for rank, (cwe, chance) in enumerate(ranked):
            reasons = ["the text names it"] * (cwe in found.named)
            if rank < EXPLAINED and cwe in self._places:
                reasons += telling_words(reading.encoded.tokens, found.phrasing.credit(self._places[cwe]))
            reasons += similar_flaws(found.backers.get(cwe, ()), f"has weakness {cwe}")
            reasons += ["MITRE discourages mapping to it, though feeds do"] * (cwe in self._catalogue.discouraged)
            guesses.append(guess(cwe, chance, reasons))
        return guesses

    def _prefer_specific(self, ranked: list[tuple[str, float]]) -> None:
        first, most = ranked[0] if ranked else ("", 0)
        for rank, (cwe, chance) in enumerate(ranked if first in self._catalogue.discouraged else ()):
            if chance >= GIVES_WAY * most and first in self._catalogue.ancestors.get(cwe, ()):
                ranked[: rank + 1] = [(cwe, chance), *((other, chance) for other, _ in ranked[:rank])]
                return

    def _named(self, text: str, said: list[str]) -> dict[str, int]:
        named: dict[str, int] = {}
        joined = " ".join(said)
        for start in sorted(self._catalogue.titles_by_start.keys() & pairwise(said)):
            for cwe, title in self._catalogue.titles_by_start[start]:
                if title in joined:
                    named[cwe] = max(named.get(cwe, 0), title.count(" ") + 1)
        cited = (f"CWE-{number}" for number in _CITED.findall(text))
        return named | {cwe: 20 for cwe in cited if cwe in self._catalogue.titles or cwe in self._places}
