"""The parts of SAPCL put together, with their losses."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from threatloom.extract.learn.encoder import Encoder, as_array
from threatloom.extract.learn.method import Item, Method
from threatloom.extract.learn.parser import Parse, parse_all
from threatloom.extract.learn.sapcl.decoder import SetDecoder, best_ends, match
from threatloom.extract.learn.sapcl.prototypes import Prototypes
from threatloom.extract.learn.sapcl.syntax import SyntaxAttention, SyntaxConvolution, edges_of
from threatloom.extract.model.card import Recipe
from threatloom.extract.model.passage import Labels, Link, Passage, merge_duplicates
from threatloom.extract.model.pieces import Cut, Integers, batch_of, by_size
from threatloom.extract.model.words import Words

_SIZE = 192
_RELATION_WEIGHT, _CONTRAST_WEIGHT, _FOCUS, _NONE_WEIGHT = 2.0, 0.2, 2.0, 0.25
_FIRST_EXAMPLES = 30


class Prepared(NamedTuple):
    cut: Cut
    parse: Parse | None
    states: list[Tensor]
    """A frozen encoder's, once they are known."""


class Sapcl(Method):
    rate = 7e-4

    def __init__(self, recipe: Recipe, labels: Labels) -> None:
        super().__init__(recipe, labels)
        self.encoder = Encoder(recipe)
        size, relations = self.encoder.size, len(labels.relations)
        layer = {"gat": SyntaxAttention, "gcn": SyntaxConvolution, "none": None}[recipe.syntax]
        self.syntax = nn.ModuleList([layer(_SIZE) for _ in range(recipe.syntax_layers)] if layer else [])
        self.narrow = nn.Linear(size, _SIZE) if layer else nn.Identity()
        self.prototypes = Prototypes(size, _SIZE, relations) if recipe.prototypes else None
        fused = size + _SIZE * (bool(layer) + recipe.prototypes)
        self.fuse = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(fused, size), nn.GELU(), nn.Linear(size, _SIZE), nn.LayerNorm(_SIZE)
        )
        self.decoder = SetDecoder(_SIZE, labels.most_links, relations)

    def prepare(self, passages: Sequence[Passage]) -> list[Item]:
        """A long text is cut where the fewest dependencies cross."""
        texts = [Words.of(passage.text) for passage in passages]
        parses = parse_all(texts) if self.syntax else [None] * len(texts)
        cuts = [
            self.encoder.cutter.cut(words, parse and parse.crossings())
            for words, parse in zip(texts, parses, strict=True)
        ]
        return [
            Item(passage, cut.size, Prepared(cut, parse, []))
            for passage, cut, parse in zip(passages, cuts, parses, strict=True)
        ]

    def study(self, passages: Sequence[Passage]) -> None:
        """The prototypes start as the means of their relations' triples."""
        if self.prototypes is None:
            return
        examples = defaultdict(list)
        for at, passage in enumerate(passages):
            for link in passage.links:
                examples[link.relation].append(at)
        chosen = self.prepare(
            [passages[at] for at in sorted({at for own in examples.values() for at in own[:_FIRST_EXAMPLES]})]
        )
        with torch.no_grad(), self.precision():
            groups = [[chosen[at] for at in group] for group in by_size([item.size for item in chosen], self.budget)]
            found = [
                self._triples(group, self._states(group), [self._gold(item) for item in group]) for group in groups
            ]
            self.prototypes.move(torch.cat([each for each, _ in found]), torch.cat([each for _, each in found]), 0.0)

    def loss(self, items: Sequence[Item]) -> Tensor:
        states = self._states(items)
        relations, ends = self._decode(items, states)
        none = len(self.labels.relations)
        wanted, places, contrasted = np.full(relations.shape[:2], none), [], []
        for row, (item, chances, own_ends) in enumerate(zip(items, as_array(relations), as_array(ends), strict=True)):
            gold, (guessed, _) = self._gold(item), best_ends(own_ends, self.labels.width)
            queries, rows = match(chances, own_ends, guessed if self.recipe.iou_cost else None, gold)
            wanted[row, queries] = gold[rows, 4]
            places += [(row, query, n, gold[at, n]) for query, at in zip(queries, rows, strict=True) for n in range(4)]
            false = [each for each in guessed[chances.argmax(1) != none].tolist() if each not in gold[:, :4].tolist()]
            contrasted.append(np.array([*gold, *([*each, none] for each in false[:2])], np.int64).reshape(-1, 5))
        right = relations.gather(2, self.tensor(wanted)[..., None])[..., 0]
        weights = self.tensor(np.where(wanted == none, _NONE_WEIGHT, 1)) * (1 - right.exp()) ** (
            _FOCUS * self.recipe.focal
        )
        loss = -_RELATION_WEIGHT * (weights * right).sum() - ends[*self.tensor(places).long().view(-1, 4).T].sum()
        if self.prototypes is not None and any(map(len, contrasted)):
            loss = loss + _CONTRAST_WEIGHT * self.prototypes.loss(*self._triples(items, states, contrasted))
        return loss

    def answer(self, items: Sequence[Item]) -> list[Passage]:
        relations, ends = map(as_array, self._decode(items, self._states(items)))
        answers = []
        for (passage, _, (cut, _, _)), chances, own_ends in zip(items, relations[..., :-1], ends, strict=True):
            guessed, sureness = best_ends(own_ends, self.labels.width)
            confidences = np.exp(chances.max(1) + sureness / 2).tolist()
            links = [
                Link(
                    cut.words.span(*four[:2], ""), self.labels.relations[relation], cut.words.span(*four[2:], ""), sure
                )
                for four, relation, sure in zip(guessed, chances.argmax(1), confidences, strict=True)
            ]
            answers.append(Passage(passage.text, links=merge_duplicates(links)))
        return answers

    def _states(self, items: Sequence[Item]) -> Tensor:
        if all(item.prepared.states for item in items):
            return nn.utils.rnn.pad_sequence([item.prepared.states[0] for item in items], batch_first=True)
        self.encoder.train(self.training and not self.recipe.frozen)
        states: Tensor = self.encoder(*map(self.tensor, batch_of([item.prepared.cut for item in items])))
        for item, own in zip(items, states, strict=True) if self.recipe.frozen else ():
            item.prepared.states[:] = [own[: len(item.prepared.cut.places)]]
        return states

    def _decode(self, items: Sequence[Item], states: Tensor) -> tuple[Tensor, Tensor]:
        parts = [states]
        if self.syntax:
            edges = self.tensor(edges_of([item.prepared.parse for item in items], states.shape[1]))
            words = self.narrow(states).flatten(0, 1)
            for layer in self.syntax:
                words = words + layer(words, edges)
            parts.append(words.view(*states.shape[:2], -1))
        if self.prototypes is not None:
            parts.append(self.prototypes(states))
        is_padding = torch.arange(states.shape[1], device=self.device) >= self._lengths(items)[:, None]
        relations, ends = self.decoder(self.fuse(torch.cat(parts, -1)), is_padding)
        return relations, ends

    def _triples(self, items: Sequence[Item], states: Tensor, tables: Sequence[Integers]) -> tuple[Tensor, Tensor]:
        """The embeddings and relations of the triples in each text's table."""
        assert self.prototypes is not None
        padded = nn.utils.rnn.pad_sequence([self.tensor(each) for each in tables], batch_first=True, padding_value=-1)
        is_real = padded[..., 4] >= 0
        embedded = self.prototypes.embed(states, self._lengths(items), padded[..., :4].clamp(min=0))
        return embedded[is_real], padded[..., 4][is_real]

    def _gold(self, item: Item) -> Integers:
        place, relation = item.prepared.cut.words.place, self.labels.relations.index
        rows = [(*place(link.head), *place(link.tail), relation(link.relation)) for link in item.passage.links]
        return np.array(rows, np.int64).reshape(-1, 5)

    def _lengths(self, items: Sequence[Item]) -> Tensor:
        return self.tensor([len(item.prepared.cut.places) for item in items])
