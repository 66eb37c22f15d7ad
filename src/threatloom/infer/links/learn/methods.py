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

RECIPES = {
    "transe": Recipe("transe"),
    "transh": Recipe("transh"),
    "distmult": Recipe("distmult", relation_spread=1),
    "rotate": Recipe("rotate", relation_spread=2),
    "complex": Recipe("complex", relation_spread=1),
    "complex-plus": Recipe("complex", relation_spread=1, adversarial=True, multitask=True, curriculum=True),
    "transhcat": Recipe("transh", "average"),
    "a4ckge": Recipe("transe", "average", tail_dropout=0.3),
    "transh-cnn": Recipe("four-term", "cnn"),
    "gat": Recipe("transh", "gat"),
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
