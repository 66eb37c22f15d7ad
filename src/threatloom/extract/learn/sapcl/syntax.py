"""Message passing over typed dependencies."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from threatloom.extract.learn.parser import LABELS, Parse
from threatloom.extract.model.pieces import Integers

_TYPES = 2 * LABELS + 1
"""Each dependency in each direction, and a word's edge to itself."""
_HEADS, _BASES, _TYPE_SIZE = 8, 4, 8


def edges_of(parses: Sequence[Parse], length: int) -> Integers:
    """Rows of receiver, sender and type, with words counted through a batch whose texts are padded to `length`."""
    edges = []
    for row, parse in enumerate(parses):
        for word, (head, dependency) in enumerate(zip(parse.heads, parse.dependencies, strict=True)):
            own, above = row * length + word, row * length + head
            edges.append((own, own, 2 * LABELS))
            if head != word:
                edges += [(own, above, dependency), (above, own, LABELS + dependency)]
    return np.array(edges, np.int64).T


class SyntaxAttention(nn.Module):
    """Eq. 1 and 2: a = softmax((Wq xi . Wk xj + v . (e_r * We [xi, xj])) / sqrt d), and hi = elu(sum a W_r xj).

    Each W_r is a mixture of a few shared matrices.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(size, size), nn.Linear(size, size)
        self.receiver, self.sender = nn.Linear(size, _HEADS * _TYPE_SIZE), nn.Linear(size, _HEADS * _TYPE_SIZE)
        self.types = nn.Embedding(_TYPES, _HEADS * _TYPE_SIZE)
        self.v = nn.Parameter(torch.ones(_HEADS * _TYPE_SIZE))
        self.bases = nn.Linear(size, _BASES * size, bias=False)
        self.mixtures = nn.Embedding(_TYPES, _BASES)
        nn.init.normal_(self.mixtures.weight, std=_BASES**-0.5)

    def forward(self, words: Tensor, edges: Tensor) -> Tensor:
        to, sender, kind = edges
        take = torch.index_select
        alike = take(self.query(words), 0, to) * take(self.key(words), 0, sender)
        typed = self.v * self.types(kind) * (take(self.receiver(words), 0, to) + take(self.sender(words), 0, sender))
        scores = alike.view(len(to), _HEADS, -1).sum(-1) + typed.view(len(to), _HEADS, -1).sum(-1)
        weights = (scores.float() / (words.shape[-1] / _HEADS) ** 0.5).clamp(-20, 20).exp()
        weights = weights / take(_summed(weights, to, len(words)), 0, to)
        bases = take(self.bases(words), 0, sender).view(len(to), _BASES, -1)
        messages = (self.mixtures(kind).to(bases.dtype)[..., None] * bases).sum(1).view(len(to), _HEADS, -1)
        return nn.functional.elu(_summed((weights[..., None] * messages).flatten(1), to, len(words)))


class SyntaxConvolution(nn.Module):
    """The ablation's GCN, which sees the tree but not its types."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.message = nn.Linear(size, size)

    def forward(self, words: Tensor, edges: Tensor) -> Tensor:
        to, sender, _ = edges
        degrees = torch.bincount(to, minlength=len(words))
        messages = self.message(words).index_select(0, sender) * (degrees[to] * degrees[sender]).rsqrt()[:, None]
        return nn.functional.elu(_summed(messages, to, len(words)))


def _summed(values: Tensor, to: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, values.shape[1]).index_add(0, to, values)
