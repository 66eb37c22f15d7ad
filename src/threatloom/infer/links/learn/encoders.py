"""How a node gets its vector: by look-up, or with its description's vector joined on."""

import numpy as np
import torch
from torch.nn import functional

from threatloom.infer.links.graph import Ints, LinkGraph
from threatloom.infer.links.learn.corpus import WORD_WIDTH, Corpus
from threatloom.infer.links.learn.recipe import Recipe
from threatloom.infer.links.learn.tables import Tables, tensor


class Lookup:
    def __init__(self, recipe: Recipe, graph: LinkGraph, corpus: Corpus, tables: Tables) -> None:
        self.recipe, self.tables, self.width = recipe, tables, recipe.width
        self.structure = tables.random(len(graph), recipe.width, 0.01, recipe.rate)

    def encode(self, nodes: Ints, hidden: Ints) -> torch.Tensor:
        """Vectors of distinct nodes. `hidden` holds the edges that they will be asked to predict."""
        return self.structure.rows(nodes)


class Described(Lookup):
    """Structure, then the mean of the description's word vectors."""

    def __init__(self, recipe: Recipe, graph: LinkGraph, corpus: Corpus, tables: Tables) -> None:
        super().__init__(recipe, graph, corpus, tables)
        self.words, self.width = corpus.words, recipe.width + WORD_WIDTH
        if recipe.word2vec:
            self.vectors = tables.add(corpus.vectors, recipe.word_rate)
        else:
            self.vectors = tables.random(self.words.max() + 1, WORD_WIDTH, WORD_WIDTH**-0.5, recipe.word_rate)

    def encode(self, nodes: Ints, hidden: Ints) -> torch.Tensor:
        description = self.describe(self.words[nodes])
        if self.recipe.tail_dropout and torch.is_grad_enabled():
            cut = self.tables.chance.random(len(nodes)) < self.recipe.tail_dropout
            kept = np.where(cut, self.tables.chance.integers(WORD_WIDTH // 2, WORD_WIDTH, len(nodes)), WORD_WIDTH)
            description = description * tensor(np.arange(WORD_WIDTH) < kept[:, None])
        return torch.cat([super().encode(nodes, hidden), description], dim=1)

    def describe(self, words: Ints) -> torch.Tensor:
        lengths = np.count_nonzero(words, axis=1)
        vectors, places = self._look_up(words[words > 0])
        return functional.embedding_bag(places, vectors, tensor(lengths.cumsum() - lengths), mode="mean")

    def _look_up(self, words: Ints) -> tuple[torch.Tensor, torch.Tensor]:
        """The vectors of the distinct words, and each word's place among them."""
        used = np.zeros(len(self.vectors.values), bool)
        used[words] = True
        return self.vectors.rows(np.flatnonzero(used)), tensor((used.cumsum() - 1)[words])


class Convolved(Described):
    """Structure, then the strongest response of each filter to any two words running."""

    WORDS = 32

    def __init__(self, recipe: Recipe, graph: LinkGraph, corpus: Corpus, tables: Tables) -> None:
        super().__init__(recipe, graph, corpus, tables)
        self.filters = tables.random(2 * WORD_WIDTH, WORD_WIDTH, 0.1, recipe.dense_rate)
        self.output = tables.random(WORD_WIDTH, WORD_WIDTH, 0.1, recipe.dense_rate)

    def describe(self, words: Ints) -> torch.Tensor:
        words = words[:, : self.WORDS]
        vectors, places = self._look_up(words)
        # Each distinct word meets the filters once, which is far cheaper than each window doing so.
        first, second = (vectors @ half for half in self.filters.rows().chunk(2))
        with torch.no_grad():
            responses = functional.embedding(places[:, :-1], first) + functional.embedding(places[:, 1:], second)
            strongest = responses.max(1).indices
        pooled = first.gather(0, places.gather(1, strongest)) + second.gather(0, places.gather(1, strongest + 1))
        return pooled.tanh() @ self.output.rows()
