"""Each method's probabilities, and the reasons for them."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from threatloom.anticipate import completion
from threatloom.anticipate.blend import with_templates
from threatloom.anticipate.choice import chances
from threatloom.anticipate.evidence import SOURCES, Background, Evidence, columns_of
from threatloom.anticipate.flows import Library
from threatloom.anticipate.matrix import Array, Matrix
from threatloom.anticipate.model import Model
from threatloom.anticipate.orders import orders_of
from threatloom.anticipate.reasons import in_reports, in_words
from threatloom.anticipate.results import Reason
from threatloom.errors import InputError
from threatloom.ontology.wording import counted, some

MODEL_WEIGHT = 10
"""The model counts for as much as this many steps in the user's own flows that leave the same technique."""
_LEAST_FACTOR = 1.1


class Question(NamedTuple):
    matrix: Matrix
    model: Model
    library: Library
    own: Library
    seen: list[str]
    repeats: bool

    def open_parents(self) -> Array:
        places = self.matrix.places(self.seen)
        return ~np.isin(np.arange(len(self.matrix.parents)), places[-1:] if self.repeats else places)


class Ranking(NamedTuple):
    candidates: list[str]
    probabilities: Array
    reasons: Callable[[int], list[Reason]]
    warnings: list[str]


def by_evidence(question: Question) -> Ranking:
    matrix, model, library, own, seen, _ = question
    places, accepted = matrix.places(seen), set(model.about.templates)
    library = with_templates(library, [flow for flow in library.of("template") if flow.digest in accepted])
    background = Background(matrix, library, model.likeness(matrix))
    evidence = Evidence(background, orders_of(matrix, library.of("flow", "plan")))
    parts = evidence.about(seen) * model.arrays["weights"]
    modelled = _chances(parts.sum(1), question.open_parents() & matrix.among(places))
    counts = orders_of(matrix, own.of("flow", "plan")).follows[places[-1]] * question.open_parents()
    probabilities = with_own_flows(modelled, counts)

    def reasons(place: int) -> list[Reason]:
        texts = in_words(evidence, library, seen, place)
        found = _reasons(texts, {source: parts[place, columns_of(source)].sum() for source in SOURCES})
        if counts[place]:
            factor = 1 + counts[place] / (MODEL_WEIGHT * max(modelled[place], 1e-6))
            mine = [flow.name for flow in own.leading(matrix.place, places[-1], place)]
            text = f"follows {matrix.parents[places[-1]]} in {len(mine)} of your flows: {some(mine)}"
            found.insert(0, Reason("own flows", text, round(float(factor), 2)))
        return found

    warnings = []
    if not evidence.orders.follows[places[-1]].any():
        if not background.held[:, places[-1]].any():
            raise InputError(
                f"too little is known of {seen[-1]}: no flow goes on from it, and no report, group or software "
                "lists it. Name another technique last, or add a flow with `threatloom flows add`"
            )
        warnings.append(f"no flow goes on from {seen[-1]}, so this rests on similar techniques and on reports")
    if (domain := matrix.domains[places[-1]]) != "enterprise":
        warnings.append(
            f"the probabilities were checked on Enterprise flows only, and are rough for the {domain} matrix"
        )
    return Ranking(matrix.parents, probabilities, reasons, warnings)


def with_own_flows(modelled: Array, counts: Array) -> Array:
    return np.asarray((MODEL_WEIGHT * modelled + counts) / (MODEL_WEIGHT + counts.sum()))


def by_paths(question: Question) -> Ranking:
    matrix, seen = question.matrix, question.seen
    ptranse, embedded = question.model.ptranse(matrix)
    places = matrix.places(seen)
    if newer := [each for each, place in zip(seen, places, strict=True) if not embedded[place]]:
        raise InputError(f"{some(newer)} is newer than the model; run `threatloom train next --method ptranse`")
    parts = ptranse.closeness(places) * ptranse.weights
    starts = [matrix.parents[place] for place in dict.fromkeys(reversed(places))][: parts.shape[1]]

    def reasons(place: int) -> list[Reason]:
        texts = {
            f"path of {counted(back + 1, 'step')}": f"lies near the end of the path {' → '.join(starts[back::-1])} → …"
            for back in range(len(starts))
        }
        found = _reasons(texts, dict(zip(texts, parts[place], strict=False)))
        for reason in found:
            reason.model_written = True
        return found

    rivals = question.open_parents() & matrix.among(places) & embedded
    warnings = ["PTransE learned from model-written templates as well as from real flows"]
    return Ranking(matrix.parents, _chances(parts.sum(1), rivals), reasons, warnings)


def by_reports(question: Question) -> Ranking:
    matrix, seen = question.matrix, question.seen
    reports = completion.Completion(matrix, completion.held_by(matrix, question.library.reports))
    known = completion.held_by(matrix, [seen])
    if not known[0] @ reports.counts:
        raise InputError(f"too little is known of {some(seen)}: no report lists it. Try the default method")
    parts = reports.about(known)[0] * question.model.arrays["completion"]

    def reasons(number: int) -> list[Reason]:
        sums = {source: parts[number, columns].sum() for source, columns in completion.SOURCES.items()}
        return _reasons(in_reports(matrix, reports, known[0], number), sums)

    return Ranking(matrix.techniques, _chances(parts.sum(1), (known[0] == 0) & (reports.counts > 0)), reasons, [])


def _chances(scores: Array, rivals: Array) -> Array:
    if not rivals.any():
        raise InputError("the graph's ATT&CK holds no other technique that could come next; sync all of ATT&CK")
    return chances(scores, rivals)


def _reasons(texts: Mapping[str, str], logs: Mapping[str, float]) -> list[Reason]:
    """What raised the score, strongest first. The strongest is given however weak it is."""
    order: Sequence[str] = sorted(texts, key=lambda source: -logs[source])
    found = [Reason(each, texts[each], round(float(np.exp(logs[each])), 2), each == "templates") for each in order]
    return found[:1] + [reason for reason in found[1:] if reason.factor >= _LEAST_FACTOR]
