"""Reading with a span-pair network: each run of words is scored as an entity, then each pair of entities as a link."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threatloom.extract.model.passage import Labels, Link, Passage, Span, merge_duplicates
from threatloom.extract.model.pieces import Batch, Cut, Integers, batch_of
from threatloom.infer.network import softmax
from threatloom.infer.ranker import sigmoid

Floats = NDArray[np.float32]
MOST_ENTITIES = 48
_FAINT = 0.02


class Network(NamedTuple):
    """The two steps, run by PyTorch or by ONNX Runtime. Both give logits."""

    entities: Callable[[Batch], Sequence[Floats]]
    """Gives the words' states, entities (text, first word, width, kind) and techniques (text, 1 + technique)."""
    links: Callable[[Floats, Integers, Integers], Floats]
    """Takes the states, the batch's words and a `span_table`, and gives the links (text, head, tail, relation)."""


def read_spans(
    network: Network, labels: Labels, known: Sequence[Passage], cuts: Sequence[Cut], least: float = _FAINT
) -> list[Passage]:
    """The entities that are `known` stand, and whatever overlaps them is dropped. So are links below `least`."""
    batch = batch_of(cuts)
    states, entities, techniques = network.entities(batch)
    answers = []
    for passage, cut, scores, chances in zip(known, cuts, sigmoid(entities), softmax(techniques), strict=True):
        found = [each for each in likely_spans(scores, cut, labels) if not any(map(each.overlap, passage.entities))]
        tags = {labels.techniques[at]: float(chances[at + 1]) for at in np.flatnonzero(chances[1:] > _FAINT)}
        answers.append(Passage(passage.text, [*passage.entities, *found], techniques=tags))
    ends = [sum(span.confidence >= least**2 for span in answer.entities) for answer in answers]
    if paired := [at for at, count in enumerate(ends) if count > 1 and labels.relations]:
        spans = [answers[at].entities[:MOST_ENTITIES] for at in paired]
        table = span_table(spans, [cuts[at] for at in paired], labels)
        for at, own, chances in zip(
            paired, spans, network.links(states[paired], batch.words[paired], table), strict=True
        ):
            answers[at].links = _links(own, sigmoid(chances), labels, least)
    return answers


def likely_spans(scores: Floats, cut: Cut, labels: Labels) -> list[Span]:
    """Best first, each with its likeliest kind."""
    best = scores[: len(cut.places)].max(-1)
    found = [
        cut.words.span(first, first + more, labels.kinds[scores[first, more].argmax()], float(best[first, more]))
        for first, more in np.argwhere(best > _FAINT).tolist()
        if first + more < len(cut.places)
    ]
    return sorted(found, key=lambda span: -span.confidence)


def span_table(spans: Sequence[Sequence[Span]], cuts: Sequence[Cut], labels: Labels) -> Integers:
    """Texts by spans by 3: first word, last word, and 1 + kind, which is 0 for padding."""
    table = np.zeros((len(spans), max(map(len, spans)), 3), np.int64)
    for row, (own, cut) in enumerate(zip(spans, cuts, strict=True)):
        for at, span in enumerate(own):
            table[row, at] = (*cut.words.place(span), 1 + labels.kinds.index(span.kind))
    return table


def _links(spans: Sequence[Span], chances: Floats, labels: Labels, least: float) -> list[Link]:
    sure = np.sqrt([span.confidence for span in spans])
    chances = chances[: len(spans), : len(spans)] * np.outer(sure, sure)[..., None]
    links = [
        Link(spans[head], labels.relations[relation], spans[tail], float(chances[head, tail, relation]))
        for head, tail, relation in np.argwhere(chances >= least).tolist()
        if head != tail
    ]
    return merge_duplicates(links, above=0)
