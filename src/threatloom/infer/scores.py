"""A flaw's likely CVSS vector, from the network's distribution and the vectors of similar flaws."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from threatloom.infer.guesses import Estimate
from threatloom.infer.network import Network, Reading, softmax
from threatloom.infer.reasons import similar_flaws, telling_words
from threatloom.infer.similar import Similar
from threatloom.infer.vectors import base_metrics, base_score, vector_text
from threatloom.ontology.cvss import severity

SURE = 0.45
"""There are only four bands, so a confidence below this is low."""
NVD_SAY = 0.3
"""NVD and the CNAs score alike flaws differently. This share gives the least error where each is as likely to score."""
NEIGHBOURS_SAY, SHARPNESS = 0.3, 6
"""A similar flaw's vector weighs the first times its similarity to the power of the second. The network weighs 1."""
LIKELIHOOD_WORTH = 0.03
"""How many points of expected error a vector may add for being e times as likely."""
_QUOTED = re.compile(r"CVSS:3\.[01](?:/[A-Z]{1,2}:[A-Z]){8}")


class Choice(NamedTuple):
    metrics: str
    score: float
    evidence: list[float]
    quoted: bool


class Scores:
    def __init__(self, labels: Sequence[str], weights: Mapping[str, Any], network: Network) -> None:
        self._weights = weights
        scores = weights["metrics.scores"]
        self._labels = labels
        self._places = {label: place for place, label in enumerate(labels)}
        self._scores = scores
        self._bands = np.digitize(scores, [4, 7, 9])
        self._distinct, self._levels = np.unique(scores, return_inverse=True)
        self._errors = np.abs(self._distinct[:, None] - self._distinct)
        self._network = network

    def choose(self, text: str, reading: Reading, neighbours: Sequence[Similar]) -> Choice:
        """A likely vector whose score is near the median, since that has the least expected error."""
        by_nvd = softmax(self._weights["nvd.weight"] @ reading.hidden + self._weights["nvd.bias"])
        chances = NVD_SAY * by_nvd + (1 - NVD_SAY) * reading.metrics
        for similarity, other in neighbours:
            if other.metrics in self._places:
                say = NEIGHBOURS_SAY * (NVD_SAY if other.scored_by_nvd else 1 - NVD_SAY)
                chances[self._places[other.metrics]] += say * similarity**SHARPNESS
        chances /= chances.sum()
        errors = (self._errors @ np.bincount(self._levels, chances))[self._levels]
        place = int(np.argmin(errors - LIKELIHOOD_WORTH * np.log(chances + 1e-9)))
        band = self._bands == self._bands[place]
        nearest = next((each.similarity for each in neighbours if each.flaw.metrics), 0)
        quoted = base_metrics(found[0]) if (found := _QUOTED.search(text)) else ""
        evidence = [
            chances[band].sum(),
            reading.metrics[band].sum(),
            by_nvd[band].sum(),
            chances[place],
            errors[place],
            nearest,
        ]
        if quoted and base_score(quoted):
            return Choice(quoted, base_score(quoted), [1, 1, 1, 1, 0, nearest], True)
        return Choice(self._labels[place], round(float(self._scores[place]), 1), evidence, False)

    def estimate(self, choice: Choice, chance: float, reading: Reading, neighbours: Sequence[Similar]) -> Estimate:
        band = severity(choice.score)
        reasons = ["the text quotes it"]
        if not choice.quoted:
            credit = self._network.credit(reading, "metrics", self._places[choice.metrics])
            alike = [each for each in neighbours if each.flaw.metrics == choice.metrics]
            reasons = telling_words(reading.encoded.tokens, credit) + similar_flaws(alike, "scored the same")
        confidence = min(round(chance, 3), 0.999)
        return Estimate(vector_text(choice.metrics), choice.score, band, confidence, reasons, "inferred", chance < SURE)
