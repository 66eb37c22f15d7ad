"""Fitting the paper's method."""

from collections.abc import Collection

import numpy as np
import torch
from msgspec.structs import replace
from torch.nn import functional

from threatloom.forecast.flaws import LINK_KINDS, Flaws
from threatloom.forecast.gat import HEADS, HEARD, MODALITIES, STEPS, WIDTH, network, node_numbers
from threatloom.forecast.learn.examples import HALF_LIFE, Examples
from threatloom.forecast.lexicon import Arrays
from threatloom.infer.links.graph import KIND_NAMES, LinkGraph
from threatloom.infer.links.learn.corpus import Corpus
from threatloom.infer.links.learn.methods import RECIPES
from threatloom.infer.links.learn.trainer import Trainer
from threatloom.infer.order import Tell

EPOCHS, BATCH = 3, 1024
"""Any longer, and it learns the products by heart."""
_RECIPE = replace(RECIPES["complex-plus"], width=32, epochs=6, batch=4096)
_NEWEST = 120_000
_FEWEST_FLAWS = 3
_RELATIONS = ["affects", "made_by", "has_weakness"]


def embed(flaws: Flaws, day: int, progress: Tell) -> Arrays:
    """ComplEx, on the links that the newest flaws had on that day. Row 0 is for a name without a vector."""
    size = flaws.count_by(day)
    rows = np.arange(max(0, size - _NEWEST), size)
    links = flaws.links.rows[rows].tocoo()
    counted = links.data <= day - flaws.published[rows[links.row]] + 1
    heads, tails = links.row[counted], links.col[counted]
    kept = np.flatnonzero(np.bincount(tails, minlength=links.shape[1]) >= _FEWEST_FLAWS)
    vectors = np.zeros((len(kept) + 1, _RECIPE.width), np.float32)
    if len(kept):
        edges = np.column_stack([len(kept) + heads, flaws.link_kinds[tails], np.searchsorted(kept, tails)])
        kinds = np.array([KIND_NAMES.index(kind) for kind in (*LINK_KINDS, "vulnerability")])
        node_kinds = kinds[np.concatenate([flaws.link_kinds[kept], np.full(len(rows), len(LINK_KINDS))])]
        ids = [*(flaws.links.names[each] for each in kept), *flaws.ids[rows[0] : size]]
        graph = LinkGraph(ids, node_kinds, _RELATIONS, edges[np.isin(tails, kept)])
        nodes = Trainer(_RECIPE, graph, Corpus([])).fit(lambda text: progress(f"ComplEx. {text}")).nodes
        vectors[1:] = torch.as_tensor(nodes).cpu().numpy()[: len(kept)]
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
    return {"embedded": flaws.links.hashes[kept], "vectors": vectors}


def fit_gat(examples: Examples, embedded: Arrays, progress: Tell, without: Collection[str] = ()) -> Arrays:
    """`without` are MODALITIES to leave out of the fusion."""
    chance = np.random.default_rng(0)
    learnt = {name: _tensor(each).requires_grad_() for name, each in _fresh(examples, chance).items()}
    in_use = np.repeat([each not in without for each in MODALITIES], WIDTH)
    weights = learnt | {"vectors": _tensor(embedded["vectors"]), "in_use": _tensor(in_use)}
    features = {name: _tensor(each) for name, each in examples.features.items()}
    nodes = torch.as_tensor(node_numbers(examples.features))
    labels, offsets, recency = map(_tensor, (examples.labels, examples.offsets, examples.recency(HALF_LIFE)))

    batches = max(len(labels) // BATCH, 20)
    decayed = [{"params": [each], "weight_decay": 0 if name.endswith("bias") else 0.3} for name, each in learnt.items()]
    optimiser = torch.optim.AdamW(decayed)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=EPOCHS * batches, pct_start=0.1)
    for epoch in range(EPOCHS):
        progress(f"Fitting the network: epoch {epoch + 1} of {EPOCHS}")
        for batch in torch.as_tensor(chance.permutation(len(labels))).chunk(batches):
            # Most flaws that it will meet are of products without a vector, or with one that has aged.
            shown = nodes[batch] * torch.as_tensor(chance.random(nodes[batch].shape) < 0.5)
            odds = network(weights, {name: each[batch] for name, each in features.items()}, shown) + offsets[batch]
            optimiser.zero_grad()
            torch.autograd.backward(functional.binary_cross_entropy_with_logits(odds, labels[batch], recency[batch]))
            optimiser.step()
            schedule.step()
    return embedded | {name: each.detach().numpy() for name, each in weights.items()}


def _fresh(examples: Examples, chance: np.random.Generator) -> Arrays:
    widths = {name: each.shape[1] for name, each in examples.features.items()}
    fused, recurrent = len(MODALITIES) * WIDTH, 3 + HEADS + WIDTH
    layers = {
        "text": (widths["wording"], WIDTH),
        "message": (_RECIPE.width + STEPS + 1, WIDTH),
        "gates": (recurrent, 2 * WIDTH),
        "proposal": (recurrent, WIDTH),
        "attributes": (widths["age"] + widths["exploit"] + widths["template"], WIDTH),
        "fusion": (fused, fused),
        "hidden": (fused, WIDTH),
        "output": (fused + WIDTH, 1),
    }
    shapes = layers | {
        "kinds": (HEARD * len(LINK_KINDS), WIDTH),
        "as_sender": (WIDTH, HEADS),
        "as_hearer": (WIDTH, HEADS),
    }
    arrays = {name: chance.normal(0, 0.7 * shape[0] ** -0.5, shape) for name, shape in shapes.items()}
    arrays |= {f"{name}.bias": np.zeros(shape[1]) for name, shape in layers.items()}
    return arrays | {"output.bias": np.log([examples.labels.sum() / examples.stands_for.sum()])}


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, dtype=torch.float32)
