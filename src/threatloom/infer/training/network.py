"""The text network in PyTorch, and its weights in the form that `infer.network` runs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from threatloom.infer.network import DILATIONS, HEADS, TAGS
from threatloom.infer.tokens import HINT_BUCKETS, SHAPES

WORD, STATE, FEATURES, HINT, HIDDEN = 128, 128, 768, 64, 512
DROPOUT = 0.2


class Batch(NamedTuple):
    words: Tensor
    shapes: Tensor
    hints: Tensor
    """Each has a row for each text, padded with 0; hints with -1."""


class TextNetwork(nn.Module):
    def __init__(self, words: int, labels: Mapping[str, int]) -> None:
        super().__init__()
        self.words = nn.Embedding(words, WORD)
        self.shapes = nn.Embedding(SHAPES, WORD)
        self.hints = nn.Embedding(HINT_BUCKETS, HINT)
        self.layers = nn.ModuleList(nn.Linear(3 * (STATE if n else WORD), STATE) for n in range(len(DILATIONS)))
        self.tags = nn.Linear(STATE, TAGS)
        self.features = nn.Linear(STATE, FEATURES)
        self.hidden = nn.Linear(FEATURES + HINT, HIDDEN)
        self.weaknesses, self.metrics, self.products = (nn.Linear(HIDDEN, labels[head]) for head in HEADS)
        for table, spread in ((self.words, 0.2), (self.shapes, 0.2), (self.hints, 0.01)):
            nn.init.normal_(table.weight, std=spread)
        nn.init.constant_(self.products.bias, -7)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        present = (batch.words > 0)[..., None]
        states = (self.words(batch.words) + self.shapes(batch.shapes)) * present
        if torch.is_autocast_enabled(states.device.type):
            states = states.bfloat16()
        for layer, (linear, step) in enumerate(zip(self.layers, DILATIONS, strict=True)):
            padded = functional.pad(states, (0, 0, step, step))
            found = linear(torch.cat([padded[:, : -2 * step], states, padded[:, 2 * step :]], -1)).relu() * present
            states = states + found if layer else found
        hints = (self.hints(batch.hints.clamp(min=0)) * (batch.hints >= 0)[..., None]).sum(1)
        joined = torch.cat([self._pool(states, present).relu().float(), hints], -1)
        hidden = self.hidden(functional.dropout(joined, DROPOUT, self.training)).relu()
        hidden = functional.dropout(hidden, DROPOUT / 2, self.training)
        return {"tags": self.tags(states).float()} | {head: getattr(self, head)(hidden).float() for head in HEADS}

    def _pool(self, states: Tensor, present: Tensor) -> Tensor:
        # Padding takes the first token's state, so that it never wins and the wide layer needs no mask.
        features = self.features(torch.where(present, states, states[:, :1]))
        wide = features[:, None].permute(0, 3, 1, 2)  # pooling is fastest with the channels last in memory
        return functional.max_pool2d(wide, (1, states.shape[1])).flatten(1)

    def export(self) -> dict[str, Any]:
        weights: dict[str, Any] = {name: value.cpu().numpy() for name, value in self.state_dict().items()}
        for table in ("words", "shapes", "hints"):
            rows = weights[f"{table}.weight"]
            scale = np.abs(rows).max(1, keepdims=True) / 127 + 1e-12
            weights[f"{table}.weight"], weights[f"{table}.scale"] = np.round(rows / scale).astype(np.int8), scale
        return {name: value.copy() for name, value in weights.items()}
