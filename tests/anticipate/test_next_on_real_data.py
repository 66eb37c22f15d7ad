import csv

import pytest

from threatloom.anticipate.shelf import shipped_library
from threatloom.anticipate.sources import read_sources

pytestmark = pytest.mark.real_data


def test_the_builders_files_give_the_corpus_own_arrows(data):
    flows = read_sources([data / "corpora/attack_flow/corpus.tar.xz"])[0].flows
    with (data / "corpora/attack_flow/edges.csv").open(encoding="utf-8") as file:
        pairs = {(row["from_technique"], row["to_technique"]) for row in csv.DictReader(file)}
    assert {move for flow in flows for move in flow.moves()} == {p for p in pairs if p[0][:1] == p[1][:1] == "T"}
    assert flows == shipped_library().of("flow")


@pytest.mark.parametrize(
    ("seen", "then"),
    [("phishing", "T1204"), ("T1190", "T1505"), ("Inhibit System Recovery", "T1486")],
)
def test_well_known_steps_are_near_the_top(mirror, seen, then):
    steps = {step.id: step for step in mirror.next(seen, top=3)}
    assert steps[then].detections and steps[then].mitigations
