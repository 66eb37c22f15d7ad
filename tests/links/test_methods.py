"""The contract that every method keeps, and each scorer's formula."""

from functools import cache

import numpy as np
import pytest
import torch
from msgspec.structs import replace

from threatloom.infer.links.embedded import Embedded
from threatloom.infer.links.interactions import INTERACTIONS
from threatloom.infer.links.learn.evaluation import classify, rank_ends, rank_relations, summarise
from threatloom.infer.links.learn.methods import METHODS, RECIPES, fit
from threatloom.infer.links.learn.trainer import Trainer


@pytest.fixture(scope="module")
def split(whole):
    graph, _ = whole
    edges = np.random.default_rng(0).permutation(graph.edges)
    return graph.with_edges(edges[60:]), edges[:60]


@pytest.fixture(scope="module")
def trained(whole, split):
    return cache(lambda method: fit(method, split[0], whole[1], lambda _: None, 4 if method == "fused" else 30))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_predicts_heads_tails_and_relations_and_classifies(whole, split, trained, method):
    known, predictor, held_out = whole[0], trained(method), split[1]
    products = held_out[held_out[:, 1] == known.relations.index("affects")]
    assert summarise(rank_ends(predictor, known, products)).mrr > 0.5  # 0.04 by chance
    assert summarise(rank_ends(predictor, known, products, heads=True)).mrr > 0.3
    assert summarise(rank_relations(predictor, known, products)).hits_at_1 > 0.8
    assert classify(predictor, known, products[::2], products[1::2]) > 0.75


@pytest.mark.parametrize("method", ["fused", "a4ckge", "transhcat", "transh-cnn", "gat"])
def test_methods_that_read_descriptions_find_the_weakness_in_them(whole, split, trained, method):
    known, held_out = whole[0], split[1]
    weaknesses = held_out[held_out[:, 1] == known.relations.index("has_weakness")]
    assert summarise(rank_ends(trained(method), known, weaknesses)).hits_at_1 > 0.7  # a quarter by chance


def on_plane(node, relation):
    normal = relation[1] / np.linalg.norm(relation[1])
    return node - node @ normal * normal


def transh(h, r, t):
    return -np.sum((on_plane(h, r) + r[0] - on_plane(t, r)) ** 2)


def as_complex(vector):
    return vector[:4] + 1j * vector[4:]


FORMULAS = {
    "transe": lambda h, r, t: -np.sum((h + r[0] - t) ** 2),
    "transh": transh,
    "four-term": lambda h, r, t: np.mean([transh(a, r[:, :4], b) for a in (h[:4], h[4:]) for b in (t[:4], t[4:])]),
    "rotate": lambda h, r, t: -np.sum(abs(as_complex(h) * np.exp(1j * r[0, :4]) - as_complex(t)) ** 2),
    "distmult": lambda h, r, t: np.sum(h * r[0] * t),
    "complex": lambda h, r, t: np.sum(as_complex(h) * as_complex(r[0]) * as_complex(t).conj()).real,
}


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor])
@pytest.mark.parametrize("name", INTERACTIONS)
def test_every_way_of_scoring_gives_the_published_formula(name, convert):
    chance, everyone = np.random.default_rng(0), np.arange(5)
    nodes, relations = chance.normal(size=(5, 8)), chance.normal(size=(2, 2, 8))
    expected = np.array([[FORMULAS[name](head, relations[1], tail) for tail in nodes] for head in nodes])
    scorer = Embedded(name, convert(nodes), convert(relations))
    np.testing.assert_allclose(scorer.ends(everyone, 2), expected)
    np.testing.assert_allclose(scorer.ends(everyone, 3), expected.T)
    np.testing.assert_allclose(scorer.pairs(everyone, 1, 4 - everyone), expected[everyone, 4 - everyone])


def test_the_edge_being_predicted_carries_no_message(whole):
    graph, corpus = whole
    encoder = Trainer(RECIPES["gat"], graph, corpus).encoder
    flaw = graph.edges[:1, 0]
    own = graph.edges[graph.edges[:, 0] == flaw]

    def moved_by_its_tails(hidden):
        with torch.no_grad():
            before = encoder.encode(flaw, hidden)
            encoder.structure.values[own[:, 2]] += 1
            return not torch.equal(before, encoder.encode(flaw, hidden))

    assert moved_by_its_tails(own[:0]) and not moved_by_its_tails(own)
    senders, _ = encoder.sample(own[:1, 2], 100, own[:1])
    assert flaw not in senders and len(np.unique(senders)) > 2


@pytest.mark.parametrize(
    ("method", "change"),
    [
        ("complex-plus", {"adversarial": False}),
        ("complex-plus", {"multitask": False}),
        ("complex-plus", {"curriculum": False}),
        ("a4ckge", {"tail_dropout": 0}),
        ("a4ckge", {"word2vec": False}),
        ("gat", {"layers": 0}),
    ],
)
def test_each_switch_changes_what_is_learnt_and_nothing_else_does(whole, method, change):
    def vectors(**change):
        return Trainer(replace(RECIPES[method], epochs=2, **change), *whole).fit(lambda _: None).nodes

    usual = vectors()
    assert np.array_equal(usual, vectors()) and not np.array_equal(usual, vectors(**change))


def test_the_curriculum_starts_with_common_edges_and_ends_with_all(whole):
    trainer, degrees = Trainer(RECIPES["complex-plus"], *whole), np.bincount(whole[0].edges[:, ::2].ravel())
    early, late = (np.concatenate([edges for _, edges in trainer.batches(done)]) for done in (0, 0.5))
    assert len(early) < len(late) == len(whole[0].edges)
    assert degrees[early[:, 2]].mean() > degrees[late[:, 2]].mean()
