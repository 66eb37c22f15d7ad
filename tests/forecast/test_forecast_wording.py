import csv
import io
import json

import pytest

import made
from threatloom.forecast import explain

LIKELY, DULL, OLDER = "CVE-2099-0002", "CVE-2099-0003", "CVE-2015-0004"


@pytest.fixture(autouse=True)
def every_factor(monkeypatch):
    monkeypatch.setattr(explain, "_LEAST_PULL", 0.001)


def factor(loom, flaw, name):
    return next(each for each in loom.forecast(flaw)[0].factors if each.name == name)


def test_an_age_is_given_as_it_is(recent, load, history, cli):
    load(made.nvd(history.record(OLDER, made.days_ago(1100)[:10], "A made-up flaw.")))
    assert factor(recent, OLDER, "age").text == "published 3 years before, under an id of 2015"
    (line,) = (each for each in cli("forecast")[1].splitlines() if LIKELY in each)
    assert "4 days old" in line


def test_reasons_past_the_detailed_ones_stand_by_themselves(recent, monkeypatch):
    monkeypatch.setattr(explain.explain, "__defaults__", (0,))
    dull = recent.forecast()[-1]
    assert (dull.id, dull.factors) == (DULL, [])
    said = {each.partition(";")[0] for each in dull.reasons}
    assert {"published 4 days before", "worded unlike flaws that attackers take up"} <= said


@pytest.mark.parametrize(
    ("effect", "without", "probability", "outcome"),
    [(2, 0.014, 0.1, "1.4%"), (0.04, 0.126, 0.13, "a little lower"), (-1, 6e-6, 2e-6, "higher")],
)
def test_a_counterfactual_never_just_repeats_the_forecast(effect, without, probability, outcome):
    assert explain.counterfactual("vendor", effect, without, probability) == f"with a typical vendor: {outcome}"


def test_a_template_in_an_index_and_a_sighting_is_one(recent, load):
    day = made.days_ago(3)[:10]
    index = {"ID": DULL, "Info": {"Name": "Quill", "Severity": "low"}, "file_path": "http/x.yaml"}
    load(json.dumps(index) + "\n", f"cve,date,kind,source,url\n{DULL},{day},scanner-template,nuclei,\n")
    template = factor(recent, DULL, "template")
    assert template.text == "a scanner's template (nuclei), 3 days before"
    assert [path.text for path in template.paths] == [f"nuclei, {day}"]


def test_wording_names_no_idle_word_and_a_title_ends_with_a_whole_one(recent, load, history):
    load(made.nvd(history.record(OLDER, made.days_ago(4)[:10], "Any unauthenticated can, via or through the. " * 9)))
    (forecast,) = recent.forecast(OLDER)
    assert factor(recent, OLDER, "wording").text.endswith("(unauthenticated)")
    assert forecast.title.endswith("the. Any unauthenticated …")


def test_the_reasons_in_a_csv_cell_can_be_told_apart(recent, cli):
    (row,) = csv.DictReader(io.StringIO(cli("forecast", LIKELY, "--format", "csv")[1]))
    assert row["reasons"].split(" | ") == recent.forecast(LIKELY)[0].reasons
