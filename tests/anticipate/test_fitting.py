from itertools import pairwise

import numpy as np
import pytest

from threatloom.anticipate.blend import fit_blend
from threatloom.anticipate.cases import cases_of
from threatloom.anticipate.choice import Questions, fit_weights, ranks
from threatloom.anticipate.completion import Completion, fit_completion, held_by
from threatloom.anticipate.flows import Flow, Library, chain
from threatloom.anticipate.likeness import likeness_of
from threatloom.anticipate.matrix import Matrix
from threatloom.anticipate.model import own_path
from threatloom.anticipate.ptranse_fitting import fit_ptranse
from threatloom.errors import InputError
from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH


@pytest.fixture
def matrix(attack):
    with reading(attack.db, GRAPH) as db:
        return Matrix(db)


def shuffled(matrix, seed):
    return list(np.random.default_rng(seed).permutation(np.array(matrix.parents)[matrix.domains == "enterprise"]))


def test_the_logit_recovers_planted_weights():
    random = np.random.default_rng(0)
    evidence = random.normal(size=(2000, 8, 2)).astype(np.float32)
    answers = (evidence @ [1.5, -0.5] + random.gumbel(size=(2000, 8))).argmax(1)
    assert fit_weights(Questions(evidence, np.ones((2000, 8), bool), answers), 1) == pytest.approx([1.5, -0.5], abs=0.1)


def test_ranks_are_filtered_and_share_ties():
    rivals, answers = np.array([[False, True, True, True]]), np.array([1])
    assert ranks(np.array([[9.0, 1, 1, 2]]), rivals, answers) == [2.5]
    with pytest.raises(ValueError, match="not a number"):
        ranks(np.array([[9, np.nan, 1, 2]]), rivals, answers)


def test_a_case_sees_only_what_leads_up_to_it_even_in_a_loop(matrix):
    flow = Flow("Loop", "flow", ["T1566", "T1204", "T1059", "T1105"], [(0, 1), (1, 2), (2, 1), (1, 3)])
    cases = {matrix.parents[case.answer]: case for case in cases_of(matrix, flow)}
    assert cases["T1059"].seen == ["T1566", "T1204"]
    assert list(cases["T1059"].rivals[matrix.places(["T1204", "T1105", "T1059"])]) == [False, False, True]


def test_templates_are_used_only_if_they_help_on_real_flows(matrix):
    orders = [shuffled(matrix, seed) for seed in range(8)]
    flows = [chain(f"attack{number}", "flow", order) for number, order in enumerate(orders)]
    flows += [chain("g", "template", shuffled(matrix, 100 + seed), written_by="fool") for seed in range(8)]
    flows += [chain("g", "template", order, written_by="sage") for order in orders]
    blend = fit_blend(matrix, Library(flows), likeness_of(matrix))
    assert {writer: trial.used for writer, trial in blend.card.templates_by.items()} == {"fool": False, "sage": True}
    assert {flow.written_by for flow in blend.templates} == {"sage"}


def test_a_family_cannot_vouch_for_itself(matrix):
    def mrr(name):
        flows = [chain(name(n, copy), "flow", shuffled(matrix, n)) for n in range(5) for copy in range(2)]
        return fit_blend(matrix, Library(flows), likeness_of(matrix)).card.held_out_mrr

    assert mrr(lambda n, copy: f"gang{n} case {copy}") < 0.3 < mrr(lambda n, copy: f"gang{n}x{copy}")


def test_too_few_flows_are_refused(matrix):
    library = Library([chain("one", "flow", ["T1566", "T1204"])])
    with pytest.raises(InputError, match="only 1 steps"):
        fit_blend(matrix, library, likeness_of(matrix))
    with pytest.raises(InputError, match="too few"):
        fit_ptranse(matrix, library)


def test_ptranse_learns_a_planted_order_and_its_longer_paths(matrix):
    order = ["T1566", "T1204", "T1547", "T1082", "T1021", "T1486"]
    other = ["T1190", "T1059", "T1505", "T1003", "T1041", "T1485"]
    flows = [chain(f"f{n}", "flow", steps) for n, steps in enumerate([order, other, order, order, other, other])]
    model, _ = fit_ptranse(matrix, Library(flows))
    for place, (_, then) in enumerate(pairwise(order), 1):
        seen = matrix.places(order[:place])
        scores = model.scores(seen)
        scores[seen] = -np.inf
        assert matrix.parents[scores.argmax()] == then


def test_completion_finds_the_rest_of_a_planted_set(matrix):
    kits = [["T1566", "T1204", "T1547", "T1027"], ["T1190", "T1505", "T1003", "T1041"]]
    held = held_by(matrix, kits * 40 + kits[:1] * 40)
    weights, _ = fit_completion(matrix, held)
    known = held_by(matrix, [kits[1][:3]])
    scores = np.where(known, -np.inf, Completion(matrix, held).about(known) @ weights)
    assert matrix.techniques[scores.argmax()] == "T1041"


def test_training_makes_a_model_for_this_graph_and_replaces_a_damaged_one(attack):
    own_path(attack.db).parent.mkdir()
    own_path(attack.db).write_bytes(b"PK")
    assert attack.train("next").keys() == {"default", "ptranse", "unordered"}
    assert "T1059" in [step.id for step in attack.next("T1204", top=2)]
    assert attack.next("T1999", method="ptranse")
