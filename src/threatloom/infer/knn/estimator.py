"""A CVSS vector for a flaw that has none, voted by its nearest scored neighbours."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import exp
from typing import NamedTuple

from threatloom.infer.guesses import Estimate
from threatloom.infer.knn.neighbours import Neighbour, Neighbourhood
from threatloom.infer.knn.profiles import profile_of
from threatloom.infer.stated import Stated
from threatloom.infer.vectors import base_score, vector_text
from threatloom.ontology.cvss import severity

MIN_NEIGHBOURS = 3
SHARPNESS = 3
"""A vote weighs its neighbour's similarity to this power."""


class Support(NamedTuple):
    """What confidence is worked out from."""

    constant: float
    agreement: float
    """The share of the votes that is for the estimate's severity band."""
    similarity: float
    """That of the nearest neighbour."""
    both: float
    """Their product: agreement says more among close neighbours."""


CALIBRATION = Support(constant=-0.74, agreement=1.05, similarity=-2.96, both=6.35)
"""A logistic regression's coefficients, which `benchmarks/impute_cvss.py --validate --sample 4000` fits."""


class CvssEstimator:
    """Keep one for many flaws: it remembers the neighbours that it has read."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._neighbourhood = Neighbourhood(db)

    def estimate(self, flaw: Stated) -> Estimate | None:
        """None for a flaw that is too unlike any scored one. Its own scores are ignored."""
        return vote(self._neighbourhood.nearest(profile_of(flaw)))


def vote(neighbours: Sequence[Neighbour]) -> Estimate | None:
    if len(neighbours) < MIN_NEIGHBOURS:
        return None
    votes = _votes(neighbours)
    # Metrics that win one by one can add up to a score that no neighbour has, so the votes near the median count most.
    scores = {each: base_score(each) for each in votes}
    median = min(votes, key=lambda one: sum(abs(scores[one] - scores[other]) * votes[other] for other in votes))
    metrics = _winners({each: votes[each] / (1 + abs(scores[each] - scores[median])) ** 2 for each in votes})
    if not base_score(metrics):
        metrics = median  # they agree that there is an impact, but not on what
    if not (score := base_score(metrics)):
        return None
    band = severity(score)
    odds = exp(sum(factor * value for factor, value in zip(CALIBRATION, support(neighbours, band), strict=True)))
    voters = [f"similar to {', '.join(each.flaw.id for each in neighbours)}"]
    return Estimate(vector_text(metrics), score, band, round(odds / (1 + odds), 2), voters)


def support(neighbours: Sequence[Neighbour], band: str) -> Support:
    votes = _votes(neighbours)
    agreement = sum(weight for each, weight in votes.items() if severity(base_score(each)) == band) / sum(
        votes.values()
    )
    return Support(1, agreement, neighbours[0].similarity, agreement * neighbours[0].similarity)


def _votes(neighbours: Sequence[Neighbour]) -> dict[str, float]:
    votes: dict[str, float] = defaultdict(float)
    for similarity, flaw in neighbours:
        votes[flaw.metrics] += similarity**SHARPNESS
    return votes


def _winners(votes: Mapping[str, float]) -> str:
    winners = ""
    for letters in zip(*votes, strict=True):
        tally: dict[str, float] = defaultdict(float)
        for letter, weight in zip(letters, votes.values(), strict=True):
            tally[letter] += weight
        winners += max(tally, key=tally.__getitem__)
    return winners
