import json

import pytest

from llm.conftest import Chat


@pytest.fixture
def chat(monkeypatch):
    with Chat() as server:
        monkeypatch.setenv("THREATLOOM_LLM_URL", server.url)
        monkeypatch.setenv("THREATLOOM_LLM_MODEL", "tiny")
        yield server


def answer(*templates):
    return {"templates": [{"steps": steps.split()} for steps in templates]}


def test_templates_are_checked_against_attack_and_marked(attack, chat, cli):
    sound, invented, short = "t1566 T1204 T9999 T1086 T1485 T1486", "T1566 T1204 T1059 T1 T2 T3 T4", "T1566 T1566 T1204"
    chat.says(answer(sound, invented, short, sound, "T1003 T1059 T1105 T1204 T1486"))
    status, out, err = cli("templates", "paper heron", "--count", 5, "--format", "json")
    (template,) = json.loads(out)["flows"]
    assert (status, template["techniques"]) == (0, ["T1566", "T1204", "T1059.001", "T1486"])
    assert (template["name"], template["model_written"], template["written_by"]) == ("Paper Heron", True, "tiny")
    assert "T9999, T1485" in err and "Rejected 4 templates" in err
    assert "T1204 User Execution" in chat.requests[0].body["messages"][-1]["content"]
    assert "model-written by tiny" in cli("flows")[1]


def test_new_templates_do_not_reach_the_default_untried(attack, chat):
    before = attack.next("T1566", top=50)
    chat.says(answer("T1566 T1486 T1003"))
    attack.templates()
    assert attack.next("T1566", top=50) == before


def test_asking_again_replaces_them_and_they_can_be_removed(attack, chat, drawn):
    chat.says(answer("T1566 T1204 T1059", "T1566 T1204 T1105")).says(answer("T1566 T1059 T1486"))
    attack.add_flows(drawn("Paper Heron", "T1190", "T1485"))
    attack.templates("G0900", count=2)
    attack.templates("G0900", count=1)
    assert [flow.techniques[-1] for flow in attack.flows()] == ["T1485", "T1486"]
    attack.remove_flows("paper heron", templates=True)
    assert [flow.kind for flow in attack.flows()] == ["flow"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["Quiet Newt"], 2, "G0901 is not a group for which"),
        (["nobody"], 2, "nothing is named"),
        (["--count", 0], 2, "count must be"),
        ([], 3, "no usable template. Rejected 1 LLM answer"),
    ],
)
def test_nothing_is_kept_of_a_failure(attack, chat, cli, arguments, status, message):
    chat.says("I would rather not.")
    ended, _, err = cli("templates", *arguments)
    assert (ended, attack.flows()) == (status, []) and message in err


def test_it_needs_a_configured_model(attack, cli, monkeypatch):
    monkeypatch.delenv("THREATLOOM_LLM_URL", raising=False)
    status, _, err = cli("templates")
    assert status == 2 and "no LLM is configured" in err
