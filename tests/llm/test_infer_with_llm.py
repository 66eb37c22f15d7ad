import json

from made import cve, match, nvd

SQL = "SQL injection in Acme Gate 2.0 allows remote attackers to execute arbitrary SQL commands via parameter {}."
SAID = {"weaknesses": [{"name": "SQL Injection", "id": "CWE-89"}], "products": [], "techniques": []}


def answer(cli, *options, flaw="CVE-2030-9000"):
    status, out, error = cli("infer", flaw, "--format", "json", *options)
    assert status == 0
    return json.loads(out)[0], error


def test_no_call_is_made_unless_asked_for_and_nonsense_changes_nothing(load, cli, chat, client):
    load(nvd(cve("CVE-2030-9000", text=SQL.format("id"))))
    client()
    chat.says("I think it is an injection.")
    own, _ = answer(cli)
    assert chat.requests == []
    consulted, error = answer(cli, "--method", "llm")
    assert (len(chat.requests), consulted["weaknesses"], "1 rejected" in error) == (1, own["weaknesses"], True)


def test_an_endpoint_must_be_named(load, cli, monkeypatch):
    load(nvd(cve("CVE-2030-9000", text=SQL.format("id"))))
    monkeypatch.delenv("THREATLOOM_LLM_URL", raising=False)
    status, _, error = cli("infer", "CVE-2030-9000", "--method", "llm")
    assert (status, "THREATLOOM_LLM_URL" in error) == (2, True)


def test_a_private_description_stays_away_from_a_remote_model(load, cli, chat, client):
    flaw = {"type": "vulnerability", "id": "vulnerability--0c7b5b88-8ff7-4a4d-aa9d-feb398cd0061", "name": "Gatecrash"}
    load({"type": "bundle", "id": "bundle--1", "objects": [flaw | {"description": SQL.format("secret")}]})
    client(local="no")
    chat.says(SAID)
    assert answer(cli, "--method", "llm", flaw="Gatecrash")[0]["weaknesses"][0]["id"] == "CWE-89"
    assert chat.requests == []


def test_tuning_for_the_users_model(load, cli, chat, client):
    gate = match("a:acme:gate:2.0")
    load(nvd(*(cve(f"CVE-2030-{1000 + n}", gate, cwes=["CWE-89"], text=SQL.format(f"p{n}")) for n in range(31))))
    client()
    chat.says(SAID)
    status, out, _ = cli("train", "infer", "--method", "llm", "--format", "json")
    assert (status, json.loads(out)["has_weakness"]["examples"], len(chat.requests)) == (0, 31, 31)
