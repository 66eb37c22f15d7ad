"""Weights that carry their own optimiser, row-wise Adagrad, so that a step costs only the rows that it touched."""

import numpy as np
import torch
from numpy.typing import NDArray

from threatloom.infer.links.graph import Floats, Ints

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensor(array: Ints | Floats | NDArray[np.bool_]) -> torch.Tensor:
    """Whole numbers become indices, and masks become factors."""
    return torch.as_tensor(array, dtype=torch.int64 if array.dtype.kind == "i" else torch.float32, device=DEVICE)


class Table:
    def __init__(self, start: Floats, rate: float) -> None:
        self.values, self.rate = tensor(start).clone(), rate
        self.squares = torch.full((len(start),), 1e-8, device=DEVICE)
        self._lent: list[tuple[torch.Tensor, torch.Tensor]] = []

    def rows(self, places: Ints | None = None) -> torch.Tensor:
        """Distinct rows, or all. The next `step` updates them."""
        index = torch.arange(len(self.values), device=DEVICE) if places is None else tensor(places)
        rows = self.values.index_select(0, index)
        if self.rate and torch.is_grad_enabled():
            self._lent.append((index, rows.requires_grad_()))
        return rows

    def step(self) -> None:
        for index, rows in self._lent:
            if rows.grad is not None:
                squares = self.squares[index] + torch.linalg.vector_norm(rows.grad, dim=1) ** 2 / rows.shape[1]
                self.squares[index] = squares
                moved = rows.detach().addcmul_(rows.grad, squares.rsqrt()[:, None], value=-self.rate)
                self.values.index_copy_(0, index, moved)
        self._lent.clear()


class Tables(list[Table]):
    """All of a model's weights, and its source of chance."""

    chance: np.random.Generator

    def __init__(self) -> None:
        self.chance = np.random.default_rng(0)

    def add(self, start: Floats, rate: float) -> Table:
        self.append(Table(start, rate))
        return self[-1]

    def random(self, rows: int, columns: int, spread: float, rate: float) -> Table:
        return self.add(spread * self.chance.standard_normal((rows, columns), np.float32), rate)

    def state(self) -> dict[str, torch.Tensor]:
        return {f"{part}{n}": getattr(table, part) for n, table in enumerate(self) for part in ("values", "squares")}
