"""Fitting the default method: the weight of each piece of evidence, and which templates deserve any."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from threatloom.anticipate.cases import cases_of, folds_of
from threatloom.anticipate.choice import Questions, fit_weights, ranks
from threatloom.anticipate.evidence import Background, Evidence
from threatloom.anticipate.flows import Flow, Library
from threatloom.anticipate.matrix import Array, Matrix
from threatloom.anticipate.orders import orders_of
from threatloom.errors import InputError

MIN_CASES = 30
MAX_CASES = 3000
PENALTIES = (100, 30, 300)
_FAMILIES = 50
_FOLDS = 5


class Trial(Struct):
    """Of one language model's templates."""

    templates: int
    gain: float
    """In the log-probability of a held-out real step."""
    standard_error: float
    used: bool


class BlendCard(Struct):
    flows: int
    steps: int
    penalty: int
    held_out_mrr: float
    held_out_hits_at_10: float
    templates_by: dict[str, Trial]


class Blend(NamedTuple):
    weights: Array
    templates: list[Flow]
    card: BlendCard


class _Lessons(NamedTuple):
    questions: Questions
    """Each step twice: after its latest technique alone, and then after its whole history."""
    folds: Array

    def held_out(self, penalty: int) -> tuple[Array, Array]:
        """Each step's log-probability and rank, under weights that were fitted without its family."""
        logs, places, weights = np.zeros(len(self.folds)), np.zeros(len(self.folds)), None
        for fold in np.unique(self.folds):
            weights = fit_weights(self.questions.part(self.folds != fold), penalty, weights)
            asked = self.questions.part(self.folds == fold)
            logs[self.folds == fold] = asked.log_chances(weights)
            places[self.folds == fold] = ranks(asked.chances(weights), asked.rivals, asked.answers)
        return logs.reshape(-1, 2).mean(1), places[::2]


def with_templates(library: Library, templates: Sequence[Flow]) -> Library:
    return Library([*library.of("flow", "plan", "story"), *templates], library.reports)


def fit_blend(matrix: Matrix, library: Library, likeness: Array) -> Blend:
    """A writer's templates are taken if they raise the fit to held-out real flows by more than its standard error."""
    used: list[Flow] = []
    lessons = _lessons(matrix, with_templates(library, used), likeness)
    logs, places = lessons.held_out(PENALTIES[0])
    trials = {}
    for writer in dict.fromkeys(flow.written_by for flow in library.of("template")):
        offered = [flow for flow in library.of("template") if flow.written_by == writer]
        tried = _lessons(matrix, with_templates(library, [*used, *offered]), likeness)
        new_logs, new_places = tried.held_out(PENALTIES[0])
        gain, error = float((new_logs - logs).mean()), float((new_logs - logs).std() / len(logs) ** 0.5)
        trials[writer] = Trial(len(offered), gain, error, gain > error)
        if trials[writer].used:
            used, lessons, logs, places = [*used, *offered], tried, new_logs, new_places
    scored = {PENALTIES[0]: (logs, places)} | {each: lessons.held_out(each) for each in PENALTIES[1:]}
    penalty = max(scored, key=lambda each: scored[each][0].sum())
    places = scored[penalty][1]
    mrr, hits = float((1 / places).mean()), float((places <= 10).mean())
    card = BlendCard(len(library.of("flow", "plan")), len(places), penalty, mrr, hits, trials)
    return Blend(fit_weights(lessons.questions, penalty), used, card)


def _lessons(matrix: Matrix, library: Library, likeness: Array) -> _Lessons:
    """A step's evidence leaves out its own family, as it will for an attack that nobody has drawn yet."""
    background, flows = Background(matrix, library, likeness), library.of("flow", "plan")
    folds = folds_of(flows, _FAMILIES)
    drawn = [(fold, flow) for fold, flow in zip(folds, flows, strict=True) if flow.kind == "flow"]
    cases = [(fold, case) for fold, flow in drawn for case in cases_of(matrix, flow)]
    domains = [matrix.domains[case.answer] for _, case in cases]
    main = matrix.domains == max(sorted(set(domains)), key=domains.count, default="")
    cases = [(fold, case) for fold, case in cases if main[case.answer]]
    cases = cases[:: len(cases) // MAX_CASES + 1]
    families = sorted({fold for fold, _ in cases})
    if len(cases) < MIN_CASES or len(families) < 2:
        raise InputError(
            f"only {len(cases)} steps of the flows are in the graph's ATT&CK, and training needs {MIN_CASES} "
            "from several flows; sync all of ATT&CK"
        )
    orders, numbers = orders_of(matrix, flows), np.cumsum(main) - 1
    rows = []
    for turn, family in enumerate(families):
        own = orders_of(matrix, [flow for fold, flow in zip(folds, flows, strict=True) if fold == family])
        evidence = Evidence(background, orders.without(own))
        for case in (case for fold, case in cases if fold == family):
            for seen in (case.seen[-1:], case.seen):
                rows.append((evidence.about(seen)[main], case.rivals[main], numbers[case.answer], turn % _FOLDS))
    *parts, turns = map(np.array, zip(*rows, strict=True))
    return _Lessons(Questions(*parts), turns)
