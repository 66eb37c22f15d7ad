import csv
import json
import subprocess
import sys

import pytest

from anticipate import made_flows
from threatloom.anticipate.model import METHODS, own_path
from threatloom.errors import InputError


def ids(steps):
    return [step.id for step in steps]


def test_the_shipped_model_names_the_next_step_with_reasons_and_defences(attack, cli):
    status, out, _ = cli("next", "T1566.001", "T1204", "--top", 3, "--format", "json")
    first, *rest = json.loads(out)
    assert (status, first["id"], first["basis"], len(rest)) == (0, "T1059", "inferred", 2)
    assert first["probability"] > rest[0]["probability"] >= rest[1]["probability"]
    factors = [reason["factor"] for reason in first["reasons"]]
    assert factors == sorted(factors, reverse=True) and factors[-1] > 1
    assert [r["model_written"] for r in first["reasons"]] == ["model-written" in r["text"] for r in first["reasons"]]
    assert first["flows"] and [each["id"] for each in first["sub_techniques"]] == ["T1059.001"]
    assert first["detections"] == [
        {"id": "DET0001", "name": "Odd shells", "technique": "T1059.001", "log_sources": ["Sysmon: 1"]}
    ]
    assert first["mitigations"] == [
        {"id": "M1038", "name": "Execution Prevention", "how": "Allow only signed scripts."}
    ]


def test_the_shipped_templates_count_and_are_marked(attack):
    (step,) = (step for step in attack.next("T1204") if step.id == "T1059")
    assert [each.text for each in step.reasons if each.model_written] == ["follows T1204 in 12 model-written templates"]


def test_a_retired_name_does_not_pass_for_its_namesake_in_another_matrix(attack, load):
    matrix = made_flows.mobile()
    matrix["objects"].append(made_flows.entry("attack-pattern", "T1623", "Scripting", "mobile-attack"))
    load(matrix)
    with pytest.raises(InputError, match=r"T1064 .* was deprecated"):
        attack.next("scripting")
    assert attack.next(["scripting", "T1660"])[0].after == ["T1623", "T1660"]


def test_an_older_attack_gives_its_own_advice_as_the_detection(attack):
    (step,) = (step for step in attack.next("T1059", top=50) if step.id == "T1105")
    assert [each.name for each in step.detections] == ["Watch for new files."]


@pytest.mark.parametrize("method", METHODS)
def test_probabilities_add_up_over_what_has_not_been_seen(attack, method):
    steps = attack.next(["T1190", "T1059"], top=1000, method=method)
    assert sum(step.probability for step in steps) == pytest.approx(1, abs=0.002)
    assert not {"T1190", "T1059", "T1086", "T1064"} & set(ids(steps))
    assert all(step.reasons for step in steps)


def test_order_and_history_matter(attack):
    def chances(*seen):
        return {step.id: step.probability for step in attack.next(seen, top=50)}

    assert chances("T1059", "T1190")["T1505"] > chances("T1190", "T1059")["T1505"]
    assert chances("T1190", "T1059")["T1505"] > chances("T1204", "T1059")["T1505"]


def test_an_earlier_technique_comes_again_only_if_asked_for(attack):
    again = ids(attack.next(["T1105", "T1059"], top=50, repeats=True))
    assert "T1105" in again and "T1059" not in again


@pytest.mark.parametrize(
    "typed",
    [
        ["t1566", " t1059/001 "],
        ["PHISHING", "powershell"],
        ["T1566, T1059.001"],
        ["Phishing -> Command and Scripting Interpreter: PowerShell"],
        ["T1566 Phishing", "https://attack.mitre.org/techniques/T1059/001/"],
    ],
)
def test_ids_and_names_are_taken_as_people_type_them(attack, typed):
    assert attack.next(typed)[0].after == ["T1566", "T1059.001"]


def test_a_mobile_attack_stays_in_its_domain_and_is_called_rough(attack):
    steps = attack.next(["T1533", "phishing"])
    assert (ids(steps), steps[0].after) == (["T1646"], ["T1533", "T1660"])
    assert any("rough for the mobile" in warning for warning in steps[0].warnings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["T9999"], "has no technique T9999"),
        (["T1059.999"], "Did you mean T1059 (Command"),
        (["T1086"], "T1086 (PowerShell) was revoked by ATT&CK; use T1059.001"),
        (["scripting"], "T1064 (Scripting) was deprecated by ATT&CK, and nothing replaces it"),
        (["phising"], "Did you mean T1566 (Phishing)"),
        (["spearphishing attachment"], "could mean T1566.001 (Phishing: Spearphishing Attachment), T1598.002"),
        (["Lateral Movement"], "is a tactic"),
        (["CVE-2021-44228"], "is a vulnerability"),
        (["G0007"], "`threatloom show G0007` lists those that it uses"),
        (["T1999"], "too little is known of T1999"),
        (["T1999", "--method", "unordered"], "too little is known of T1999"),
        (["T1999", "--method", "ptranse"], "newer than the model"),
        ([" , "], "name at least one"),
        (["T1566"] * 201, "the limit is 200"),
        (["T1566", "--top", 0], "top must be from 1"),
        (["T1566", "--method", "guess"], "choose from default, ptranse, unordered"),
    ],
)
def test_what_cannot_be_answered_gets_a_message_and_no_number(attack, cli, arguments, message):
    status, out, err = cli("next", *arguments)
    assert (status, out) == (2, "") and message in err


def test_a_graph_without_attack_says_to_sync(loom):
    with pytest.raises(InputError, match="no ATT&CK techniques; run `threatloom sync`"):
        loom.next("T1566")


def test_a_damaged_model_names_the_remedy(attack, cli):
    own_path(attack.db).parent.mkdir()
    own_path(attack.db).write_bytes(b"PK")
    status, _, err = cli("next", "T1566")
    assert status == 3 and "train next" in err


def test_the_screen_fits_and_a_flow_name_cannot_act_on_it(attack, cli, drawn, monkeypatch):
    attack.add_flows(drawn("\x1b[2J=cmd", "T1190", "T1485"))
    monkeypatch.setenv("COLUMNS", "80")
    for more in ([], ["--details"]):
        _, out, err = cli("next", "T1190", "--top", 20, *more)
        assert max(map(len, out.splitlines())) <= 80 and "\x1b" not in out
        assert "groups and campaigns" in out and "groups and c…" not in out
        assert "M1038 Execution Prevention" in out and "probabilities are too high" in err
    rows = {row["id"]: row for row in csv.DictReader(cli("next", "T1204", "--format", "csv")[1].splitlines())}
    assert rows["T1059"]["detections"] == "DET0001 Odd shells"


def test_serving_needs_no_training_library(attack):
    code = (
        "import sys, threatloom; [threatloom.Threatloom().next('T1566', method=m) for m in sys.argv[1:]];"
        "print({'torch', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, *METHODS], text=True).strip() == "set()"
