"""A linear-chain CRF over BIO tags: 0 is outside, and each kind then has its beginning and its inside."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from threatloom.extract.learn.encoder import as_array
from threatloom.extract.model.spans import Floats

Run = tuple[int, int, int]
"""First word, last word, kind."""
_FORBIDDEN = -30.0


def tags_of(runs: Iterable[Run], count: int) -> list[int]:
    """Tags cannot nest, so of runs that overlap the first stays."""
    tags = [0] * count
    for first, last, kind in runs:
        if not any(tags[first : last + 1]):
            tags[first : last + 1] = [2 * kind + 1] + [2 * kind + 2] * (last - first)
    return tags


def runs_of(tags: Sequence[int]) -> list[Run]:
    runs: list[Run] = []
    for at, tag in enumerate(tags):
        if tag and tag % 2 == 0 and runs and runs[-1][1:] == (at - 1, tag // 2 - 1):
            runs[-1] = (runs[-1][0], at, runs[-1][2])
        elif tag:
            runs.append((at, at, (tag - 1) // 2))
    return runs


class Crf(nn.Module):
    def __init__(self, kinds: int) -> None:
        super().__init__()
        tags = torch.arange(2 * kinds + 1)
        is_stray = (tags > 0) & (tags % 2 == 0) & ((tags[:, None] + 1) // 2 != tags // 2)
        self.transitions = nn.Parameter(is_stray * _FORBIDDEN)

    def loss(self, emissions: Tensor, tags: Tensor, is_word: Tensor) -> Tensor:
        """The negative log likelihood, eq. 10. A text starts as if after an outside tag."""
        before = nn.functional.pad(tags, (1, 0))[:, :-1]
        score = ((emissions.gather(2, tags[..., None])[..., 0] + self.transitions[before, tags]) * is_word).sum()
        steps, odds = emissions.unbind(1), self.transitions.exp()
        totals = [self.transitions[0] + steps[0]]
        with torch.autocast(emissions.device.type, enabled=False):
            for step in steps[1:]:
                top = totals[-1].detach().amax(1, keepdim=True)
                totals.append(((totals[-1] - top).exp() @ odds).log() + top + step)
        return torch.stack(totals, 1)[range(len(tags)), is_word.sum(1) - 1].logsumexp(1).sum() - score

    def best_tags(self, emissions: Floats) -> list[int]:
        """Viterbi, for one text."""
        transitions = as_array(self.transitions)
        best, sources = transitions[0] + emissions[0], []
        for step in emissions[1:]:
            ways = best[:, None] + transitions
            sources.append(ways.argmax(0))
            best = ways.max(0) + step
        tags = [int(np.argmax(best))]
        for source in reversed(sources):
            tags.append(int(source[tags[-1]]))
        return tags[::-1]
