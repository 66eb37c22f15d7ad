import csv
import io
import json
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import msgspec
import pytest

import made
from threatloom.errors import InputError, ThreatloomError
from threatloom.forecast import explain

EXPLOITED, LIKELY, DULL = "CVE-2099-0001", "CVE-2099-0002", "CVE-2099-0003"
TEMPLATE = json.dumps({"ID": DULL, "Info": {"Name": "Quill", "Severity": "low"}, "file_path": "http/x.yaml"}) + "\n"


def chance(loom, flaw, **options):
    return loom.forecast(flaw, **options)[0].probability


def test_it_lists_the_unexploited_likeliest_first(recent, cli):
    status, out, _ = cli("forecast", "--format", "json")
    likely, dull = json.loads(out)
    assert (status, likely["id"], dull["id"], likely["published"]) == (0, LIKELY, DULL, made.days_ago(4)[:10])
    assert 1 > likely["probability"] > 20 * dull["probability"] > 0
    assert likely["reasons"] and dull["reasons"]
    assert [each.id for each in recent.forecast(top=1)] == [LIKELY]


def test_a_counterfactual_is_what_the_model_says_without_the_evidence(recent, load, history):
    before = chance(recent, DULL)
    load(history.sightings((DULL, made.days_ago(1)[:10], "exploit-published")))
    (after,) = recent.forecast(DULL)
    (factor,) = (each for each in after.factors if each.name == "exploit")
    assert after.probability > factor.without == before
    assert any(each.startswith("1 public exploit (lab), 1 day before; without a public") for each in after.reasons)


def test_paths_lead_to_the_exploited_flaw_and_make_the_subgraph(recent, monkeypatch):
    monkeypatch.setattr(explain, "_LEAST_PULL", 0.001)
    (forecast,) = recent.forecast(LIKELY)
    edges = {(edge.head, edge.relation, edge.tail) for edge in forecast.subgraph}
    assert {(LIKELY, "affects", "acme:gateway"), (EXPLOITED, "affects", "acme:gateway")} <= edges
    assert (LIKELY, "similar_to", EXPLOITED) in edges
    for factor in forecast.factors:
        assert not factor.paths or sum(path.contribution for path in factor.paths) == pytest.approx(
            factor.effect, abs=0.002
        )


def test_a_flaw_has_one_probability_however_it_is_asked_for(recent):
    listed, cached = recent.forecast(), recent.forecast()
    assert listed == cached == [*recent.forecast(LIKELY.lower()), *recent.forecast(DULL)]


def test_the_cache_follows_the_graph_and_survives_damage(recent, load, history):
    recent.forecast()
    Path(f"{recent.db}.forecast").write_bytes(b"\x92junk")
    assert recent.forecast(top=1)[0].id == LIKELY
    load(made.kev(EXPLOITED, LIKELY))
    assert recent.forecast(top=1)[0].id == DULL


def test_a_cache_of_impossible_chances_is_dropped(recent):
    before, path = recent.forecast(top=1), Path(f"{recent.db}.forecast")
    stamp, known = msgspec.msgpack.decode(path.read_bytes())
    path.write_bytes(msgspec.msgpack.encode((stamp, {key: -each for key, each in known.items()})))
    assert recent.forecast(top=1) == before


def test_days_and_ids_are_taken_as_people_give_them(recent):
    day = made.days_ago(1)[:10]
    plain = recent.forecast([LIKELY, DULL], as_of=day)
    for as_of in (date.fromisoformat(day), datetime.fromisoformat(f"{day}T10:30"), "Yesterday"):
        assert recent.forecast([LIKELY, DULL], as_of=as_of) == plain
    for ids in (f"{LIKELY},{DULL.lower()}", [f"{LIKELY},", DULL], f"{LIKELY}\r\n{DULL}\r\n"):
        assert recent.forecast(ids, as_of=day) == plain


def test_undated_evidence_counts_only_from_its_sync(recent, load):
    yesterday = made.days_ago(1)[:10]
    before, then = chance(recent, DULL), chance(recent, DULL, as_of=yesterday)
    load(TEMPLATE)
    assert chance(recent, DULL) > before
    assert chance(recent, DULL, as_of=yesterday) == then


def test_analysts_products_count_only_after_a_year(recent, load):
    def pair(days, first):
        times = {"published": made.days_ago(days)}
        analysed = made.cve(f"CVE-2099-{first}", made.match("a:acme:gateway:1.0"), cwes=["CWE-78"], **times)
        load(made.nvd(analysed, made.cve(f"CVE-2099-{first + 1}", vector=None, **times)))
        return chance(recent, f"CVE-2099-{first}"), chance(recent, f"CVE-2099-{first + 1}")

    analysed, waiting = pair(30, 1000)
    assert analysed == waiting
    analysed, waiting = pair(400, 2000)
    assert analysed > waiting


def test_a_read_reports_word_ends_the_forecast_but_is_no_history(recent, tmp_path):
    before = chance(recent, DULL)
    recent.read(made.write(tmp_path / "note.txt", f"{LIKELY} is being exploited."))
    (named,) = recent.forecast(LIKELY)
    assert (named.probability, named.reasons) == (None, ["is already known to be exploited (a read report)"])
    assert [(each.id, each.probability) for each in recent.forecast()] == [(DULL, before)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["CVE-2099-7777"], "CVE-2099-7777"),
        (["CVE-2099-0009"], "is rejected, so it has no forecast"),
        (["CWE-78"], "only a CVE can be forecast"),
        ([DULL, "--as-of", made.days_ago(20)[:10]], "was not published until"),
        (["--as-of", "1990-01-01"], "outside the graph's data"),
        (["--as-of", "2999-01-01"], "in the future"),
        (["--as-of", "soon"], "not a date"),
        (["--as-of", ""], "the date is empty"),
        (["--as-of", "03/04/2025"], "'03/04/2025' may put the day or the month first; write"),
        (["--top", "0"], "at least 1"),
    ],
)
def test_what_cannot_be_forecast_gets_a_message(recent, load, cli, arguments, message):
    load(made.nvd(made.cve("CVE-2099-0009", vulnStatus="Rejected")))
    status, out, err = cli("forecast", *arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_an_empty_graph_is_refused(loom):
    with pytest.raises(InputError, match="run `threatloom sync`"):
        loom.forecast()


def test_an_exploited_flaw_has_no_number(recent, cli):
    status, out, _ = cli("forecast", EXPLOITED, LIKELY)
    assert status == 0
    assert f"{EXPLOITED} is already known to be exploited (CISA KEV" in out
    assert "without a public exploit" in " ".join(out.split())
    assert chance(recent, EXPLOITED, as_of=made.days_ago(4)[:10]) > 0


def test_only_the_last_ssvc_decision_says_whether_a_flaw_is_exploited(recent, load, history):
    def decided(flaw, *decisions):
        dated = [{"timestamp": made.days_ago(ago), "options": [{"exploitation": word}]} for ago, word in decisions]
        metrics = {"ssvcV203": [{"ssvcData": each} for each in dated]}
        return history.record(flaw, made.days_ago(9)[:10], "A made-up flaw.") | {"metrics": metrics}

    withdrawn, raised = "CVE-2099-0010", "CVE-2099-0011"
    load(made.nvd(decided(withdrawn, (5, "active"), (2, "poc")), decided(raised, (5, "poc"), (2, "active"))))
    assert chance(recent, withdrawn) > 0
    assert chance(recent, raised) is None


def test_absent_and_stale_feeds_are_said(loom, load, history):
    load(made.nvd(history.record(DULL, "2025-01-10", "A made-up flaw.")))
    warnings = []
    (forecast,) = loom.forecast(warn=warnings.append)
    assert (forecast.as_of, forecast.probability > 0) == ("2025-01-10", True)
    assert [each.partition(", so")[0] for each in warnings[:2]] == [
        "the feeds end on 2025-01-10",
        "no feed of exploitation is loaded (kev)",
    ]


def test_a_few_sightings_do_not_stand_for_a_feed(recent):
    warnings = []
    recent.forecast(warn=warnings.append)
    assert "no feed of public exploits is loaded (exploitdb), so chances may be too low" in warnings


def test_the_table_and_csv(recent, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = cli("forecast")[1].splitlines() + cli("forecast", LIKELY)[1].splitlines()
    assert LIKELY in lines[2] and max(map(len, lines)) <= 80
    assert [row["id"] for row in csv.DictReader(io.StringIO(cli("forecast", "--format", "csv")[1]))] == [LIKELY, DULL]


def test_a_damaged_model_names_the_remedy(recent):
    made.write(Path(f"{recent.db}.models/forecast.npz"), "junk")
    with pytest.raises(ThreatloomError, match="Delete it, or run `threatloom train forecast`"):
        recent.forecast()


def test_serving_needs_no_training_library(recent):
    code = "import sys, threatloom; threatloom.Threatloom().forecast(); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"torch", "sklearn", "lightgbm"}.isdisjoint(imported)
