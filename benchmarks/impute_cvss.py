"""CVSS vectors estimated for CVEs whose scores are hidden, beside the median and plain k = 5.

python benchmarks/impute_cvss.py GRAPH [--validate] [--sample N]

Neighbours are flaws published before the period starts. The right answer is the stated v3 vector that ranks first,
scored as 3.1. Plain k = 5 takes the five flaws, of any age, that share most weaknesses and products, newest first; its
score is their mean, and its metrics their majority.
"""

import argparse
import random
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from math import exp
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from msgspec.structs import replace

from measure import print_table
from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH
from threatloom.infer.knn.bitsets import bitset, members, tiers
from threatloom.infer.knn.estimator import CvssEstimator, Support, support, vote
from threatloom.infer.knn.neighbours import Neighbourhood
from threatloom.infer.knn.profiles import Profile, read_profiles
from threatloom.infer.stated import keys_of, read_stated
from threatloom.infer.vectors import METRICS, base_metrics, base_score
from threatloom.ontology.cvss import severity

VALIDATION, TEST = ("2024-10-01", "2025-01-01"), ("2025-01-01", "2025-07-01")
NOTHING: frozenset = frozenset()


class Guess(NamedTuple):
    score: float
    metrics: str
    confidence: float | None = None


Method = Callable[[Profile], Guess | None]


def scored(db: sqlite3.Connection, since: str, before: str) -> Iterator[Profile]:
    query = "SELECT DISTINCT node FROM record WHERE published >= ? AND published < ? AND retired IS NULL"
    keys = sorted(key for (key,) in db.execute(query, [since, before]))
    for start in range(0, len(keys), 5000):
        profiles = read_profiles(db, keys[start : start + 5000]).values()
        yield from (each for each in profiles if each.metrics and each.published >= since and each.id[:4] == "CVE-")


def majority(flaws: Sequence[Profile]) -> str:
    return "".join(Counter(each).most_common(1)[0][0] for each in zip(*(f.metrics for f in flaws), strict=True))


def plain_knn(earlier: Sequence[Profile]) -> Method:
    places = defaultdict(list)
    for place, flaw in enumerate(earlier):
        for link in flaw.weaknesses | flaw.products:
            places[link].append(place)
    holders = cache(lambda link: bitset(places[link], len(earlier)))

    def guess(flaw: Profile) -> Guess | None:
        ranked = tiers(((holders(link), 1) for link in flaw.weaknesses | flaw.products), (1 << len(earlier)) - 1)
        near = [earlier[place] for place in islice(chain.from_iterable(map(members, ranked)), 5)]
        return Guess(fmean(base_score(each.metrics) for each in near), majority(near)) if near else None

    return guess


def ours(db: sqlite3.Connection, before: str, view: Callable[[Profile], Profile] = lambda flaw: flaw) -> Method:
    neighbourhood = cache(lambda: Neighbourhood(db, before))  # made at the first call, so that it is timed

    def guess(flaw: Profile) -> Guess | None:
        estimate = vote(neighbourhood().nearest(view(flaw)))
        return Guess(estimate.score, base_metrics(estimate.vector), estimate.confidence) if estimate else None

    return guess


def text_alone(flaw: Profile) -> Profile:
    """A scored CVE has links from the analyst who scored it, which an unscored one may lack."""
    return Profile(flaw.key, flaw.id, terms=flaw.terms)


def measure(method: Method, flaws: Sequence[Profile], fallback: Guess) -> tuple[list[str], list[str]]:
    """A row of the main table, and one of the table of metrics."""
    hidden = [replace(flaw, metrics="") for flaw in flaws]
    started = time.process_time()
    guesses = list(map(method, hidden))
    seconds = time.process_time() - started
    pairs = [(guess, flaw.metrics) for guess, flaw in zip(guesses, flaws, strict=True)]
    answered = [(guess, truth) for guess, truth in pairs if guess]
    right = [severity(guess.score) == severity(base_score(truth)) for guess, truth in answered]
    gaps: Counter[int] = Counter()
    for (guess, _), hit in zip(answered, right, strict=True):
        if guess.confidence is not None:
            gaps[min(9, int(guess.confidence * 10))] += guess.confidence - hit
    by_metric = [fmean(guess.metrics[n] == truth[n] for guess, truth in answered) for n in range(len(METRICS))]
    figures = (
        len(answered) / len(flaws),
        fmean(abs(guess.score - base_score(truth)) for guess, truth in answered),
        fmean(abs((guess or fallback).score - base_score(truth)) for guess, truth in pairs),
        fmean(right),
        fmean(by_metric),
    )
    calibration = f"{sum(map(abs, gaps.values())) / len(answered):.3f}" if gaps else ""
    rate = f"{len(flaws) / seconds:,.0f}" if seconds > 0.05 else ""
    return [f"{len(flaws):,}", *(f"{each:.3f}" for each in figures), calibration, rate], [f"{x:.3f}" for x in by_metric]


def fit_calibration(db: sqlite3.Connection, before: str, flaws: Sequence[Profile]) -> Support:
    """Logistic regression by averaged stochastic descent, on each flaw with and without its links."""
    neighbourhood, cases = Neighbourhood(db, before), []
    for flaw in flaws:
        for near in map(neighbourhood.nearest, (flaw, text_alone(flaw))):
            if estimate := vote(near):
                cases.append(
                    (support(near, estimate.severity), estimate.severity == severity(base_score(flaw.metrics)))
                )
    factors, history, chance = [0.0] * len(Support._fields), [], random.Random(0)
    for step in range(400_000):
        values, right = chance.choice(cases)
        miss = right - 1 / (1 + exp(-sum(factor * value for factor, value in zip(factors, values, strict=True))))
        factors = [factor + 0.05 * miss * value for factor, value in zip(factors, values, strict=True)]
        if step > 100_000 and step % 100 == 0:
            history.append(factors)
    return Support(*(round(fmean(each), 2) for each in zip(*history, strict=True)))


def single_milliseconds(graph: Path, flaw_id: str) -> float:
    with reading(graph, GRAPH) as db:
        started = time.process_time()
        (flaw,) = read_stated(db, keys_of(db, [flaw_id])).values()
        CvssEstimator(db).estimate(flaw)
        return (time.process_time() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--validate", action="store_true", help="use the last months of 2024, and fit the confidence")
    parser.add_argument("--sample", type=int, help="use only this many of the period's CVEs")
    options = parser.parse_args()
    since, before = VALIDATION if options.validate else TEST
    with reading(options.graph, GRAPH) as db:
        earlier, wordings = [], set()
        for flaw in scored(db, "0", since):
            wordings.add(hash(flaw.terms))
            earlier.append(replace(flaw, terms=NOTHING))
        earlier.sort(key=lambda flaw: (flaw.published, flaw.id))
        flaws = sorted(scored(db, since, before), key=lambda flaw: flaw.id)
        if not earlier or not flaws:
            parser.error(f"{options.graph} needs scored CVEs from before {since}, and from then to {before}")
        flaws = random.Random(0).sample(flaws, min(len(flaws), options.sample or len(flaws)))
        # A description that differs from an earlier one only in its numbers counts as a repeat.
        fresh = [flaw for flaw in flaws if hash(flaw.terms) not in wordings]
        repeats = [flaw for flaw in flaws if hash(flaw.terms) in wordings]

        typical = Guess(median(base_score(flaw.metrics) for flaw in earlier), majority(earlier))
        runs: list[tuple[str, Method, list[Profile]]] = [
            ("Median; commonest metrics", lambda _: typical, fresh),
            ("Plain k = 5", plain_knn(earlier), fresh),
            ("Threatloom", ours(db, since), fresh),
            ("Threatloom, description alone", ours(db, since, text_alone), fresh),
            ("Threatloom, on the repeated descriptions", ours(db, since), repeats),
        ]
        results = {name: measure(method, cases, typical) for name, method, cases in runs if cases}
        header = "Method|CVEs|Coverage|Error|Error, median for the rest|Severity|Metrics|Calibration error|A CPU second"
        print_table(header.split("|"), ([name, *main] for name, (main, _) in results.items()))
        print_table(["Method", *METRICS], ([name, *metrics] for name, (_, metrics) in results.items()))
        if options.validate:
            print(fit_calibration(db, since, fresh))
    times = sorted(single_milliseconds(options.graph, flaw.id) for flaw in flaws[:100])
    print(f"One CVE on a new connection, of {len(times)}: median {median(times):.0f} ms, slowest {times[-1]:.0f} ms")


if __name__ == "__main__":
    main()
