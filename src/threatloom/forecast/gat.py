"""The paper's method: ComplEx vectors into graph attention, a recurrent state over time, and a fusion of modalities.

The network is written with operators alone, so that PyTorch trains and NumPy serves the same code.
"""

import sys
from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from threatloom.forecast.days import Floats, Ints
from threatloom.forecast.evidence import TEMPLATE
from threatloom.forecast.features import Features, Scene
from threatloom.forecast.flaws import LINK_KINDS
from threatloom.forecast.lexicon import Arrays
from threatloom.infer.links.interactions import Array

PERIODS = (7, 30, 90, 365, 1095)
"""Where each but the oldest ends, in days ago."""
STEPS = len(PERIODS) + 1
HEARD = 2
"""Of each kind of link: the neighbours with the most exploited flaws."""
HEADS, WIDTH = 4, 16
MODALITIES = ("graph", "time", "text", "attributes")


def describe(arrays: Arrays, scene: Scene, rows: Ints) -> Features:
    """A name such as `product.series` belongs to the factor before its dot."""
    features = scene.own_features(rows)
    periods = _one_hot(scene.day - scene.flaws.exploited[scene.exploited])
    series, links = np.log1p(scene.exploited_links.T @ periods), scene.links(rows)
    numbers = scene.flaws.links.among(arrays["embedded"], np.arange(1, len(arrays["embedded"]) + 1))
    for number, kind in enumerate(LINK_KINDS):
        heard = _strongest(links, scene.flaws.link_kinds == number, scene.link_history[:, 0])
        there, columns = heard >= 0, np.maximum(heard, 0)
        sizes = np.log1p(np.append(scene.lexicon.link_counts, 0)[columns]) / 4 + 0.1
        features[f"{kind}.nodes"] = np.append(numbers, 0)[columns] * there
        features[f"{kind}.sizes"] = sizes * there
        padded = np.vstack([series, np.zeros((1, STEPS))])
        features[f"{kind}.series"] = (padded[columns] * there[..., None]).reshape(len(rows), HEARD * STEPS)
    features["similar.series"] = np.log1p(scene.similarities(rows).power(2) @ periods)
    for name, kinds in (("exploit", range(TEMPLATE)), ("template", [TEMPLATE])):
        places, ages = scene.signs(rows, *kinds)
        counts = np.zeros((len(rows), STEPS))
        np.add.at(counts, places, _one_hot(ages))
        features[f"{name}.series"] = np.log1p(counts)
    return {name: each.astype(np.float32) for name, each in features.items()}


def log_odds(arrays: Arrays, features: Features) -> Floats:
    return np.asarray(network(arrays, features, node_numbers(features)), float)


def node_numbers(features: Features) -> Ints:
    return np.hstack([features[f"{kind}.nodes"] for kind in LINK_KINDS]).astype(np.int64)


def network(weights: Mapping[str, Array], features: Mapping[str, Array], nodes: Array) -> Array:
    xp = sys.modules[type(nodes).__module__.partition(".")[0]]

    def joined(*names: str) -> Array:
        return xp.concatenate([features[name] for name in names], axis=1)

    def layer(name: str, inputs: Array) -> Array:
        return inputs @ weights[name] + weights[f"{name}.bias"]

    def gate(logits: Array) -> Array:
        return 0.5 + 0.5 * xp.tanh(logits / 2)

    count, heard = nodes.shape
    sizes = joined(*(f"{kind}.sizes" for kind in LINK_KINDS))[..., None]
    series = joined(*(f"{kind}.series" for kind in LINK_KINDS)).reshape(count, heard, STEPS)
    text = xp.tanh(layer("text", features["wording"] / 3 + 1))

    # Attention. A new flaw has no vector of its own, so its text stands for it; a link that is absent is not heard.
    senders = xp.concatenate([weights["vectors"][nodes], series, sizes], axis=2)
    messages = xp.tanh(layer("message", senders) + weights["kinds"])
    logits = messages @ weights["as_sender"] + (text @ weights["as_hearer"])[:, None]
    heeded = xp.exp(xp.maximum(logits, 0.2 * logits).clip(-20, 20)) * (sizes > 0)
    attention = heeded / (1 + heeded.sum(1)[:, None])
    graph = (attention[..., None] * messages.reshape(count, heard, HEADS, WIDTH // HEADS)).sum(1).reshape(count, WIDTH)

    # A GRU, from the oldest period on, over the flaw's own evidence and that of the neighbours that it heeds.
    own = joined("exploit.series", "template.series", "similar.series").reshape(count, 3, STEPS)
    steps, state = xp.concatenate([own, attention.swapaxes(1, 2) @ series], axis=1), 0 * text
    for step in reversed(range(STEPS)):
        gates = gate(layer("gates", xp.concatenate([steps[..., step], state], axis=1)))
        proposal = xp.tanh(layer("proposal", xp.concatenate([steps[..., step], gates[:, :WIDTH] * state], axis=1)))
        state = state + gates[:, WIDTH:] * (proposal - state)

    attributes = xp.tanh(layer("attributes", joined("age", "exploit", "template")))
    modalities = xp.concatenate([graph, state, text, attributes], axis=1) * weights["in_use"]
    fused = modalities * gate(layer("fusion", modalities))
    return layer("output", xp.concatenate([fused, xp.tanh(layer("hidden", fused))], axis=1))[:, 0]


def _one_hot(ages: Ints) -> Floats:
    return np.eye(STEPS, dtype=np.float32)[np.searchsorted(PERIODS, ages)]


def _strongest(links: csr_array, of_kind: np.ndarray, strengths: Floats) -> Ints:
    """HEARD columns for each row, padded with -1."""
    kept = of_kind[links.indices]
    rows, columns = np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))[kept], links.indices[kept]
    columns = columns[np.lexsort((-strengths[columns], rows))]
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    heard = np.full((links.shape[0], HEARD), -1)
    heard[rows[places < HEARD], places[places < HEARD]] = columns[places < HEARD]
    return heard
