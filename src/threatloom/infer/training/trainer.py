"""Teaching the text network, on a GPU where there is one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from threatloom.errors import DownloadError
from threatloom.infer.tokens import UNKNOWN
from threatloom.infer.training.lessons import BATCH, Lessons
from threatloom.infer.training.network import WORD, Batch, TextNetwork

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LEARNING_RATE = 3e-3
PRODUCT_LOSS, TAG_LOSS = 0.3, 0.25


def starting_words(words: Sequence[str]) -> Tensor:
    """Each word as the mean of its pieces in the base model's first layer, turned onto their principal axes."""
    from transformers import AutoModel, AutoTokenizer

    try:
        tokenizer, base = AutoTokenizer.from_pretrained(BASE_MODEL), AutoModel.from_pretrained(BASE_MODEL)
    except OSError as error:
        raise DownloadError(f"training starts from {BASE_MODEL}, which could not be fetched: {error}") from error
    pieces = base.get_input_embeddings().weight.detach()
    spelt = tokenizer(list(words), add_special_tokens=False)["input_ids"]
    rows = torch.stack([pieces[each or [tokenizer.unk_token_id]].mean(0) for each in spelt])
    rows -= rows.mean(0)
    rows = torch.mm(rows, torch.linalg.svd(rows[:8000].T @ rows[:8000])[2][:WORD].T)
    return rows.mul_(0.3 / rows.std())


class Trainer:
    def __init__(self, lessons: Lessons, words: Tensor, labels: dict[str, list[str]]) -> None:
        self._lessons = lessons
        self._random = np.random.default_rng(0)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network = TextNetwork(len(words) + UNKNOWN + 1, {head: len(each) for head, each in labels.items()})
        self._network.words.weight.data[UNKNOWN + 1 :] = words
        self._network.to(self._device)
        self._optimiser = torch.optim.AdamW(self._network.parameters(), weight_decay=0.05, fused=True)
        # Without the hardware for them, 16-bit products are slower than 32-bit ones.
        self._halved = self._device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()

    def teach(
        self, steps: int, half_lives: Sequence[float], among: int, progress: Callable[[str], None]
    ) -> dict[str, Any]:
        """Go on from where it stands, with the first `among` flaws. The steps are shared among the half-lives."""
        lessons = (self._lessons.batches(steps // len(half_lives), years, among, self._random) for years in half_lives)
        for step, (batch, targets) in enumerate(each for batches in lessons for each in batches):
            for group in self._optimiser.param_groups:
                group["lr"] = LEARNING_RATE * min((step + 1) / 50, 1, 1.5 * (1 - step / steps))
            with torch.autocast(self._device.type, torch.bfloat16, self._halved):
                outputs = self._network(Batch(*(each.to(self._device) for each in batch)))
            loss = _loss(outputs, {name: each.to(self._device) for name, each in targets.items()})
            self._optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
            if not step % 250:
                progress(f"step {step:,} of {steps:,}: loss {loss.item():.2f}")
        return self._network.export()


def _loss(outputs: dict[str, Tensor], targets: dict[str, Tensor]) -> Tensor:
    """Each stated weakness counts in full, since any one of them is a right answer. A flaw may have many products."""
    chosen = sum(-(outputs[head].log_softmax(1) * targets[head][:, :-1]).sum() for head in ("weaknesses", "metrics"))
    listed = targets["products"]
    each = functional.binary_cross_entropy_with_logits(outputs["products"], listed[:, :-1], reduction="none")
    products = (each.sum(1) * listed[:, -1] / listed.sum(1).clamp(min=1).sqrt()).sum()
    tags = functional.cross_entropy(outputs["tags"].flatten(0, 1), targets["tags"].flatten(), reduction="sum")
    return (chosen + PRODUCT_LOSS * products + TAG_LOSS * tags) / BATCH
