"""A second reading of the network's hidden layer: the vector that NVD's analysts would give.

Most recent flaws are scored only by their CNAs, so the network's own head follows those.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from threatloom.infer.model import Model
from threatloom.infer.network import Network
from threatloom.infer.stated import Stated
from threatloom.infer.tokens import HINTED, hints

FLAWS, STEPS, BATCH = 36_000, 900, 256
_OTHER_FACTS = [field for field in HINTED if field != "metrics"]


def fit_nvd_head(model: Model, flaws: Sequence[Stated]) -> dict[str, Any]:
    """It starts from the network's own head, and learns from the newest flaws that NVD scored."""
    places = {label: place for place, label in enumerate(model.labels["metrics"])}
    scored = sorted((f for f in flaws if f.scored_by_nvd and f.metrics in places), key=lambda f: f.published)[-FLAWS:]
    weight, bias = (torch.tensor(model.weights[f"metrics.{part}"], requires_grad=True) for part in ("weight", "bias"))
    if scored:
        hidden, targets = _hidden(model, scored), torch.tensor([places[flaw.metrics] for flaw in scored])
        optimiser = torch.optim.Adam([weight, bias])
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=STEPS)
        for drawn in torch.multinomial(torch.linspace(1, 4, len(scored)), STEPS * BATCH, True).view(STEPS, BATCH):
            scores = functional.linear(functional.dropout(hidden[drawn], 0.2), weight, bias)
            optimiser.zero_grad()
            functional.cross_entropy(scores, targets[drawn]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
    return {"nvd.weight": weight.detach().numpy(), "nvd.bias": bias.detach().numpy()}


def _hidden(model: Model, flaws: Sequence[Stated]) -> torch.Tensor:
    """One flaw in four is read with its other facts."""
    network, rows = Network(model.weights), []
    for start in range(0, len(flaws), 32):
        batch = flaws[start : start + 32]
        hinted = [hints(flaw, () if place % 4 else _OTHER_FACTS) for place, flaw in enumerate(batch)]
        rows += [each.hidden for each in network.read([model.lexicon.encode(flaw.text) for flaw in batch], hinted)]
    return torch.from_numpy(np.stack(rows))
