"""The tagger and the relation classifier, which share only their word vectors."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple
from zlib import crc32

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from threatloom.extract.learn.encoder import as_array
from threatloom.extract.learn.method import Item, Method
from threatloom.extract.learn.parser import LABELS, parse_all
from threatloom.extract.learn.pipeline.attention_cnn import AttentionCnn
from threatloom.extract.learn.pipeline.crf import Crf, Run, runs_of, tags_of
from threatloom.extract.learn.pipeline.dictionary import build_dictionary, maximum_match
from threatloom.extract.model.card import Recipe
from threatloom.extract.model.passage import Labels, Link, Passage, Span
from threatloom.extract.model.spans import MOST_ENTITIES
from threatloom.extract.model.words import SHAPES, Words, shape_of

_BUCKETS, _WORD, _SMALL, _HIDDEN = 1 << 15, 96, 16, 128
_LENGTH = 6
"""Of a word's first vector, beside the other features. A word that occurs once starts at zero, as unknown ones are."""
_SIZE = _WORD + 2 * _SMALL


class Prepared(NamedTuple):
    words: Words
    features: Tensor
    """For each word: its bucket, its shape, its part of speech, and its tag in the dictionary."""
    matches: list[Run]


class Pipeline(Method):
    budget, rate = 800, 4e-3

    def __init__(self, recipe: Recipe, labels: Labels) -> None:
        super().__init__(recipe, labels)
        tags = 2 * len(labels.kinds) + 1
        self.vectors = nn.Embedding(_BUCKETS, _WORD)
        self.shapes, self.parts_of_speech = nn.Embedding(SHAPES, _SMALL), nn.Embedding(LABELS, _SMALL)
        self.matched, self.dropout = nn.Embedding(tags, _SMALL), nn.Dropout(0.3)
        self.forwards, self.backwards = (nn.LSTM(_SIZE + _SMALL, _HIDDEN, batch_first=True) for _ in range(2))
        self.emissions = nn.Linear(2 * _HIDDEN, tags)
        self.crf = Crf(len(labels.kinds))
        self.relations = AttentionCnn(_SIZE, len(labels.kinds), len(labels.relations))
        nn.init.zeros_(self.vectors.weight)

    def study(self, passages: Sequence[Passage]) -> None:
        """Builds the dictionary, and starts the word vectors as CBOW's."""
        from gensim.models import Word2Vec

        texts = [Words.of(passage.text, by_character=self.recipe.by_character) for passage in passages]
        self.terms = build_dictionary(passages, texts) if self.recipe.dictionary else {}
        buckets = [[_bucket(word) for word in words.texts] for words in texts]
        cbow = Word2Vec(buckets, vector_size=_WORD, min_count=2, epochs=20, workers=1, seed=self.recipe.seed).wv
        self.vectors.weight.data[cbow.index_to_key] = _LENGTH * normalize(
            self.tensor(cbow.vectors - cbow.vectors.mean(0))
        )

    def prepare(self, passages: Sequence[Passage]) -> list[Item]:
        texts = [Words.of(passage.text, by_character=self.recipe.by_character) for passage in passages]
        parts = (
            [[0] * len(w.texts) for w in texts]
            if self.recipe.by_character
            else [p.parts_of_speech for p in parse_all(texts)]
        )
        items = []
        for passage, words, own_parts in zip(passages, texts, parts, strict=True):
            matches = [(a, b, self.labels.kinds.index(kind)) for a, b, kind in maximum_match(words.texts, self.terms)]
            columns = [list(map(_bucket, words.texts)), list(map(shape_of, words.texts)), own_parts]
            features = self.tensor([*columns, tags_of(matches, len(words.texts))]).T
            items.append(Item(passage, len(words.texts), Prepared(words, features, matches)))
        return items

    def loss(self, items: Sequence[Item]) -> Tensor:
        words, emissions, is_word = self._tag(items)
        runs = [[self._run(item, span) for span in item.passage.entities] for item in items]
        tags = [self.tensor(tags_of(own, item.size)) for item, own in zip(items, runs, strict=True)]
        loss = self.crf.loss(emissions, pad_sequence(tags, batch_first=True), is_word)
        if not self.labels.relations or not (pairs := _pairs(runs)):
            return loss
        linked = {
            (row, item.prepared.words.place(link.head), item.prepared.words.place(link.tail)): link.relation
            for row, item in enumerate(items)
            for link in item.passage.links
        }
        classes = (*self.labels.relations, None)
        wanted = self.tensor([classes.index(linked.get((row, head[:2], tail[:2]))) for row, head, tail in pairs])
        return loss + nn.functional.cross_entropy(self._relate(words, pairs), wanted, reduction="sum")

    def answer(self, items: Sequence[Item]) -> list[Passage]:
        """A term of the dictionary is an entity wherever the tagger found none."""
        words, emissions, _ = self._tag(items)
        runs, answers = [], []
        for item, own in zip(items, as_array(emissions), strict=True):
            runs.append(
                runs_of(tags_of([*runs_of(self.crf.best_tags(own[: item.size])), *item.prepared.matches], item.size))
            )
            spans = [item.prepared.words.span(first, last, self.labels.kinds[kind]) for first, last, kind in runs[-1]]
            answers.append(Passage(item.passage.text, spans))
        if self.labels.relations and (pairs := _pairs(runs)):
            for (row, *ends), chances in zip(
                pairs, as_array(self._relate(words, pairs).softmax(1))[:, :-1], strict=True
            ):
                head, tail = (answers[row].entities[runs[row].index(end)] for end in ends)
                answers[row].links.append(
                    Link(head, self.labels.relations[chances.argmax()], tail, float(chances.max()))
                )
        return answers

    def _tag(self, items: Sequence[Item]) -> tuple[Tensor, Tensor, Tensor]:
        bucket, shape, part, match = pad_sequence([item.prepared.features for item in items], True).unbind(-1)
        is_word = shape > 0
        # In training the dictionary has every answer and every word is known, which later is not so.
        trusted = (
            torch.rand(2, *bucket.shape, 1, device=self.device)
            >= self.tensor([0.1, 0.3]).view(2, 1, 1, 1) * self.training
        )
        words = torch.cat([self.vectors(bucket) * trusted[0], self.shapes(shape), self.parts_of_speech(part)], -1)
        words = self.dropout(words) * is_word[..., None]
        given = torch.cat([words, self.matched(match * trusted[1, ..., 0])], -1)
        # Each text is turned round within its own length, so that no padding comes before it.
        turned = (
            (is_word.sum(1, keepdim=True) - 1 - torch.arange(shape.shape[1], device=self.device)) % shape.shape[1]
        )[..., None]
        with torch.autocast(self.device.type, enabled=False):
            behind = self.backwards(given.take_along_dim(turned, 1))[0].take_along_dim(turned, 1)
            return words, self.emissions(self.dropout(torch.cat([self.forwards(given)[0], behind], -1))), is_word

    def _relate(self, words: Tensor, pairs: Sequence[tuple[int, Run, Run]]) -> Tensor:
        logits: Tensor = self.relations(words, self.tensor([(row, *head, *tail) for row, head, tail in pairs]))
        return logits.float()

    def _run(self, item: Item, span: Span) -> Run:
        first, last = item.prepared.words.place(span)
        return first, last, self.labels.kinds.index(span.kind)


def _bucket(word: str) -> int:
    return crc32(word.lower().encode(errors="replace")) % _BUCKETS


def _pairs(runs: Sequence[Sequence[Run]]) -> list[tuple[int, Run, Run]]:
    return [(row, head, tail) for row, own in enumerate(runs) for head, tail in permutations(own[:MOST_ENTITIES], 2)]
