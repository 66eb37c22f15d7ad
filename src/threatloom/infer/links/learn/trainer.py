"""The one trainer of embeddings.

A step takes edges of one slot, and sets each answer against negatives that the whole step shares, in a softmax that is
corrected for how they were drawn. So it costs one matrix product.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from threatloom.infer.links.embedded import Embedded
from threatloom.infer.links.graph import KIND_NAMES, Floats, Ints, LinkGraph, edges_of, ends_of
from threatloom.infer.links.interactions import INTERACTIONS
from threatloom.infer.links.learn.attention import Attending
from threatloom.infer.links.learn.checkpoints import Checkpoint
from threatloom.infer.links.learn.corpus import Corpus
from threatloom.infer.links.learn.encoders import Convolved, Described, Lookup
from threatloom.infer.links.learn.recipe import Recipe
from threatloom.infer.links.learn.tables import Tables, tensor

ENCODERS = {"lookup": Lookup, "average": Described, "cnn": Convolved, "gat": Attending}
_BY_USE, _BY_KIND, _ANY = 56, 48, 24
"""Negatives in a step: answers of other edges of the slot, nodes of a kind that answers it, and nodes of any kind."""


class Trainer:
    def __init__(self, recipe: Recipe, graph: LinkGraph, corpus: Corpus) -> None:
        self.recipe, self.graph, self.tables = recipe, graph, Tables()
        self.form = INTERACTIONS[recipe.interaction]
        self.encoder = ENCODERS[recipe.encoder](recipe, graph, corpus, self.tables)
        self.relations = self.tables.random(
            len(graph.relations), 2 * self.encoder.width, recipe.relation_spread, recipe.rate
        )
        self.classifier = self.tables.random(self.encoder.width, len(KIND_NAMES), 0.01, recipe.dense_rate)
        self._answers = [ends_of(graph.edges, slot)[1] for slot in graph.slots]

    def fit(self, progress: Callable[[str], None], checkpoint: Path | None = None) -> Embedded:
        saved = Checkpoint(checkpoint, self.recipe, self.graph, self.tables)
        for epoch in range(saved.resume(), self.recipe.epochs):
            progress(f"Training: epoch {epoch + 1} of {self.recipe.epochs}")
            self.run_epoch(epoch)
            saved.keep(epoch + 1)
        return self.export()

    def run_epoch(self, epoch: int) -> None:
        self.tables.chance = np.random.default_rng([1, epoch])
        done = epoch / max(self.recipe.epochs - 1, 1)
        for slot, edges in self.batches(done):
            torch.autograd.backward(self._loss(slot, edges, done))
            for table in self.tables:
                table.step()

    def export(self) -> Embedded:
        self.tables.chance = np.random.default_rng(2)
        parts = np.array_split(np.arange(len(self.graph)), len(self.graph) // 4096 + 1)
        with torch.no_grad():
            nodes = torch.cat([self.encoder.encode(part, self.graph.edges[:0]) for part in parts])
            relations = self.relations.rows().view(-1, 2, self.encoder.width)
        # Without a GPU, NumPy ranks twice as fast.
        return Embedded(
            self.recipe.interaction, *(each if each.is_cuda else each.numpy() for each in (nodes, relations))
        )

    def batches(self, done: float) -> Iterator[tuple[int, Ints]]:
        """Each edge once, asked for its head or its tail. `done` is the share of the training that has passed."""
        edges, chance = self.graph.edges, self.tables.chance
        if self.recipe.curriculum and done < 1 / 3:
            commonness = np.bincount(edges[:, ::2].ravel())[edges[:, ::2]].prod(1)
            edges = edges[commonness >= np.quantile(commonness, 0.5 - 1.5 * done)]
        edges = edges.take(chance.permutation(len(edges)), axis=0)
        slots = 2 * edges[:, 1] + chance.integers(2, size=len(edges))
        batches = []
        for slot in self.graph.slots:
            if len(own := edges[slots == slot]):
                batches += [(slot, part) for part in np.array_split(own, -(-len(own) // self.recipe.batch))]
        return (batches[place] for place in chance.permutation(len(batches)))

    def _loss(self, slot: int, edges: Ints, done: float) -> torch.Tensor:
        form, size = self.form, len(edges)
        anchors, answers = ends_of(edges, slot)
        negatives, expected = self._draw(slot)
        nodes, places = np.unique(np.concatenate([anchors, answers, negatives]), return_inverse=True)
        vectors = self.encoder.encode(nodes, edges)
        used = vectors.index_select(0, tensor(places))
        asking, others = used.split_with_sizes([size, len(used) - size])
        relations = self.relations.rows().view(-1, 2, self.encoder.width)
        move_anchor, move_answer = form.sides(slot)

        left = move_anchor(asking, relations[slot // 2])
        right, wrong = move_answer(others, relations[slot // 2]).split([size, len(negatives)])
        true = form.pairs(left, right)
        false = form.widened(left, as_anchor=True) @ form.widened(wrong, as_anchor=False).T
        offsets = np.where(answers[:, None] == negatives, np.float32(-1e4), -np.log(expected, dtype=np.float32))
        logits = torch.cat([true[:, None], false + tensor(offsets)], dim=1)
        loss = -logits.log_softmax(1)[:, 0].sum() + self.recipe.decay * (used.flatten() @ used.flatten())

        # Scores must also compare between relations, which a few edges of each step are enough to teach.
        rival, few = int(self.tables.chance.integers(len(relations))), slice(size // 16 + 8)
        if rival != slot // 2:
            ends = move_anchor(asking[few], relations[rival]), move_answer(others[:size][few], relations[rival])
            loss = loss + functional.softplus(form.pairs(*ends) - true[few]).sum()
        if self.recipe.adversarial:
            hardest, which = false.max(1)
            unstated = ~self.graph.states(edges_of(anchors, slot, negatives[which.cpu().numpy()]))
            loss = loss + (functional.softplus(hardest - true) * tensor(unstated)).sum()
        if self.recipe.multitask:
            weight = 0.2 + 0.4 * done if self.recipe.curriculum else 0.4
            guesses, kinds = vectors @ self.classifier.rows(), tensor(self.graph.kinds[nodes])
            loss = loss + weight * size * functional.cross_entropy(guesses, kinds)
        return torch.as_tensor(loss)

    def _draw(self, slot: int) -> tuple[Ints, Floats]:
        """Negatives, and how often each is expected among them."""
        graph, chance, answers, pool = self.graph, self.tables.chance, self._answers[slot], self.graph.pool(slot)
        by_use, by_kind = answers[chance.integers(len(answers), size=_BY_USE)], chance.choice(pool, _BY_KIND)
        drawn = np.concatenate([by_use, by_kind, chance.integers(len(graph), size=_ANY)])
        fitting = graph.fits[slot].any(0)[graph.kinds[drawn]]
        expected = _BY_USE * graph.degrees(slot ^ 1, drawn) / len(answers) + _BY_KIND * fitting / len(pool)
        return drawn, expected + _ANY / len(graph)
