"""`train conditions`.

Many descriptions give both a fault and its consequence. The consequence is the label, and is cut out of the text, so
the model learns to tell it from the fault. That is what it is asked for where a description gives only the fault.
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

from threatloom.assess.chains import gains, phrases
from threatloom.assess.chains.text_model import FORMAT, NAME, Header, traits_of
from threatloom.errors import InputError
from threatloom.infer.archive import write_archive
from threatloom.infer.model_file import models_folder
from threatloom.infer.order import Order, Tell
from threatloom.infer.stated import read_stated

MOST_FLAWS, FEWEST_FLAWS = 60_000, 50
MOST_TRAITS, RAREST_TRAIT = 12_000, 5
_NEVER = -10.0


class Lesson(NamedTuple):
    published: str
    traits: set[str]
    gains: set[str]


class Card(Struct):
    flaws: int
    traits: int
    f1_on_the_newest_tenth: dict[str, float]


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
    write_archive(models_folder(graph) / NAME, Header(FORMAT, names, traits), {"weights": weights.astype(np.float16)})
    return Card(split, len(traits), scores)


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
