import numpy as np
import pytest

from threatloom.errors import ThreatloomError
from threatloom.infer.links.graph import LinkGraph, Node
from threatloom.infer.links.learn.calibration import calibration_error
from threatloom.infer.links.learn.evaluation import Figures, best_tails, classify, rank_ends, rank_relations, summarise

TRIPLES = [("a", "p", "b"), ("a", "p", "c"), ("d", "p", "e"), ("a", "q", "b"), ("e", "r", "a")]
KNOWN = LinkGraph.of(dict.fromkeys("abcde", Node("weakness", "", "")), TRIPLES)


class Fixed:
    """Scores a node the same whatever is asked."""

    def __init__(self, nodes, relations=(0, 0, 0)):
        self.nodes, self.relations = np.array(nodes, float), relations

    def ends(self, anchors, slot):
        return np.tile(self.nodes, (len(anchors), 1))

    def pairs(self, heads, relation, tails):
        return np.full(len(heads), float(self.relations[relation]))


def test_other_true_answers_do_not_count_against_an_answer():
    edges = KNOWN.number(TRIPLES[:3])
    assert rank_ends(Fixed([1, 5, 3, 4, 2]), KNOWN, edges).tolist() == [1, 2, 4]
    assert rank_ends(Fixed([1, 5, 3, 4, 2]), KNOWN, edges, heads=True).tolist() == [5, 5, 2]


def test_ties_are_averaged():
    assert rank_ends(Fixed([0] * 5), KNOWN, KNOWN.number(TRIPLES[1:3])).tolist() == [2.5, 3]


def test_relations_are_filtered_too():
    edges = KNOWN.number([TRIPLES[0], TRIPLES[2], TRIPLES[4]])
    assert rank_relations(Fixed([], (1, 2, 1)), KNOWN, edges).tolist() == [1.5, 2.5, 2.5]


@pytest.mark.parametrize("rank", [rank_ends, rank_relations])
def test_a_score_that_is_no_number_is_refused(rank):
    with pytest.raises(ThreatloomError, match="not numbers"):
        rank(Fixed([0, np.nan, 0, 0, 0], (np.nan, 0, 0)), KNOWN, KNOWN.edges[:1])


def test_figures():
    assert summarise(np.array([1, 1.5, 4, 20])) == Figures(0.4917, 0.25, 0.5, 0.75, 6.625)
    assert calibration_error(np.array([0.95, 0.95, 0.25, 0.25]), np.array([1, 0, 0, 0])) == 0.35


def test_scores_that_ignore_the_pair_classify_at_chance():
    edges = KNOWN.number(TRIPLES[:3])
    assert classify(Fixed([]), KNOWN, edges, edges) == 0.5


def test_best_tails_keep_the_edges_own_and_drop_other_true_ones():
    assert best_tails(Fixed([1, 5, 3, 4, 2]), KNOWN, KNOWN.number(TRIPLES[1:2]), 2) == [[("d", 4), ("c", 3)]]
