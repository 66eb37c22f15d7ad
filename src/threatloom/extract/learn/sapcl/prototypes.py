"""One moving prototype for each relation, and one for the decoder's false triples."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from threatloom.extract.learn.encoder import mean_of_words

_TEMPERATURE, _MOMENTUM = 0.07, 0.99


def momentum(counts: Tensor) -> Tensor:
    """Higher for a relation with few examples in the batch, as the paper's text says. Its formula does the reverse."""
    return _MOMENTUM + (1 - _MOMENTUM) / (counts + 1)


class Prototypes(nn.Module):
    centres: Tensor

    def __init__(self, size: int, own_size: int, relations: int) -> None:
        super().__init__()
        self.project = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(4 * size, own_size), nn.GELU(), nn.Linear(own_size, own_size)
        )
        self.word = nn.Linear(size, own_size)
        self.register_buffer("centres", normalize(torch.randn(relations + 1, own_size)))

    def embed(self, states: Tensor, lengths: Tensor, ends: Tensor) -> Tensor:
        """z = MLP(head, tail, the words from one to the other, the whole text). `ends` is texts by triples by 4."""
        head, head_end, tail, tail_end = ends.unbind(-1)
        starts = torch.stack([head, tail, torch.minimum(head, tail), 0 * head], -1)
        lasts = torch.stack(
            [head_end, tail_end, torch.maximum(head_end, tail_end), 0 * head + lengths[:, None] - 1], -1
        )
        return normalize(self.project(mean_of_words(states, starts, lasts + 1).flatten(2)).float(), dim=-1)

    def loss(self, triples: Tensor, relations: Tensor) -> Tensor:
        """Eq. 8, and then eq. 3."""
        loss = cross_entropy((triples @ self.centres.clone().T).float() / _TEMPERATURE, relations, reduction="sum")
        counts = torch.bincount(relations, minlength=len(self.centres))[:, None]
        self.move(triples.detach(), relations, momentum(counts))
        return loss

    def move(self, triples: Tensor, relations: Tensor, kept: Tensor | float) -> None:
        counts = torch.bincount(relations, minlength=len(self.centres))[:, None]
        means = torch.zeros_like(self.centres).index_add(0, relations, triples) / counts.clamp(min=1)
        self.centres = torch.where(counts > 0, normalize(kept * self.centres + (1 - kept) * means), self.centres)

    def forward(self, states: Tensor) -> Tensor:
        """Each word as a mixture of the prototypes. No labelled triple of the text at hand has a part in it."""
        return (normalize(self.word(states), dim=-1) @ self.centres.T / _TEMPERATURE).softmax(-1) @ self.centres
