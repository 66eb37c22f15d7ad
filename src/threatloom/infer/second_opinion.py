"""The `llm` method: the default model's guesses, put to the user's LLM and fused with its answer."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from threatloom.infer.consult import Consultant, Fused, Guesses, load_weights
from threatloom.infer.guesses import KINDS, LINKS, Guess, Inference, Question, confident, gaps, guess
from threatloom.infer.inferrer import MOST, Inferrer
from threatloom.infer.model import load_model
from threatloom.infer.model_file import models_folder
from threatloom.infer.stated import Stated, read_stated
from threatloom.llm import connect

if TYPE_CHECKING:
    from threatloom.infer.consult.tuning import Tuned

OFFERED = 10
TUNING_FLAWS = 300
_PUBLIC = "SELECT 1 FROM record WHERE node = ? AND feed IN ('nvd', 'cve', 'osv', 'kev') AND retired IS NULL"
"""A description from anywhere else, such as a partner's STIX bundle, may be restricted."""


def consulted(inferrer: Inferrer, graph: Path, flaws: Sequence[Stated], top: int | None) -> list[Inference]:
    with _consultant(inferrer, graph) as consultant:
        questions = [Question(flaw, KINDS if top else gaps(flaw)) for flaw in flaws]
        answers = inferrer.predictor.infer(questions, max(top or 0, OFFERED))
        for flaw, answer in zip(flaws, answers, strict=True):
            restricted = bool(flaw.key) and not inferrer.db.execute(_PUBLIC, [flaw.key]).fetchone()
            fused = {} if answer.notes else consultant.fuse(flaw.text, _base(answer, gaps(flaw)), restricted=restricted)
            for field, relation in LINKS.items():
                own = {each.id: each for each in getattr(answer, field)}
                joined = [_joined(each, own.get(each.id)) for each in fused.get(relation, ())] or list(own.values())
                setattr(answer, field, joined[: top or MOST])
        for answer in answers[-1:]:
            answer.warnings += consultant.notes()
    return answers if top else list(map(confident, answers))


def tune_consultant(inferrer: Inferrer, graph: Path) -> dict[str, "Tuned"]:
    from threatloom.infer.consult.tuning import Example, tune

    with _consultant(inferrer, graph) as consultant:
        flaws = _tuning_flaws(inferrer.db, load_model(inferrer.model).card.newest)
        answers = inferrer.predictor.infer([Question(Stated(each.id, each.text), LINKS) for each in flaws], OFFERED)
        examples = []
        for flaw, answer in zip(flaws, answers, strict=True):
            stated = {field: getattr(flaw, field) for field in LINKS if getattr(flaw, field)}
            examples.append(Example(flaw.text, _base(answer, list(stated)), {LINKS[f]: stated[f] for f in stated}))
        return tune(consultant, examples, models_folder(graph))


@contextmanager
def _consultant(inferrer: Inferrer, graph: Path) -> Iterator[Consultant]:
    with connect(graph) as client:
        yield Consultant(inferrer.db, client, inferrer.predictor.encode, load_weights(models_folder(graph), client))


def _base(answer: Inference, wanted: Sequence[str]) -> Guesses:
    return {LINKS[f]: {each.id: each.confidence for each in getattr(answer, f)} for f in LINKS if f in wanted}


def _joined(fused: Fused, own: Guess | None) -> Guess:
    joined = guess(fused.id, fused.confidence, [*(own.reasons if own else ()), *filter(None, [fused.reason])])
    if fused.accepted is not None:
        joined.low_confidence = not fused.accepted
    return joined


def _tuning_flaws(db: sqlite3.Connection, learned_until: str) -> list[Stated]:
    """Flaws that the model has not learned from come first. The others flatter it, and so understate the LLM's gain."""
    query = """SELECT node FROM record WHERE retired IS NULL AND published > '' AND feed = 'nvd'
               ORDER BY published DESC LIMIT 20000"""
    flaws = read_stated(db, [key for (key,) in db.execute(query)]).values()
    labelled = (flaw for flaw in flaws if flaw.text and flaw.weaknesses)
    return sorted(labelled, key=lambda f: (f.published > learned_until, bool(f.products), f.published, f.id))[
        -TUNING_FLAWS:
    ]
