"""Flaws as batches for the text network, with their targets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np
import torch
from torch import Tensor

from threatloom.infer.network import HEADS
from threatloom.infer.stated import Stated
from threatloom.infer.tokens import HINTED, TOKEN, UNKNOWN, Ints, Lexicon, hints
from threatloom.infer.training.network import Batch
from threatloom.infer.training.tagging import UNLABELLED, tags_of

BATCH = 128
WORDS = 24_000
LABELS = {"weaknesses": 400, "metrics": 600, "products": 1200}
WORD_DROPOUT, NAME_DROPOUT = 0.05, 0.3
"""How often a word is hidden; and how often all of a text's names are, so that the tagger can find new ones."""
_GIVES_AWAY = {"weaknesses": {"weaknesses"}, "metrics": {"metrics"}, "products": {"products", "relayed"}}


def ages(flaws: Sequence[Stated]) -> np.ndarray:
    """In years, before the newest of the bulk of them."""
    days = np.array([date.fromisoformat(flaw.published).toordinal() for flaw in flaws])
    return np.maximum(np.quantile(days, 0.97) - days, 0) / 365  # type: ignore[no-any-return]


def labels_of(flaw: Stated, head: str) -> list[str]:
    stated = getattr(flaw, head)
    return stated if isinstance(stated, list) else [stated] * bool(stated)


def choose_words(flaws: Sequence[Stated]) -> list[str]:
    counts = Counter(word for flaw in flaws for word in set(TOKEN.findall(flaw.text.lower())))
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    return [word for word in ranked if counts[word] > 1 and not ("." in word[1:] and counts[word] < 500)][:WORDS]


def choose_labels(flaws: Sequence[Stated], head: str) -> list[str]:
    weights: Counter[str] = Counter()
    for flaw, weight in zip(flaws, 0.5 ** (ages(flaws) / 2), strict=True):
        labels = labels_of(flaw, head)
        for label in labels:
            weights[label] += weight / len(labels) ** 0.5
    return [label for label, _ in weights.most_common(LABELS[head])]


class Lessons:
    def __init__(self, flaws: Sequence[Stated], lexicon: Lexicon, labels: dict[str, list[str]]) -> None:
        self._flaws = flaws
        self._ages = ages(flaws)
        self._repeats = np.array(list(map(Counter(flaw.text for flaw in flaws).get, (flaw.text for flaw in flaws))))
        self._places = {head: {label: place for place, label in enumerate(labels[head])} for head in HEADS}
        self._texts, self._tags = [], []
        for flaw in flaws:
            text = lexicon.encode(flaw.text)
            self._tags.append(tags_of(flaw, text.tokens))
            self._texts.append(text._replace(tokens=[]))
        self._lengths = np.array([len(text.words) for text in self._texts])

    def batches(
        self, count: int, half_life: float, among: int, random: np.random.Generator
    ) -> Iterator[tuple[Batch, dict[str, Tensor]]]:
        """Draw from the first `among` flaws, newer ones more often, since labelling habits drift."""
        weights = (0.5 ** (self._ages / half_life) / np.sqrt(self._repeats))[:among]
        marks = (np.arange(count * BATCH) + random.random()) * weights.sum() / (count * BATCH)
        drawn = random.permutation(np.minimum(np.searchsorted(np.cumsum(weights), marks), among - 1))
        for start in range(0, len(drawn), 50 * BATCH):
            pool = drawn[start : start + 50 * BATCH]
            alike = pool[np.argsort(self._lengths[pool])]
            for chosen in random.permutation(alike.reshape(-1, BATCH)):
                yield self._batch(chosen, random)

    def _batch(self, chosen: Ints, random: np.random.Generator) -> tuple[Batch, dict[str, Tensor]]:
        texts, flaws = [self._texts[place] for place in chosen], [self._flaws[place] for place in chosen]
        words, shapes = (_padded([text[field] for text in texts], 0) for field in (1, 2))
        tags = _padded([self._tags[place] for place in chosen], UNLABELLED)
        nameless = random.random(len(chosen)) < NAME_DROPOUT
        hidden = (random.random(words.shape) < WORD_DROPOUT) | (nameless[:, None] & (tags > 0) & (words > 300))
        words[hidden & (words > 0)] = UNKNOWN

        # Most are read with no hint. A target counts only where no hint gives it away.
        shown = (random.random((len(chosen), len(HINTED))) < 0.5) & (random.random((len(chosen), 1)) < 0.3)
        fields = [[field for field, show in zip(HINTED, row, strict=True) if show] for row in shown]
        targets = {"tags": torch.from_numpy(tags)}
        for head, places in self._places.items():
            target = np.zeros((len(chosen), len(places) + 1), np.float32)  # the last column: it has some label
            for row, flaw in enumerate(flaws):
                if _GIVES_AWAY[head].isdisjoint(fields[row]) and (labels := labels_of(flaw, head)):
                    target[row, [-1, *(places[label] for label in labels if label in places)]] = 1
            targets[head] = torch.from_numpy(target)
        hinted = _padded([np.array(hints(*each)) for each in zip(flaws, fields, strict=True)], -1, 1)
        return Batch(*map(torch.from_numpy, (words, shapes, hinted))), targets


def _padded(rows: Sequence[Ints], filler: int, multiple: int = 8) -> Ints:
    """Few distinct widths let the matrix library reuse its plans."""
    padded = np.full((len(rows), -(-max(map(len, rows)) // multiple) * multiple), filler, np.int64)
    for place, row in enumerate(rows):
        padded[place, : len(row)] = row
    return padded
