import json
from pathlib import Path

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import made
from threatloom.errors import InputError
from threatloom.forecast.boosted import SPLITS, leaf_sums
from threatloom.forecast.learn import examples
from threatloom.forecast.learn.figures import Standings
from threatloom.forecast.learn.trees import tabulate
from threatloom.forecast.model_file import shipped_path

DAY, MONTH_ON = "2022-06-01", "2022-07-01"


@pytest.fixture(autouse=True)
def fewer_looks(monkeypatch):
    monkeypatch.setattr(examples, "STEP", 15)


@pytest.mark.parametrize("method", ["boosted", "gat"])
def test_each_method_learns_what_was_planted(past, history, method):
    report = past.train("forecast", method=method, as_of=DAY)
    assert (report.method, report.as_of) == (method, DAY)
    assert report.last_half_year.roc_auc > 0.85
    forecasts, then = past.forecast(as_of=DAY, top=1000), history.exploited(DAY, MONTH_ON)
    assert {each.model_as_of for each in forecasts} == {DAY}
    assert roc_auc_score([each.id in then for each in forecasts], [each.probability for each in forecasts]) > 0.9
    assert len(then) / 3 < sum(each.probability for each in forecasts) < len(then) * 3
    assert past.forecast()[0].model_as_of == DAY


def test_later_evidence_changes_no_earlier_forecast(loom, load, history):
    """The day is before any shipped model's, so the weights are fitted afresh on each graph."""
    load(*history.documents(until=DAY))
    warnings = []
    before = loom.forecast(as_of=DAY, top=1000, warn=warnings.append)
    assert (before[0].model_as_of, "is being fitted for that day" in warnings[0]) == (DAY, True)

    first, second, third = (next(r for r in history.records if r["id"] == each.id) for each in before[:3])
    betrayed = first | {
        "lastModified": made.days_ago(0),
        "cisaExploitAdd": made.days_ago(3)[:10],
        "references": [{"url": "https://example.com/poc", "tags": ["Exploit"]}],
    }
    module = {"fullname": "exploit/linux/http/gate", "type": "exploit", "references": [second["id"]]}
    backdated = [{"xdb_url": "https://example.com/xdb", "date_added": "2022-05-20T00:00:00Z"}]
    load(
        *history.documents(after=DAY),
        made.nvd(betrayed),
        made.kev(first["id"]),
        made.epss({first["id"]: 0.9}),
        {"exploit_linux/http/gate": module},
        json.dumps({"cve": [third["id"]], "date_added": "2022-06-02T00:00:00Z", "vulncheck_xdb": backdated}) + "\n",
    )
    loom.train("forecast")
    warnings.clear()
    assert loom.forecast(as_of=DAY, top=1000, warn=warnings.append) == before
    assert "is being fitted for that day" in warnings[0]

    warnings.clear()
    assert loom.forecast(first["id"], as_of=DAY, warn=warnings.append) == before[:1]
    assert not any("fitted" in each for each in warnings)


def test_a_shipped_model_serves_only_from_its_own_day():
    days = ("2024-03-31", "2024-04-01", "2024-10-04", None)
    assert [path and path.stem for path in map(shipped_path, days)] == [None, "2024-04-01", "2024-04-01", "2024-10-05"]


def test_too_little_history_gets_a_message(past, cli):
    for command in (["forecast"], ["train", "forecast"]):
        status, out, err = cli(*command, "--as-of", "2021-01-01")
        assert (status, out, "too little history for 2021-01-01" in err) == (2, "", True)
    assert not list(Path(f"{past.db}.models").glob("*.npz"))
    with pytest.raises(InputError, match="choose from boosted, gat"):
        past.train("forecast", method="oracle")


def test_numpy_computes_what_lightgbm_does():
    inputs = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    data = lightgbm.Dataset(inputs, inputs[:, 0] * inputs[:, 1] > 0)
    booster = lightgbm.train(
        {"objective": "binary", "num_leaves": SPLITS + 1, "num_threads": 1, "verbose": -1}, data, 10
    )
    ours = leaf_sums(tabulate(booster.dump_model()["tree_info"]), inputs.T)
    np.testing.assert_allclose(ours, booster.predict(inputs, raw_score=True), atol=1e-9)


def test_the_figures_agree_with_scikit_learns_and_share_out_ties():
    chance = np.random.default_rng(0)
    labels = chance.random(3000) < 0.05
    scores = (chance.normal(size=3000) + labels).round(1)
    figures = Standings(scores, labels, np.zeros(3000)).figures()
    assert figures.average_precision == pytest.approx(average_precision_score(labels, scores))
    assert figures.roc_auc == pytest.approx(roc_auc_score(labels, scores))
    assert Standings(np.zeros(3000), labels, np.zeros(3000)).figures().top_1000 == pytest.approx(1 / 3)
