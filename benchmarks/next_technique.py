"""The next parent technique on Attack Flow's corpus, with each family of flows held out in turn.

Usage: python benchmarks/next_technique.py DATA [--flows GRAPH.flows]

Every weight and setting, and whether templates are used, is fitted anew without the held-out family.
"""

import argparse
import hashlib
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np

from measure import print_table
from next_data import Corpora, attack_graph
from threatloom.anticipate.blend import fit_blend, with_templates
from threatloom.anticipate.cases import cases_of
from threatloom.anticipate.choice import chances, ranks
from threatloom.anticipate.evidence import Background, Evidence
from threatloom.anticipate.flows import Flow, Library
from threatloom.anticipate.likeness import likeness_of
from threatloom.anticipate.matrix import Matrix, parent_of
from threatloom.anticipate.orders import orders_of
from threatloom.anticipate.ptranse_fitting import fit_ptranse
from threatloom.anticipate.ranking import with_own_flows
from threatloom.anticipate.sources import read_sources

DEFAULT = "**Default**"
WITH_KIN = "Default, with the family's other flows added as the user's own"
_BANDS = (0, 0.01, 0.03, 0.1, 0.2, 1)


def edges_of(flow: Flow) -> int:
    return len({(parent_of(a), parent_of(b)) for a, b in flow.moves() if parent_of(a) != parent_of(b)})


def is_unseen(family: str) -> bool:
    """The other half served to choose which evidence the default method has."""
    return hashlib.sha256(family.replace("-138B", "").encode()).digest()[0] % 2 == 1


def scorers(matrix: Matrix, library: Library) -> tuple[dict, bool]:
    """Each method as a function from the techniques seen to a score for every parent; and if templates were used."""
    likeness, orders = likeness_of(matrix), orders_of(matrix, library.of("flow", "plan"))
    follows = orders_of(matrix, library.of("flow")).follows
    ptranse, _ = fit_ptranse(matrix, library)
    written, _ = fit_ptranse(matrix, library, templates_only=True)

    def default(library: Library):
        weights, templates, _ = fit_blend(matrix, library, likeness)
        evidence = Evidence(Background(matrix, with_templates(library, templates), likeness), orders)
        return (lambda seen: evidence.about(seen) @ weights), bool(templates)

    (score, used), (plain, _) = default(library), default(with_templates(library, []))
    return {
        "Popularity": lambda _: follows.sum(0),
        "Bigram, then popularity": lambda seen: follows[matrix.place(seen[-1])] + follows.sum(0) / 1000,
        "PTransE on templates alone": lambda seen: written.scores(matrix.places(seen[-1:])),
        "PTransE on templates and flows": lambda seen: ptranse.scores(matrix.places(seen[-1:])),
        "The same, given all earlier steps": lambda seen: ptranse.scores(matrix.places(seen)),
        "Default without templates": lambda seen: plain(seen[-1:]),
        "Default, given only the latest step's parent": lambda seen: score([parent_of(seen[-1])]),
        DEFAULT: lambda seen: score(seen[-1:]),
        "Default, given all earlier steps (`--repeats`)": score,
    }, used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--flows", type=Path, help="a graph's .flows file, whose templates replace the shipped ones")
    arguments = parser.parse_args()
    with attack_graph(arguments.data) as db:
        corpora = Corpora(arguments.data, db)
    if arguments.flows:
        written = read_sources([arguments.flows])[0].of("template")
        corpora.flows = [flow for flow in corpora.flows if flow.kind != "template"] + written

    families = corpora.families()
    found = defaultdict(lambda: defaultdict(list))
    kin, forecasts, templated = defaultdict(list), [], 0
    for family, flows in families.items():
        print(family, file=sys.stderr)
        matrix, library = corpora.without(family)
        methods, used = scorers(matrix, library)
        templated += used
        for flow in flows:
            cases = list(cases_of(matrix, flow))
            rivals, answers = np.array([case.rivals for case in cases]), np.array([case.answer for case in cases])
            lost = [np.inf] * (edges_of(flow) - len(cases))  # into another domain, or now within one parent
            for name, score in methods.items():
                found[name][family] += [*ranks(np.array([score(c.seen) for c in cases]), rivals, answers), *lost]
            others = orders_of(matrix, [other for other in flows if other is not flow]).follows
            for case in cases:
                start = matrix.place(case.seen[-1])
                everyone = matrix.among([start]) & (np.arange(len(others)) != start)
                shares = chances(methods[DEFAULT](case.seen), everyone)
                forecasts += zip(shares[everyone], np.flatnonzero(everyone) == case.answer, strict=True)
                if len(flows) > 1:
                    for name, own in ((DEFAULT, shares), (WITH_KIN, with_own_flows(shares, others[start]))):
                        kin[name] += [*ranks(own[None], case.rivals[None], np.array([case.answer]))]

    unseen = [family for family in families if is_unseen(family)]
    sizes = [sum(len(found[DEFAULT][family]) for family in part) for part in (families, unseen)]
    print(f"{sizes[0]} edges in {len(families)} families; {sizes[1]} in the unseen half.", end=" ")
    print(f"Templates were used in {templated} folds.\n")
    print_table(
        ["Method", "MRR (95% interval)", "Hits@1", "Hits@10", "Unseen half: MRR / Hits@10"],
        (
            [name, *_with_interval(list(own.values())), _pair([rank for each in unseen for rank in own[each]])]
            for name, own in found.items()
        ),
    )
    print_table(
        [f"{len(kin[DEFAULT])} edges of families with several flows", "MRR / Hits@10"],
        ([n, _pair(r)] for n, r in kin.items()),
    )
    shares, right = np.array(forecasts).T
    bands = [(shares >= low) & (shares < high) for low, high in pairwise(_BANDS)]
    print_table(
        ["Mean probability given", "Came true", "Candidates"],
        ([f"{shares[b].mean():.1%}", f"{right[b].mean():.1%}", f"{b.sum():,}"] for b in bands if b.any()),
    )


def _pair(places: list[float]) -> str:
    return f"{np.mean(1 / np.array(places)):.3f} / {np.mean(np.array(places) <= 10):.3f}"


def _with_interval(by_family: list[list[float]]) -> list[str]:
    """The bootstrap draws whole families."""
    places = np.concatenate(by_family)
    sums, sizes = np.array([(np.sum(1 / np.array(own)), len(own)) for own in by_family]).T
    draws = np.random.default_rng(0).integers(len(sums), size=(2000, len(sums)))
    low, high = np.quantile(sums[draws].sum(1) / sizes[draws].sum(1), [0.025, 0.975])
    return [f"{np.mean(1 / places):.3f} ({low:.2f}-{high:.2f})", *(f"{np.mean(places <= k):.3f}" for k in (1, 10))]


if __name__ == "__main__":
    main()
