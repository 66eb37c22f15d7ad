"""The relation between two entities, from the words around them."""

import torch
from torch import Tensor, nn

from threatloom.extract.learn.encoder import mean_of_words

_FILTERS, _PLACE, _FAR = 128, 16, 30
_AROUND = 8
"""How many words on either side of each entity are read. Between entities that are further apart, the rest is not."""


class AttentionCnn(nn.Module):
    def __init__(self, size: int, kinds: int, relations: int) -> None:
        super().__init__()
        self.places, self.kinds = nn.Embedding(2 * _FAR + 1, _PLACE), nn.Embedding(kinds, _PLACE)
        self.convolution = nn.Linear(3 * (size + 2 * _PLACE), _FILTERS)
        self.query = nn.Linear(2 * (size + _PLACE), _FILTERS)
        self.classes = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(3 * _FILTERS, 2 * _FILTERS), nn.GELU(), nn.Linear(2 * _FILTERS, relations + 1)
        )

    def forward(self, words: Tensor, pairs: Tensor) -> Tensor:
        """A pair is its text's row, then first word, last word and kind of its head and tail. None comes last."""
        count = words.shape[1]
        row, firsts, lasts, kinds = pairs[:, :1], pairs[:, 1::3], pairs[:, 2::3], pairs[:, 3::3]
        left = firsts.amin(1, keepdim=True) - _AROUND
        right = torch.maximum(firsts.amax(1, keepdim=True) - _AROUND, left + 2 * _AROUND)
        steps = torch.arange(2 * _AROUND, device=pairs.device)
        seen = torch.cat([left + steps, right + steps], 1)
        own = nn.functional.embedding(row * count + seen.clamp(0, count - 1), words.flatten(0, 1))
        distances = (seen[..., None] - lasts[:, None]).clamp(0, _FAR) + (seen[..., None] - firsts[:, None]).clamp(
            -_FAR, 0
        )
        own = torch.cat([own, self.places(distances + _FAR).flatten(2)], -1) * ((seen >= 0) & (seen < count))[..., None]
        features = self.convolution(torch.cat([own[:, :-2], own[:, 1:-1], own[:, 2:]], -1)).relu()
        means = mean_of_words(words.flatten(0, 1)[None], (row * count + firsts)[None], (row * count + lasts + 1)[None])[
            0
        ]
        query = self.query(torch.cat([means, self.kinds(kinds)], -1).flatten(1))
        weights = (features @ query[..., None] / _FILTERS**0.5).softmax(1)
        logits: Tensor = self.classes(torch.cat([features.amax(1), (weights * features).sum(1), query], -1))
        return logits
