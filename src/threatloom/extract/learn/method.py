"""What the trainer asks of a method."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from threatloom.extract.model.card import Recipe
from threatloom.extract.model.passage import Labels, Passage
from threatloom.extract.model.pieces import by_size


class Item(NamedTuple):
    passage: Passage
    size: int
    prepared: Any


class Method(nn.Module):
    budget = 640
    """The sum of a batch's sizes."""
    rate = 1e-3

    def __init__(self, recipe: Recipe, labels: Labels) -> None:
        super().__init__()
        self.recipe, self.labels = recipe, labels
        self.terms: dict[str, str] = {}
        """A dictionary, which is saved with the weights."""

    def study(self, passages: Sequence[Passage]) -> None:
        """Called once with all the training data, before any is prepared."""

    def prepare(self, passages: Sequence[Passage]) -> list[Item]:
        raise NotImplementedError

    def loss(self, items: Sequence[Item]) -> Tensor:
        """Summed over the items."""
        raise NotImplementedError

    def answer(self, items: Sequence[Item]) -> list[Passage]:
        """From the texts alone, with every link that is not very unlikely."""
        raise NotImplementedError

    def answer_all(self, items: Sequence[Item]) -> list[Passage]:
        self.eval()
        answers: dict[int, Passage] = {}
        with torch.no_grad(), self.precision():
            for group in by_size([item.size for item in items], 2 * self.budget):
                answers.update(zip(group, self.answer([items[at] for at in group]), strict=True))
        return [answers[at] for at in range(len(items))]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def precision(self) -> torch.autocast:
        """bfloat16 where the hardware has it. Elsewhere it is emulated, and slower."""
        has_it = torch.cuda.is_bf16_supported() if self.device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
        return torch.autocast(self.device.type, torch.bfloat16, enabled=has_it)
