"""The text network, run with NumPy. `training/network.py` is the same function in PyTorch.

Words pass through convolutions, which tag names and are then pooled. The pooled features and the hints meet in one
hidden layer, from which weakness, CVSS vector and well-known product are read.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from threatloom.infer.tokens import Encoded, Floats, Ints

VENDOR, PRODUCT, INSIDE = 1, 3, 1
"""The tags that start a name. Adding `INSIDE` gives the tag that goes on with one; 0 is outside any."""
TAGS = 5
DILATIONS = (1, 2, 4)
HEADS = ("weaknesses", "metrics", "products")
_COMMONEST = 20


class Reading(NamedTuple):
    encoded: Encoded
    tags: Floats
    """Log probabilities, a row for each token."""
    features: Floats
    """Before pooling."""
    hidden: Floats
    weaknesses: Floats
    metrics: Floats
    """These two are distributions over the model's labels."""
    products: Floats
    """Log odds of each."""


class Network:
    def __init__(self, weights: Mapping[str, Any]) -> None:
        self._weights = weights

    def read(self, texts: Sequence[Encoded], hints: Sequence[Sequence[int]]) -> list[Reading]:
        """The texts are laid end to end, with gaps so wide that none sees another."""
        gap = max(DILATIONS)
        lengths = np.array([len(text.words) for text in texts])
        ends = np.cumsum(lengths + gap)
        starts = ends - lengths
        words, shapes = np.zeros((2, ends[-1] + gap), np.int64)
        for text, start, end in zip(texts, starts, ends, strict=True):
            words[start:end], shapes[start:end] = text.words, text.shapes
        present = (words > 0)[:, None]
        states = (self._rows("words", words) + self._rows("shapes", shapes)) * present
        for layer, step in enumerate(DILATIONS):
            around = np.hstack([np.roll(states, step, 0), states, np.roll(states, -step, 0)])
            found = np.maximum(self._linear(f"layers.{layer}", around), 0) * present
            states = states + found if layer else found
        tags = np.log(softmax(self._linear("tags", states)) + 1e-12)
        features = self._linear("features", states)

        pooled = np.stack([features[start:end].max(0) for start, end in zip(starts, ends, strict=True)])
        hinted = np.stack([self._rows("hints", np.array(each)).sum(0) for each in hints])
        hidden = np.maximum(self._linear("hidden", np.hstack([np.maximum(pooled, 0), hinted])), 0)
        weaknesses, metrics, products = (self._linear(head, hidden) for head in HEADS)
        rows = zip(texts, starts, ends, hidden, softmax(weaknesses), softmax(metrics), products, strict=True)
        return [Reading(text, tags[start:end], features[start:end], *rest) for text, start, end, *rest in rows]

    def credit(self, reading: Reading, head: str, label: int) -> Floats:
        """How much each token adds to a label's score, over that of the commonest labels: gradient times input."""
        weights = self._weights
        rows, active = weights[f"{head}.weight"], np.flatnonzero(reading.hidden)
        wanted = rows[label, active] - rows[:_COMMONEST].mean(0)[active]
        pooled = reading.features.max(0)
        shares = (wanted @ weights["hidden.weight"][active])[: len(pooled)] * np.maximum(pooled, 0)
        credit: Floats = (reading.features == pooled) @ shares
        return credit

    def _rows(self, table: str, rows: Ints) -> Floats:
        """Tables stay in 8 bits, with a scale for each row."""
        found: Floats = self._weights[f"{table}.weight"][rows] * self._weights[f"{table}.scale"][rows]
        return found

    def _linear(self, name: str, inputs: Floats) -> Floats:
        outputs: Floats = inputs @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs


def softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)  # type: ignore[no-any-return]
