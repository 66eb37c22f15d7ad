"""Weights for one LLM, by Bayesian optimisation. They are kept only if they help on examples that they did not see."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import optuna
from msgspec import Struct
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression

from threatloom.errors import ThreatloomError
from threatloom.infer.consult.consultant import Consultant, Guesses
from threatloom.infer.consult.fusion import Numbers, Table, Weights, log_odds, save_weights, tabulate

TRIALS = 80
FOLDS = 3
FEWEST_EXAMPLES = 30
_STANDARD_ERRORS = 1.645
"""One-sided, at 95%."""


class Example(NamedTuple):
    description: str
    base: Guesses
    """From a base model that was not trained on this description."""
    stated: Mapping[str, Collection[str]]


class Tuned(Struct):
    examples: int
    base_mrr: float
    fused_mrr: float
    """Each example is scored with weights from the other folds."""
    kept: bool
    weights: Weights
    """The best that were found, kept or not."""


class _Sheet(NamedTuple):
    """Tables padded to one width, with a row for each example."""

    base: Numbers
    opinion: Numbers
    similarity: Numbers
    right: Numbers
    guessed: Numbers
    """1 for the base model's candidates."""
    stated: Numbers
    """How many right answers there are, offered or not."""

    def rows(self, chosen: np.ndarray) -> "_Sheet":
        return _Sheet(*(column[chosen] for column in self))

    def scores(self, weights: Weights) -> Numbers:
        """-1 for padding, and for what the encoder rules out."""
        offered = (self.guessed > 0) | ((self.similarity > 0) & (self.similarity >= weights.least_similarity))
        return np.where(offered, weights.score(self.base, self.opinion, self.similarity), -1)

    def reciprocal_ranks(self, weights: Weights) -> Numbers:
        scores = self.scores(weights)
        hits = np.take_along_axis(self.right * (scores >= 0), np.argsort(-scores, axis=1, kind="stable"), axis=1)
        return np.asarray(hits.max(axis=1) / (hits.argmax(axis=1) + 1))

    def f1(self, weights: Weights) -> float:
        accepted = self.scores(weights) >= weights.threshold
        return float(2 * self.right[accepted].sum() / (accepted.sum() + self.stated.sum()))


def tune(consultant: Consultant, examples: Iterable[Example], folder: Path, trials: int = TRIALS) -> dict[str, Tuned]:
    """Tune each relation that has enough answered examples, save the weights, and give them to the consultant."""
    cases: dict[str, list[tuple[Table, Collection[str], Collection[str]]]] = {}
    for description, base, stated in examples:
        for relation, candidates in consultant.candidates(description, base).items():
            if right := stated.get(relation):
                cases.setdefault(relation, []).append((tabulate(base[relation], candidates), base[relation], right))
    tuned = {relation: _tune(_sheet(each), trials) for relation, each in cases.items() if len(each) >= FEWEST_EXAMPLES}
    if not tuned:
        most = max(map(len, cases.values()), default=0)
        shortage = f"tuning needs {FEWEST_EXAMPLES} examples of a relation that the LLM answered, and got {most}."
        raise ThreatloomError(" ".join([shortage, *consultant.client.usage.warnings()]))
    consultant.weights = {relation: result.weights if result.kept else Weights() for relation, result in tuned.items()}
    save_weights(folder, consultant.client, consultant.weights)
    return tuned


def _sheet(cases: Sequence[tuple[Table, Collection[str], Collection[str]]]) -> _Sheet:
    columns = np.zeros((5, len(cases), max(1, *(len(table.ids) for table, _, _ in cases))))
    for row, (table, guessed, right) in enumerate(cases):
        marks = [[node_id in ids for node_id in table.ids] for ids in (right, guessed)]
        columns[:, row, : len(table.ids)] = np.array([table.base, table.opinion, table.similarity, *marks])
    return _Sheet._make([*columns, np.array([len(right) for _, _, right in cases])])


def _tune(sheet: _Sheet, trials: int) -> Tuned:
    base = sheet.reciprocal_ranks(Weights(least_similarity=1))
    fused = np.zeros_like(base)
    for fold in range(FOLDS):
        held = np.arange(len(base)) % FOLDS == fold
        fused[held] = sheet.rows(held).reciprocal_ranks(_search(sheet.rows(~held), trials))
    gains = fused - base
    helps = gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains))
    weights = _calibrated(sheet, _search(sheet, trials))
    return Tuned(len(base), float(base.mean()), float(fused.mean()), bool(helps and weights.beta), weights)


def _search(sheet: _Sheet, trials: int) -> Weights:
    """The paper maximises F1. MRR is added, since users also read the guesses below the threshold."""

    def merit(trial: optuna.Trial) -> float:
        weights = Weights(
            beta=trial.suggest_float("beta", 0, 1),
            least_similarity=trial.suggest_float("least_similarity", 0, 0.7),
            threshold=trial.suggest_float("threshold", 0, 1),
        )
        return sheet.f1(weights) + float(sheet.reciprocal_ranks(weights).mean())

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    for beta, threshold in ((0, 0.3), (0.3, 0.62)):  # the base model alone, and the paper's setting
        study.enqueue_trial({"beta": beta, "least_similarity": Weights().least_similarity, "threshold": threshold})
    study.optimize(merit, n_trials=trials)
    return Weights(**study.best_params)


def _calibrated(sheet: _Sheet, weights: Weights) -> Weights:
    """A weighted sum is no probability, so a logistic curve is fitted from one to the other."""
    scores = sheet.scores(weights)
    right = sheet.right[scores > 0]
    if len(np.unique(right)) < 2:
        return weights
    curve = LogisticRegression().fit(log_odds(scores[scores > 0])[:, None], right)
    slope, offset = float(curve.coef_[0, 0]), float(curve.intercept_[0])
    return replace(weights, slope=slope, offset=offset) if slope > 0 else weights
