from itertools import product

import numpy as np
import pytest
import torch

from threatloom.extract.learn.parser import Parse, masked
from threatloom.extract.learn.pipeline.crf import Crf, runs_of, tags_of
from threatloom.extract.learn.pipeline.dictionary import build_dictionary, maximum_match
from threatloom.extract.learn.sapcl.decoder import best_ends, match
from threatloom.extract.learn.sapcl.prototypes import momentum
from threatloom.extract.learn.scores import last_words, score_triples
from threatloom.extract.model.passage import Link, Passage, Span, merge_duplicates
from threatloom.extract.model.words import Words


def test_the_crf_agrees_with_trying_every_sequence():
    torch.manual_seed(0)
    crf, emissions = Crf(1), torch.randn(4, 3)
    crf.transitions.data += torch.randn(3, 3)
    scores = {
        tags: sum(emissions[at, tag] + crf.transitions[(0, *tags)[at], tag] for at, tag in enumerate(tags)).detach()
        for tags in product(range(3), repeat=4)
    }
    padded = torch.cat([emissions, torch.randn(2, 3)])[None]
    loss = crf.loss(padded, torch.tensor([[1, 2, 0, 1, 0, 0]]), torch.arange(6)[None] < 4)
    wanted = torch.stack([*scores.values()]).logsumexp(0) - scores[1, 2, 0, 1]
    assert loss.item() == pytest.approx(wanted.item(), abs=1e-4)
    assert tuple(crf.best_tags(emissions.numpy())) == max(scores, key=scores.get)


def test_tags_keep_neighbours_of_one_kind_apart():
    runs = [(0, 1, 0), (2, 2, 0), (4, 5, 1)]
    assert runs_of(tags_of([*runs, (5, 6, 0)], 7)) == runs


def test_matching_goes_on_past_unknown_words_and_takes_the_better_direction():
    terms = {"red cobalt": "x", "cobalt strike beacon": "tool", "peru": "place"}
    words = ["then", "Red", "Cobalt", "Strike", "Beacon", "hit", "Peru"]
    assert maximum_match(words, terms) == [(2, 4, "tool"), (6, 6, "place")]


def test_a_word_that_is_seldom_marked_stays_out_of_the_dictionary():
    passages = [Passage("Reed ran it", [Span(0, 4, "malware"), *[Span(9, 11, "tool")] * (n < 2)]) for n in range(6)]
    assert build_dictionary(passages, [Words.of(each.text) for each in passages]) == {"reed": "malware"}


def test_a_rare_relations_prototype_moves_least():
    rare, common = momentum(torch.tensor([1, 50]))
    assert 1 > rare > common > 0.99


def test_each_triple_goes_to_the_query_that_is_nearest_to_it():
    gold = np.array([[0, 0, 3, 4, 0], [0, 0, 5, 5, 1]])
    ends = np.full((3, 4, 6), -9, np.float32)
    ends[2, range(4), gold[0, :4]] = ends[0, range(4), gold[1, :4]] = 0
    guessed, _ = best_ends(ends, 3)
    assert guessed[[2, 0]].tolist() == gold[:, :4].tolist()
    queries, rows = match(np.log(np.full((3, 3), 1 / 3)), ends, guessed, gold)
    assert dict(zip(queries, rows, strict=True)) == {0: 1, 2: 0}


def test_only_links_that_differ_in_reach_are_merged():
    head = Span(0, 4, "")
    links = [Link(head, "uses", Span(*tail, ""), sure) for *tail, sure in ((10, 20, 0.5), (10, 18, 0.9), (30, 35, 0.4))]
    assert merge_duplicates(links) == links[1:]


def test_versions_and_identifiers_are_masked_for_the_parser():
    assert [masked(word) for word in ("v2.4.1", "APT29", "bad.example", "used", "2019")] == [
        "2",
        "Acme",
        "Acme",
        "used",
        "2019",
    ]
    assert Parse([1, 1, 3, 1], [], []).crossings() == [1, 1, 2, 0]


def test_a_triple_is_right_only_with_both_texts_whole():
    text, head = "Reed uses the Marsh kit", Span(0, 4, "")
    gold, found = ([Passage(text, links=[Link(head, "uses", Span(start, 23, ""))])] for start in (14, 10))
    assert (score_triples(gold, found, 0.5).f1, score_triples(gold, found, 0.5, last_words).f1) == (0, 1)
