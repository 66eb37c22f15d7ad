"""The text-enhanced graph attention network, on sampled neighbours."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from threatloom.infer.links.graph import Ints, LinkGraph
from threatloom.infer.links.learn.corpus import Corpus
from threatloom.infer.links.learn.encoders import Described
from threatloom.infer.links.learn.recipe import Recipe
from threatloom.infer.links.learn.tables import Tables, tensor

HEADS = 8
_SAMPLES = (2, 6)
"""How many neighbours a node hears in the inner layer and in the outer."""


class Attending(Described):
    def __init__(self, recipe: Recipe, graph: LinkGraph, corpus: Corpus, tables: Tables) -> None:
        super().__init__(recipe, graph, corpus, tables)
        self.neighbours = graph.neighbours
        self.layers = [
            [tables.random(self.width, columns, 0.01, recipe.dense_rate) for columns in (self.width, 2 * HEADS)]
            for _ in range(recipe.layers)
        ]

    def encode(self, nodes: Ints, hidden: Ints) -> torch.Tensor:
        return self._after(len(self.layers), nodes, hidden)

    def sample(self, nodes: Ints, count: int, hidden: Ints) -> tuple[Ints, NDArray[np.bool_]]:
        """Each node and up to `count` neighbours, and which of them may be heard. A hidden edge carries nothing."""
        starts = self.neighbours.indptr[nodes, None]
        degrees = self.neighbours.indptr[nodes + 1, None] - starts
        # Always the same ones, evenly spread: drawn afresh, they would make a hub's vector noisy.
        picks = ((np.arange(count) + 0.5) * np.maximum(degrees / count, 1)).astype(np.int64)
        others = self.neighbours.indices.take(starts + picks, mode="clip")
        heard = (picks < degrees) & ~np.isin(_pairs(nodes[:, None], others), _pairs(hidden[:, 0], hidden[:, 2]))
        senders = np.column_stack([nodes, np.where(heard, others, nodes[:, None])])
        return senders, np.column_stack([np.ones(len(nodes), bool), heard])

    def _after(self, layers: int, nodes: Ints, hidden: Ints) -> torch.Tensor:
        if not layers:
            return super().encode(nodes, hidden)
        count = _SAMPLES[layers == len(self.layers)]
        senders, heard = self.sample(nodes, count, hidden)
        distinct, numbers = np.unique(senders, return_inverse=True)
        places = tensor(numbers.reshape(senders.shape))
        inputs = self._after(layers - 1, distinct, hidden)
        transform, attend = (table.rows() for table in self.layers[layers - 1])
        # a . [W h_i, W h_j] is linear in h_i and in h_j, so one matrix holds both parts for every head.
        as_hearer, as_sender = (inputs @ attend).chunk(2, dim=1)
        logits = functional.leaky_relu(_take(as_hearer, places[:, :1]) + _take(as_sender, places), 0.2)
        weights = logits.masked_fill(tensor(heard)[..., None] == 0, -torch.inf).softmax(1)
        messages = _take(inputs @ transform, places).view(*places.shape, HEADS, -1)
        heard_in_all = functional.elu((weights[..., None] * messages).sum(1).flatten(1))
        return _take(inputs, places[:, 0]) + heard_in_all


def _take(rows: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    return rows.index_select(0, places.flatten()).view(*places.shape, -1)


def _pairs(one: Ints, other: Ints) -> Ints:
    return np.asarray(np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other))
