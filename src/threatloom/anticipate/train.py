"""`train next`."""

import sqlite3
from pathlib import Path

import numpy as np

from threatloom.anticipate.blend import fit_blend
from threatloom.anticipate.completion import fit_completion, held_by
from threatloom.anticipate.keeping import add_flows
from threatloom.anticipate.likeness import likeness_of
from threatloom.anticipate.matrix import Matrix
from threatloom.anticipate.model import About, Model, check_method, load_model, own_path
from threatloom.anticipate.ptranse_fitting import fit_ptranse
from threatloom.anticipate.shelf import own_library, shipped_library
from threatloom.infer.order import Order, Tell


def train(db: sqlite3.Connection, graph: Path, order: Order, progress: Tell) -> object:
    """All methods, or the one that the order names. Its data is kept, so that a later training has it too."""
    check_method(order.method or "default")
    matrix = Matrix(db)
    model = load_model(graph) if order.method else Model(About(), {})
    if order.data:
        for warning in add_flows(db, graph, order.data).warnings:
            progress(warning)
    library = shipped_library().joined(own_library(graph))
    cards: dict[str, object] = {}
    if order.method in (None, "default"):
        progress("Weighing the evidence, and trying the templates on real flows")
        likeness = likeness_of(matrix).astype(np.float16)
        weights, templates, cards["default"] = fit_blend(matrix, library, likeness.astype(np.float32))
        model.arrays |= {"weights": weights, "likeness": likeness}
        model.about.compared, model.about.templates = matrix.parents, [flow.digest for flow in templates]
    if order.method in (None, "ptranse"):
        progress("Embedding the paths of templates and flows")
        ptranse, cards["ptranse"] = fit_ptranse(matrix, library)
        model.arrays |= {"points": ptranse.points, "steps": ptranse.steps, "path_weights": ptranse.weights}
        model.about.embedded = matrix.parents
    if order.method in (None, "unordered"):
        progress("Learning to complete reports")
        model.arrays["completion"], cards["unordered"] = fit_completion(matrix, held_by(matrix, library.reports))
    own_path(graph).parent.mkdir(exist_ok=True)
    model.save(own_path(graph))
    return cards
