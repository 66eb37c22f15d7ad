"""Quick runs on the validation part of the fixed split."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from threatloom.infer.links.anchors import Evidence
from threatloom.infer.links.learn import ranker
from threatloom.infer.links.learn.corpus import Corpus
from threatloom.infer.links.learn.evaluation import rank_ends, summarise
from threatloom.infer.links.learn.methods import fit

pytestmark = pytest.mark.real_data


@pytest.fixture(scope="module")
def real(data, mirror):
    split = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "link_data.py")["read_split"](data, mirror.db)
    return split, Corpus(split.nodes)


def test_the_default_clears_its_bar_on_a_tenth_of_its_examples(real, monkeypatch):
    split, corpus = real
    monkeypatch.setattr(ranker, "_MOST_QUESTIONS", 2800)
    edges = split.valid[split.seen(split.valid)][::10]
    figures = summarise(rank_ends(fit("fused", split.train, corpus, print), split.known, edges))
    assert figures.mrr > 0.8 and figures.hits_at_10 > 0.9


def test_an_embedding_places_flaws_that_it_never_saw_better_than_popularity(real):
    split, corpus = real
    scorer, evidence = fit("transe", split.train, corpus, print, 15), Evidence(split.train, corpus.wording)
    relation = split.train.relations.index("has_weakness")
    edges = split.valid[(split.valid[:, 1] == relation) & (evidence.degrees[split.valid[:, 0]] == 0)]
    offers = (scorer.offer(evidence.anchor(int(head)), 2 * relation) for head in edges[:, 0])
    firsts = [nodes[scores.argmax()] if len(nodes) else -1 for nodes, scores in offers]
    assert np.mean(firsts == edges[:, 2]) > np.bincount(edges[:, 2]).max() / len(edges) + 0.1
