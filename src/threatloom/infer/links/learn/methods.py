"""The methods, by name. A new one is an interaction or an encoder, and a line here."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from threatloom.infer.links.anchors import Evidence
from threatloom.infer.links.embedded import Embedded
from threatloom.infer.links.fused import Fused
from threatloom.infer.links.graph import LinkGraph
from threatloom.infer.links.learn import ranker
from threatloom.infer.links.learn.corpus import Corpus
from threatloom.infer.links.learn.recipe import Recipe
from threatloom.infer.links.learn.trainer import Trainer

_FACTORS = Recipe("complex", rate=0.1, decay=0.001, relation_spread=1)
_DESCRIBED = Recipe("transe", "average", epochs=24, rate=0.05)
RECIPES = {
    "transe": Recipe("transe"),
    "transh": Recipe("transh"),
    "rotate": Recipe("rotate", relation_spread=2),
    "distmult": replace(_FACTORS, interaction="distmult"),
    "complex": _FACTORS,
    "complex-plus": replace(_FACTORS, adversarial=True, multitask=True, curriculum=True),
    "transhcat": replace(_DESCRIBED, interaction="transh"),
    "a4ckge": replace(_DESCRIBED, tail_dropout=0.3),
    "transh-cnn": Recipe("four-term", "cnn", epochs=16, rate=0.05, word_rate=0.05),
    # On validation data, its attention layers do more harm the faster they learn.
    "gat": Recipe("transh", "gat", width=60, epochs=16, rate=0.05, dense_rate=0.0003),
}
METHODS = ("fused", *RECIPES)


def fit(
    method: str,
    graph: LinkGraph,
    corpus: Corpus,
    progress: Callable[[str], None],
    epochs: int | None = None,
    checkpoint: Path | None = None,
) -> Embedded | Fused:
    if method in RECIPES:
        recipe = replace(RECIPES[method], epochs=epochs or RECIPES[method].epochs)
        return Trainer(recipe, graph, corpus).fit(progress, checkpoint)
    examples = ranker.gather_examples(graph, corpus.wording, progress)
    weights = ranker.fit_network(examples, len(graph.slots), epochs or ranker.EPOCHS, progress)
    return Fused(Evidence(graph, corpus.wording), weights)
