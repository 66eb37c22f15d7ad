"""`next`: rank, then say why and what to do about each."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from threatloom.anticipate.defences import detections_of, mitigations_of
from threatloom.anticipate.flows import Library
from threatloom.anticipate.matrix import Matrix, parent_of
from threatloom.anticipate.model import check_method, load_model
from threatloom.anticipate.naming import full_name, techniques_named
from threatloom.anticipate.ranking import Question, by_evidence, by_paths, by_reports
from threatloom.anticipate.results import NextStep, SubTechnique
from threatloom.anticipate.shelf import own_library, shipped_library

_RANKERS = {"default": by_evidence, "ptranse": by_paths, "unordered": by_reports}
_SUB_TECHNIQUES = 3
_WHOLE_ENOUGH = 50


def next_steps(
    db: sqlite3.Connection, graph: Path, typed: Sequence[str], top: int, method: str, repeats: bool
) -> list[NextStep]:
    check_method(method)
    matrix = Matrix(db)
    seen = techniques_named(matrix, typed)
    shipped, added = shipped_library(), own_library(graph)
    library = shipped.joined(added)
    own = Library([flow for flow in added.flows if flow not in shipped.flows])  # a public flow is no more likely
    ranking = _RANKERS[method](Question(matrix, load_model(graph), library, own, seen, repeats))
    warnings = ranking.warnings
    if len(matrix.parents) < _WHOLE_ENOUGH:
        warnings.append(f"the graph holds only {len(matrix.parents)} techniques, so the probabilities are too high")

    uses = Counter(matrix.current(each) for listed in (*library.reports, *matrix.uses.values()) for each in listed)
    commonest = sorted(matrix.techniques, key=lambda technique: -uses[technique])
    steps = []
    for number in np.argsort(-ranking.probabilities, kind="stable")[
        : min(top, np.count_nonzero(ranking.probabilities))
    ]:
        technique = ranking.candidates[number]
        last, place = matrix.places([seen[-1], technique])
        subs = [each for each in commonest if parent_of(each) == technique != each and uses[each]][:_SUB_TECHNIQUES]
        steps.append(
            NextStep(
                technique,
                full_name(matrix, technique),
                float(f"{ranking.probabilities[number]:.4g}"),
                [tactic.name for tactic in matrix.tactics_of[place]],
                ranking.reasons(number),
                [flow.name for flow in library.leading(matrix.place, last, place)],
                [SubTechnique(each, matrix.known[each].name, uses[each]) for each in subs],
                detections_of(db, [technique, *subs]),
                mitigations_of(db, [technique, *subs]),
                seen,
                warnings,
            )
        )
    return steps
