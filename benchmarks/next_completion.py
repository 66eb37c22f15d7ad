"""Completing a report's set of techniques, as the Technique Inference Engine is scored.

Usage: python benchmarks/next_completion.py DATA

Of the pairs of report and technique, 20% are the test and 10% the validation. Only the engine's own data is used.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse

from measure import print_table
from next_data import attack_graph, tie_reports
from threatloom.anticipate.completion import Completion, fit_completion, held_by
from threatloom.anticipate.matrix import Array, Matrix

TOP = 20


def wals(known: Array, dimensions: int, absent: float, ridge: float) -> Array:
    """Weighted alternating least squares, in which a technique that a report lacks has the weight `absent`."""

    def solved(rows: sparse.csr_array, fixed: Array) -> Array:
        outer = (fixed[:, :, None] * fixed[:, None]).reshape(len(fixed), -1)
        normal = ((1 - absent) * (rows @ outer) + absent * outer.sum(0)).reshape(-1, dimensions, dimensions)
        return np.linalg.solve(normal + ridge * np.eye(dimensions), (rows @ fixed)[..., None])[..., 0]

    by_report, by_technique = sparse.csr_array(known), sparse.csr_array(known.T)
    techniques = np.random.default_rng(0).normal(0, 0.1, (known.shape[1], dimensions))
    for _ in range(15):
        reports = solved(by_report, techniques)
        techniques = solved(by_technique, reports)
    return reports @ techniques.T


def recall(scores: Array, known: Array, wanted: Array) -> float:
    """The mean over the reports that have anything to find. Known techniques are not ranked."""
    asked = wanted.any(1)
    best = np.argpartition(-np.where(known > 0, -np.inf, scores)[asked], TOP, axis=1)[:, :TOP]
    return float((np.take_along_axis(wanted[asked], best, 1).sum(1) / wanted[asked].sum(1)).mean())


def recalls(matrix: Matrix, held: Array) -> dict[str, float]:
    draws = np.random.default_rng(1).random(held.shape)
    test, validation, known = held * (draws < 0.2), held * (draws >= 0.2) * (draws < 0.3), held * (draws >= 0.3)
    settings = product((4, 16, 64), (0.003, 0.02, 0.1), (2, 6))
    best = max(settings, key=lambda each: recall(wals(known, *each), known, validation))
    weights, _ = fit_completion(matrix, known)
    completion = Completion(matrix, known)
    parts = np.array_split(np.arange(len(known)), 10)
    scores = {
        "Popularity": np.broadcast_to(known.sum(0), known.shape),
        "WALS, tuned": wals(known, *best),
        "**`--method unordered`**": np.concatenate([completion.about(known[rows], rows) @ weights for rows in parts]),
    }
    print(f"{len(held):,} reports; WALS chose (dimensions, weight of absence, ridge) = {best}")
    return {name: recall(own, known + validation, test) for name, own in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with attack_graph(data) as db:
        matrix = Matrix(db)
    held = held_by(matrix, [report["mitre_techniques"] for report in tie_reports(data)])
    whole, distinct = recalls(matrix, held), recalls(matrix, np.unique(held, axis=0))
    print_table(
        ["Method", f"Recall@{TOP}", "Without repeated reports"],
        ([name, f"{whole[name]:.3f}", f"{distinct[name]:.3f}"] for name in whole),
    )


if __name__ == "__main__":
    main()
