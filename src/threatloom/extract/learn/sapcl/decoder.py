"""The set decoder: each query gives one triple or none, all at once."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from threatloom.extract.model.pieces import Integers
from threatloom.extract.model.spans import Floats

_POINTER = 64


class SetDecoder(nn.Module):
    def __init__(self, size: int, queries: int, relations: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(queries, size))
        layer = nn.TransformerDecoderLayer(size, 8, 2 * size, 0.0, "gelu", batch_first=True, norm_first=True)
        self.layers = nn.TransformerDecoder(layer, 2, nn.LayerNorm(size))
        self.relations = nn.Linear(size, relations + 1)
        self.of_query, self.of_word = nn.Linear(size, 4 * _POINTER), nn.Linear(size, 4 * _POINTER, bias=False)
        self.v = nn.Parameter(torch.randn(4, _POINTER) / 4)

    def forward(self, words: Tensor, is_padding: Tensor) -> tuple[Tensor, Tensor]:
        """Log probabilities of the relations, the last being none; and by eq. 4, of the four ends at each word."""
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
            asked = self.layers(self.queries.expand(len(words), -1, -1), words, memory_key_padding_mask=is_padding)
        met = (self.of_query(asked)[:, :, None] + self.of_word(words)[:, None]).tanh().unflatten(-1, (4, _POINTER))
        ends = (met * self.v.to(met.dtype)).sum(-1).float().masked_fill(is_padding[:, None, :, None], -1e4)
        return self.relations(asked).float().log_softmax(-1), ends.log_softmax(2).transpose(2, 3)


def best_ends(ends: Floats, width: int) -> tuple[Integers, Floats]:
    """For each query: the first and last word of its head and of its tail, and their log probability."""
    count = ends.shape[-1]
    lasts = np.pad(ends[:, 1::2], ((0, 0), (0, 0), (0, width)), constant_values=-1e4)
    scores = (ends[:, ::2, :, None] + np.stack([lasts[..., n : n + count] for n in range(width)], -1)).reshape(
        len(ends), 2, -1
    )
    first, more = np.divmod(scores.argmax(-1), width)
    return np.stack([first, first + more], -1).reshape(-1, 4), scores.max(-1).sum(-1)


def match(relations: Floats, ends: Floats, guessed: Integers | None, gold: Integers) -> tuple[Integers, Integers]:
    """Queries, and the rows of `gold` (four ends and a relation) that they stand for.

    SPN's cost is the probability of each part. Given the `guessed` ends, eq. 5 is added to it: alone, it could not tell
    apart queries that do not yet overlap their triple.
    """
    cost = -np.exp(relations[:, gold[:, 4]]) - sum(np.exp(ends[:, n, gold[:, n]]) for n in range(4))
    if guessed is not None:
        cost = (
            cost - relations[:, gold[:, 4]] - sum(0.5 * _iou(guessed[:, n : n + 2], gold[:, n : n + 2]) for n in (0, 2))
        )
    queries, rows = linear_sum_assignment(cost)
    return queries, rows


def _iou(one: Integers, other: Integers) -> NDArray[np.float64]:
    shared = np.minimum.outer(one[:, 1], other[:, 1]) - np.maximum.outer(one[:, 0], other[:, 0]) + 1
    whole = np.maximum.outer(one[:, 1], other[:, 1]) - np.minimum.outer(one[:, 0], other[:, 0]) + 1
    return np.asarray(shared.clip(0) / whole)
