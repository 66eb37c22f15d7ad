"""`train conditions`.

Many descriptions give both a fault and its consequence. The consequence is the label, and is cut out of the text, so
the model learns to tell it from the fault. That is what it is asked for where a description gives only the fault.

Some descriptions say that the flaw chains with another, and more that it repeats another. Those pairs teach the judge.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict

from threatloom.assess.chains import gains, phrases
from threatloom.assess.chains.model_file import FORMAT, NAME, SHIPPED, Header, Model, read_model
from threatloom.assess.chains.pairs import pair_traits
from threatloom.assess.chains.partners import Finder
from threatloom.assess.chains.reader import ConditionReader
from threatloom.assess.chains.stated_pairs import stated_pairs
from threatloom.assess.chains.text_model import TextModel, traits_of
from threatloom.errors import InputError
from threatloom.infer.archive import write_archive
from threatloom.infer.inferrer import inferring
from threatloom.infer.model_file import models_folder
from threatloom.infer.order import Order, Tell
from threatloom.infer.stated import read_stated
from threatloom.infer.train import ids_in

MOST_FLAWS, FEWEST_FLAWS = 60_000, 50
MOST_TRAITS, RAREST_TRAIT = 12_000, 5
MOST_PAIRS, FEWEST_PAIRS = 1000, 20
"""Of each kind."""
_PAIR_WEIGHTS = {"chain": 1, "repair": 0.5, "sibling": 0.5}
_NEVER = -10.0


class Lesson(NamedTuple):
    published: str
    traits: set[str]
    gains: set[str]


class Card(Struct):
    flaws: int
    traits: int
    f1_on_the_newest_tenth: dict[str, float]
    pairs: dict[str, int]
    pairs_called_chains: dict[str, float]
    """Of each kind, in five-fold cross-validation. Empty where there are too few, so that the shipped judge is kept."""


def train(db: sqlite3.Connection, graph: Path, order: Order, progress: Tell) -> Card:
    progress("Reading descriptions")
    lessons = sorted(_lessons(db, order.as_of), key=lambda lesson: lesson.published)
    if len(lessons) < FEWEST_FLAWS:
        raise InputError(
            f"training needs {FEWEST_FLAWS} descriptions that name a consequence; there are {len(lessons)}"
        )
    split = len(lessons) * 9 // 10
    counts = Counter(trait for lesson in lessons[:split] for trait in lesson.traits)
    traits = sorted((t for t in counts if counts[t] >= RAREST_TRAIT), key=lambda t: (-counts[t], t))[:MOST_TRAITS]
    inputs = _matrix(lessons, traits)
    names = list(phrases.GAINS)
    weights = np.zeros((len(traits) + 1, len(names)))
    scores = {}
    for column, gain in enumerate(names):
        progress(f"Fitting {gains.WORDS[gain]}")
        labels = np.array([gain in lesson.gains for lesson in lessons])
        if labels[:split].all() or not labels[:split].any():
            weights[-1, column] = _NEVER
            continue
        fitted = LogisticRegression(C=0.1, solver="liblinear", dual=True, tol=0.05, random_state=0)
        fitted.fit(inputs[:split], labels[:split])
        weights[:, column] = [*fitted.coef_[0], *fitted.intercept_]
        scores[gain] = float(f1_score(labels[split:], fitted.predict(inputs[split:]), zero_division=0))
    progress("Fitting the judge of pairs")
    halved = weights.astype(np.float16)
    with inferring(db, graph) as inferrer:
        reader = ConditionReader(inferrer, graph, 0)
        reader.model = Model(TextModel(names, traits, halved), [])
        judge, pairs, called = _fit_judge(reader, order)
    write_archive(models_folder(graph) / NAME, Header(FORMAT, names, traits, judge), {"weights": halved})
    return Card(split, len(traits), scores, pairs, called)


def _fit_judge(reader: ConditionReader, order: Order) -> tuple[list[float], dict[str, int], dict[str, float]]:
    stated = stated_pairs(reader.db, order.as_of or "9", ids_in(order.without) if order.without else ())
    finder, rows, kinds = Finder(reader), [], []
    for kind in _PAIR_WEIGHTS:
        pairs = [pair for pair, said in stated.items() if said == kind]
        pairs = pairs[:: -(-len(pairs) // MOST_PAIRS) or 1]
        reader.read([flaw for pair in pairs for flaw in pair])
        for pair in pairs:
            if all(flaw in reader.scored and reader.scored[flaw].confidence is None for flaw in pair):
                rows.append(pair_traits(*map(finder.link, pair)))
                kinds.append(kind)
    counts = {kind: kinds.count(kind) for kind in _PAIR_WEIGHTS}
    if min(counts.values()) < FEWEST_PAIRS:
        return read_model(SHIPPED).pairs, counts, {}
    inputs, said = np.array(rows, np.float64), np.array(kinds)
    shares = np.array([_PAIR_WEIGHTS[kind] * counts["chain"] / counts[kind] for kind in kinds])
    tried = cross_val_predict(LogisticRegression(), inputs, said == "chain", params={"sample_weight": shares})
    fitted = LogisticRegression().fit(inputs, said == "chain", shares)
    called = {kind: float(tried[said == kind].mean()) for kind in counts}
    return [round(float(weight), 4) for weight in (*fitted.coef_[0], *fitted.intercept_)], counts, called


def _lessons(db: sqlite3.Connection, as_of: str | None) -> Iterator[Lesson]:
    """An even sample of the CVEs that NVD or the CVE list describes. A repeated description counts once."""
    keys = db.execute(
        """SELECT DISTINCT node.id FROM node JOIN record ON record.node = node.id
           WHERE feed IN ('nvd', 'cve') AND retired IS NULL AND published < ? ORDER BY key""",
        [as_of or "9"],
    ).fetchall()
    seen = set()
    for flaw in read_stated(db, [key for (key,) in keys[:: -(-len(keys) // MOST_FLAWS) or 1]]).values():
        text = phrases.prepared(flaw.text)
        if text not in seen and (said := {gain for gain, _ in phrases.said_gains(text)}):
            seen.add(text)
            for gain in sorted(said):
                text = phrases.GAINS[gain].pattern.sub(" ", text)
            yield Lesson(flaw.published, traits_of(flaw, text), said)


def _matrix(lessons: list[Lesson], traits: list[str]) -> csr_matrix:
    columns = {trait: column for column, trait in enumerate(traits)}
    rows = [sorted(columns[trait] for trait in lesson.traits if trait in columns) for lesson in lessons]
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    places = np.fromiter((column for row in rows for column in row), np.int32)
    return csr_matrix((np.ones(len(places)), places, ends), (len(rows), len(traits)))
