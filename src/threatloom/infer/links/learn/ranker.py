"""Fitting the fused method's network. Its examples are edges that are hidden from the graph that describes them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from threatloom.errors import InputError
from threatloom.infer.links.anchors import Evidence
from threatloom.infer.links.features import WIDTH, shortlist
from threatloom.infer.links.fused import network
from threatloom.infer.links.graph import Floats, Ints, LinkGraph, ends_of, row
from threatloom.infer.links.learn.tables import DEVICE
from threatloom.infer.links.wording import Wording

EPOCHS = 8
FOLDS, FOLDS_USED = 10, 4
BATCH = 32
_MOST_QUESTIONS = 28_000
_WORK = 4e9
"""A question costs in proportion to the graph's nodes, so a large graph is asked fewer."""


class Example(NamedTuple):
    slot: int
    features: Floats
    right: Ints


def gather_examples(graph: LinkGraph, wording: Wording, progress: Callable[[str], None]) -> list[Example]:
    chance, examples = np.random.default_rng(0), list[Example]()
    folds = chance.permutation(len(graph.edges)) % FOLDS
    budget = min(_MOST_QUESTIONS, _WORK / len(graph)) / FOLDS_USED
    for fold in range(FOLDS_USED):
        progress(f"Gathering examples: part {fold + 1} of {FOLDS_USED}")
        evidence = Evidence(graph.with_edges(graph.edges[folds != fold]), wording)
        hidden = graph.with_edges(graph.edges[folds == fold])
        for anchor, slot in _questions(hidden, budget, chance):
            listed = shortlist(evidence.anchor(anchor), slot)
            right = np.isin(listed.nodes, row(hidden.answers(slot), anchor))
            if right.any() and not right.all():
                examples.append(Example(slot, listed.features.astype(np.float16), np.flatnonzero(right)))
    if not examples:
        raise InputError("The graph's edges have too little in common to learn from. Sync more feeds, then train again")
    return examples


def fit_network(
    examples: Sequence[Example], slots: int, epochs: int, progress: Callable[[str], None]
) -> dict[str, Floats]:
    chance = np.random.default_rng(0)
    weights = _fresh_weights(examples, slots, chance)
    # Lists of like length go together, to spare padding. A small graph gets more passes, for enough steps.
    by_length = sorted(examples, key=lambda each: len(each.features))
    batches = [by_length[start : start + BATCH] for start in range(0, len(examples), BATCH)]
    batches *= -(-25 // len(batches))
    learnt = [each.requires_grad_() for name, each in weights.items() if name not in ("mean", "spread")]
    optimiser = torch.optim.AdamW(learnt, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=epochs * len(batches), pct_start=0.1)
    for epoch in range(epochs):
        progress(f"Fitting the ranker: epoch {epoch + 1} of {epochs}")
        for place in chance.permutation(len(batches)):
            optimiser.zero_grad()
            torch.autograd.backward(_loss(weights, batches[place]))
            optimiser.step()
            schedule.step()
    return {name: each.detach().cpu().numpy() for name, each in weights.items()}


def _questions(hidden: LinkGraph, budget: float, chance: np.random.Generator) -> Iterator[tuple[int, int]]:
    """Shared out by the root of each slot's size, so that rare relations are learnt too. Tails count double."""
    anchors = [np.unique(ends_of(hidden.edges, slot)[0]) for slot in hidden.slots]
    shares = np.array([np.sqrt(len(each)) / (1 + slot % 2) for slot, each in enumerate(anchors)])
    for slot, quota in enumerate(np.ceil(budget * shares / shares.sum()).astype(int)):
        yield from ((int(anchor), slot) for anchor in chance.permutation(anchors[slot])[:quota])


def _fresh_weights(examples: Sequence[Example], slots: int, chance: np.random.Generator) -> dict[str, torch.Tensor]:
    sample = np.concatenate([each.features for each in examples[:: len(examples) // 2000 + 1]], dtype=np.float32)
    shapes = {"first": (WIDTH, 96), "list": (WIDTH, 96), "second": (96, 48), "last": (48,)}
    arrays = {name: chance.normal(0, 0.5 * shape[0] ** -0.5, shape) for name, shape in shapes.items()}
    arrays["list"] /= 4
    arrays |= {
        "slot": np.zeros((slots, 96)),
        "bias": np.zeros(48),
        "mean": sample.mean(0),
        "spread": sample.std(0) + 0.05,
    }
    return {name: torch.tensor(each, dtype=torch.float32, device=DEVICE) for name, each in arrays.items()}


def _loss(weights: dict[str, torch.Tensor], batch: Sequence[Example]) -> torch.Tensor:
    """Each right answer competes with the wrong ones alone, as it does in a filtered rank."""
    shape = (len(batch), max(len(each.features) for each in batch))
    padded, marks = np.zeros((*shape, WIDTH), np.float16), np.zeros(shape, np.int8)
    for line, each in enumerate(batch):
        padded[line, : len(each.features)] = each.features
        marks[line, : len(each.features)] = -1
        marks[line, each.right] = 1
    features, mark = torch.from_numpy(padded).to(DEVICE).float(), torch.from_numpy(marks).to(DEVICE)
    scores = network(weights, features, features.amax(1), [each.slot for each in batch])
    rivals = scores.masked_fill(mark >= 0, -torch.inf).logsumexp(1, keepdim=True)
    losses = torch.nn.functional.softplus(rivals - scores) * (mark > 0)
    return (losses.sum(1) / (mark > 0).sum(1).sqrt()).mean()
