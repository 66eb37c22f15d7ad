"""The `spans` method: entities, links and techniques from one encoder."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, gelu, normalize

from threatloom.extract.learn.encoder import Encoder, as_array, at_words, mean_of_words
from threatloom.extract.learn.method import Item, Method
from threatloom.extract.model.card import Recipe
from threatloom.extract.model.passage import RELATIONS, TECHNIQUES, Labels, Passage, Span
from threatloom.extract.model.pieces import Batch, Integers, batch_of
from threatloom.extract.model.spans import MOST_ENTITIES, Floats, Network, likely_spans, read_spans, span_table
from threatloom.extract.model.words import Words

_SPAN, _PAIR = 128, 192
_RARE = -5.0
"""The first logit of every entity and link, since nearly no run of words is one."""
_FAR = 12
_FIRST_EXAMPLES = 4


class EntityScorer(nn.Module):
    """Scores each span by its ends, their neighbours, its mean and its width; and the whole text for techniques."""

    def __init__(self, recipe: Recipe, labels: Labels) -> None:
        super().__init__()
        self.encoder = Encoder(recipe)
        size = self.encoder.size
        self.parts = nn.Sequential(nn.Dropout(0.1), nn.Linear(size, 5 * _SPAN))
        self.widths = nn.Parameter(torch.zeros(labels.width, _SPAN))
        self.sentences = nn.Embedding(8, size)
        self.kinds = nn.Linear(_SPAN, len(labels.kinds))
        self.attention = nn.Linear(size, 1)
        self.techniques = nn.Linear(size, 1 + len(labels.techniques))
        nn.init.zeros_(self.sentences.weight)
        nn.init.zeros_(self.attention.weight)
        nn.init.constant_(self.kinds.bias, _RARE)

    def forward(self, pieces: Tensor, shapes: Tensor, words: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        sentence, is_word = words[..., 2], words[..., :1] > 0
        is_last = sentence == sentence.amax(1, keepdim=True)
        states = self.encoder(pieces, shapes, words) + self.sentences(sentence.clamp(max=3) + 4 * is_last) * is_word
        width, count = len(self.widths), states.shape[1]
        first, before, last, after, inside = nn.functional.pad(self.parts(states) * is_word, (0, 0, 1, width)).chunk(
            5, -1
        )
        opening, closing, sums = first[:, 1:] + before[:, :-1], last[:, 1:-1] + after[:, 2:], inside.float().cumsum(1)
        spans = [
            closing[:, n : n + count] + ((sums[:, n + 1 : n + 1 + count] - sums[:, :count]) / (n + 1)).to(closing.dtype)
            for n in range(width)
        ]
        entities = self.kinds(gelu(torch.stack(spans, 2) + opening[:, :count, None] + self.widths.to(closing.dtype)))
        weights = self.attention(states).masked_fill(~is_word, -1e4).softmax(1)
        return states, entities, self.techniques((weights * states).sum(1))


class LinkScorer(nn.Module):
    """The entities attend to each other. Each pair then also sees its reverse, and its rivals for either end."""

    def __init__(self, size: int, labels: Labels) -> None:
        super().__init__()
        self.parts = nn.Sequential(nn.Dropout(0.1), nn.Linear(size, 4 * _PAIR))
        self.kinds = nn.Embedding(1 + len(labels.kinds), _PAIR)
        self.norm = nn.LayerNorm(_PAIR)
        self.company = nn.Linear(_PAIR, 3 * _PAIR)
        self.ends = nn.Linear(2 * _PAIR, 4 * _PAIR)
        self.distances = nn.Embedding(3 * (2 * _FAR + 1), _PAIR)
        self.own, self.rivals = nn.Linear(_PAIR, 2 * _PAIR), nn.Linear(_PAIR, 2 * _PAIR)
        self.relations = nn.Linear(_PAIR, len(labels.relations))
        nn.init.normal_(self.kinds.weight, std=0.2)
        nn.init.normal_(self.distances.weight, std=0.1)
        nn.init.constant_(self.relations.bias, _RARE)

    def forward(self, states: Tensor, words: Tensor, spans: Tensor) -> Tensor:
        start, end, kind = spans[..., 0], spans[..., 1], spans[..., 2]
        first, last, inside, context = self.parts(states).chunk(4, -1)
        own = at_words(first, start) + at_words(last, end) + mean_of_words(inside, start, end + 1) + self.kinds(kind)
        own = self.norm(own)
        query, key, value = self.company(own).chunk(3, -1)
        weights = (query @ key.transpose(1, 2) / _PAIR**0.5).masked_fill(kind[:, None] == 0, -1e4).softmax(-1)
        head, tail, left, right = self.ends(torch.cat([own, weights @ value], -1)).chunk(4, -1)
        between = mean_of_words(
            context, torch.minimum(end[:, :, None], end[:, None]) + 1, torch.maximum(start[:, :, None], start[:, None])
        )
        pairs = head[:, :, None] + tail[:, None] + left[:, :, None] * right[:, None]
        pairs = gelu(pairs + (between + self._distances(words, spans)).to(pairs.dtype))
        real = pairs * ((kind[:, :, None] > 0) & (kind[:, None] > 0))[..., None]
        forward, reverse = self.own(pairs).chunk(2, -1)
        of_head, of_tail = self.rivals(real.amax(2))[..., :_PAIR], self.rivals(real.amax(1))[..., _PAIR:]
        pairs = pairs + gelu(forward + reverse.transpose(1, 2) + of_head[:, :, None] + of_tail[:, None])
        logits: Tensor = self.relations(pairs)
        return logits

    def _distances(self, words: Tensor, spans: Tensor) -> Tensor:
        """In words, on a logarithmic scale; in sentences; and in entities of the head's kind that lie between."""
        start, end, kind = spans[..., 0], spans[..., 1], spans[..., 2]
        gap = (start[:, None] - end[:, :, None]).clamp(min=0) - (start[:, :, None] - end[:, None]).clamp(min=0)
        sentence = words[..., 2].gather(1, start)
        earlier = ((kind[:, :, None] == kind[:, None]).float() @ (end[:, :, None] < start[:, None]).float()).long()
        own = (earlier * (start[:, :, None] == start[:, None])).amax(2, keepdim=True)
        measures = [(gap.sign() * 2 * gap.abs().add(1).float().log()).long(), sentence[:, None] - sentence[:, :, None]]
        places = [
            each.clamp(-_FAR, _FAR) + _FAR + n * (2 * _FAR + 1) for n, each in enumerate([*measures, earlier - own])
        ]
        total: Tensor = self.distances(places[0]) + self.distances(places[1]) + self.distances(places[2])
        return total


class SpanPairs(Method):
    def __init__(self, recipe: Recipe, labels: Labels) -> None:
        super().__init__(recipe, labels)
        self.entities = EntityScorer(recipe, labels)
        self.links = LinkScorer(self.entities.encoder.size, labels)

    def study(self, passages: Sequence[Passage]) -> None:
        """Each technique's weights start as the mean of a few of its texts, since most have few to learn from."""
        examples = [
            [each for each in passages if name in each.techniques][-_FIRST_EXAMPLES:] for name in self.labels.techniques
        ]
        with torch.no_grad(), self.precision():
            batches = (batch_of([item.prepared for item in self.prepare(own)]) for own in examples)
            if sums := [self.entities.encoder(*map(self.tensor, batch)).float().sum(1) for batch in batches]:
                means = torch.stack([normalize(each).mean(0) for each in sums])
                self.entities.techniques.weight[1:] = 3 * normalize(means - means.mean(0))

    def prepare(self, passages: Sequence[Passage]) -> list[Item]:
        cuts = [self.entities.encoder.cutter.cut(Words.of(passage.text)) for passage in passages]
        return [Item(passage, cut.size, cut) for passage, cut in zip(passages, cuts, strict=True)]

    def answer(self, items: Sequence[Item]) -> list[Passage]:
        texts = [Passage(item.passage.text) for item in items]
        return read_spans(Network(self._entities, self._links), self.labels, texts, [item.prepared for item in items])

    def loss(self, items: Sequence[Item]) -> Tensor:
        pieces, shapes, words = map(self.tensor, batch_of([item.prepared for item in items]))
        states, entities, techniques = self.entities(pieces, shapes, words)
        loss = self._entity_loss(items, entities) + self._technique_loss(items, techniques)
        if rows := [
            at for at, item in enumerate(items) if item.passage.is_complete(RELATIONS) and self.labels.relations
        ]:
            scores = as_array(entities.detach()[rows].sigmoid())
            loss = loss + self._link_loss([items[at] for at in rows], states[rows], words[rows], scores)
        return loss

    def _entity_loss(self, items: Sequence[Item], logits: Tensor) -> Tensor:
        """A kind that a corpus does not mark is not learned from it, except that a marked span is of no other kind."""
        wanted, counted = np.zeros((2, *logits.shape), np.float32)
        for row, (passage, _, cut) in enumerate(items):
            count = len(cut.places)
            fits = np.add.outer(np.arange(count), np.arange(self.labels.width)) < count
            counted[row, :count] = fits[..., None] * np.array([passage.is_complete(kind) for kind in self.labels.kinds])
            for span in passage.entities:
                first, last = cut.words.place(span)
                if last - first < self.labels.width:
                    wanted[row, first, last - first, self.labels.kinds.index(span.kind)] = 1
                    counted[row, first, last - first] = span.confidence
        return binary_cross_entropy_with_logits(
            logits.float(), self.tensor(wanted), self.tensor(counted), reduction="sum"
        )

    def _technique_loss(self, items: Sequence[Item], logits: Tensor) -> Tensor:
        wanted = np.zeros(logits.shape, np.float32)
        for row, (passage, _, _) in enumerate(items):
            wanted[row, 0] = passage.is_complete(TECHNIQUES) and not passage.techniques
            for technique in passage.techniques:
                wanted[row, 1 + self.labels.techniques.index(technique)] = 1 / len(passage.techniques)
        return -(logits.float().log_softmax(-1) * self.tensor(wanted)).sum()

    def _link_loss(self, items: Sequence[Item], states: Tensor, words: Tensor, scores: Floats) -> Tensor:
        """Among the marked entities and the network's own mistakes. The same words at another place do not count."""
        spans = [self._candidates(item, own) for item, own in zip(items, scores, strict=True)]
        if not any(spans):
            return states.new_zeros(())
        logits = self.links(states, words, self.tensor(span_table(spans, [i.prepared for i in items], self.labels)))
        wanted, counted = np.zeros((2, *logits.shape), np.float32)
        for row, ((passage, _, _), own) in enumerate(zip(items, spans, strict=True)):
            counted[row, : len(own), : len(own)] = 1 - np.eye(len(own))[..., None]
            texts = np.array([passage.text[span.start : span.end] for span in own])
            places = {span[:2]: at for at, span in enumerate(own)}
            for head, relation, tail in map(passage.triple, passage.links):
                counted[row, : len(own), : len(own), self.labels.relations.index(relation)] *= ~np.outer(
                    texts == head, texts == tail
                )
            for link in passage.links:
                if link.head[:2] in places and link.tail[:2] in places:
                    at = row, places[link.head[:2]], places[link.tail[:2]], self.labels.relations.index(link.relation)
                    wanted[at] = counted[at] = 1
        return binary_cross_entropy_with_logits(
            logits.float(), self.tensor(wanted), self.tensor(counted), reduction="sum"
        )

    def _candidates(self, item: Item, scores: Floats) -> list[Span]:
        marked, guessed = item.passage.entities, likely_spans(scores, item.prepared, self.labels)
        spans = {item.prepared.words.place(span): span for span in [*guessed[: 4 + 2 * len(marked)], *marked]}
        return sorted(spans.values(), key=lambda span: span not in marked)[:MOST_ENTITIES]

    def _entities(self, batch: Batch) -> list[Floats]:
        return list(map(as_array, self.entities(*map(self.tensor, batch))))

    def _links(self, *inputs: Floats | Integers) -> Floats:
        return as_array(self.links(*map(self.tensor, inputs)))
