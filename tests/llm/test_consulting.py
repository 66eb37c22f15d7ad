import pytest

from threatloom.errors import InputError, ThreatloomError
from threatloom.infer.consult import Consultant, Fused, Weights, load_weights
from threatloom.infer.consult.grounding import ground
from threatloom.infer.consult.question import Entry, Product
from threatloom.infer.consult.tuning import Example, tune

TEXT = "SQL injection in Apache Tomcat alters a database query."
BASE = {"has_weakness": {"CWE-416": 0.2, "CWE-79": 0.5}, "affects": {}}
UNCHANGED = {"has_weakness": [Fused("CWE-79", 0.5), Fused("CWE-416", 0.2)], "affects": []}
TRUSTING = dict.fromkeys(BASE, Weights(beta=0.6, threshold=0.3))


def answer(*weaknesses, products=()):
    return {
        "weaknesses": [{"name": "", "id": id} for id in weaknesses],
        "products": [{"vendor": vendor, "product": product} for vendor, product in products],
    }


@pytest.mark.parametrize(
    ("relation", "name", "id", "meant"),
    [
        ("has_weakness", "", "cwe 89", "CWE-89"),
        ("has_weakness", "XSS", "CWE-89", "CWE-79"),
        ("has_weakness", "Self XSS", "CWE-416", "CWE-79"),
        ("has_weakness", "Injected query", "CWE-89", "CWE-89"),
        ("has_weakness", "Division by zero", "CWE-416", None),
        ("has_weakness", "", "CWE-9999", None),
        pytest.param("has_weakness", "", "CWE-7777", None, id="cited but not catalogued"),
        pytest.param("has_weakness", "", "CWE-20", None, id="discouraged"),
        pytest.param("has_weakness", "", "CWE-264", None, id="prohibited"),
        pytest.param("has_weakness", "", "CWE-100", None, id="deprecated"),
        ("has_weakness", "Improper Input Validation", "CWE-89", None),
        ("has_weakness", "PowerShell", "T1190", None),
        ("has_weakness", "\0'; DROP TABLE node", "pkg:%", None),
        ("has_technique", "", "t1190", "T1190"),
        pytest.param("has_technique", "", "T1086", None, id="revoked"),
        ("has_technique", "PowerShell", "", "T1059.001"),
        ("has_technique", "SQL Injection", "CWE-89", None),
    ],
)
def test_only_catalogued_entries_of_the_right_kind_and_in_force_are_offered(db, relation, name, id, meant):
    assert ground(db, relation, Entry(name, id), TEXT, []) == meant


def test_a_subtechnique_backs_a_guess_of_its_parent(db):
    assert ground(db, "has_technique", Entry("", "T1059.001"), TEXT, ["T1059"]) == "T1059"


@pytest.mark.parametrize(
    ("vendor", "product", "text", "guessed", "meant"),
    [
        ("Apache Software Foundation", "Tomcat", "A servlet container.", [], "apache:tomcat"),
        ("", "Apache Tomcat", "A servlet container.", [], "apache:tomcat"),
        ("Made Up", "LedgerPro", "In Ledger Pro 2.", [], "initech:ledger_pro"),
        ("Made Up", "Relay", "Globex Relay fails.", [], "globex:relay"),
        ("Made Up", "Relay", "Relay fails.", ["acme:relay"], "acme:relay"),
        ("Hooli", "Relay", "Hooli Relay fails.", ["acme:relay"], "hooli:relay"),
        ("Hooli", "Box\x1b Two", "Hooli's Box Two fails.", [], "hooli:box_two"),
        ("Hooli", "BoxTwo", "Hooli's Box Two fails.", ["hooli:box_two"], "hooli:box_two"),
        ("Made Up", "Quill", "Quill fails.", [], "quill:quill"),
        ("Quill", "4.10", "Quill 4.10 fails.", [], None),
        ("Hooli", "Box", "Hooli's sandbox fails.", [], None),
        ("Hooli", "unknown", "An unknown part of Hooli fails.", [], None),
        ("pkg", "npm/left", "pkg npm/left fails.", [], None),
    ],
)
def test_a_product_is_in_the_graph_or_in_the_text(db, vendor, product, text, guessed, meant):
    assert ground(db, "affects", Product(vendor, product), text, guessed) == meant


def test_an_untuned_model_changes_no_guess_and_its_own_come_last(db, chat, client, encode):
    chat.says(answer("CWE-89", "CWE-20", products=[("Apache", "Tomcat"), ("Acme", "Relay")]))
    consultant = Consultant(db, client(), encode)
    fused = consultant.fuse(TEXT, BASE)
    assert fused["has_weakness"][:2] == UNCHANGED["has_weakness"]
    added = fused["has_weakness"][2:] + fused["affects"]
    assert [(each.id, each.accepted) for each in added] == [("CWE-89", False), ("apache:tomcat", False)]
    assert all(each.reason.startswith("suggested by tiny") for each in added)
    counts, advice = consultant.notes()
    assert counts == "LLM: 1 call, 0 cached, 0 rejected. Discarded 2 of 4 suggestions."
    assert "train infer --method llm" in advice


def test_scores_are_the_weighted_sum(db, chat, client, encode):
    chat.says(answer("CWE-89", "CWE-416"))
    texts = encode([TEXT, "SQL Injection. Input alters a database query."])
    fused = Consultant(db, client(), encode, TRUSTING).fuse(TEXT, BASE)["has_weakness"]
    assert [(each.id, each.confidence, each.accepted, bool(each.reason)) for each in fused] == [
        ("CWE-89", pytest.approx(0.6 * texts[0] @ texts[1]), True, True),
        ("CWE-79", pytest.approx(0.4 * 0.5), False, False),
        ("CWE-416", pytest.approx(0.4 * 0.2), False, False),  # suggested too, but unlike the text
    ]


def test_prose_and_an_invented_cve_are_rejected_and_the_base_stands(db, chat, client, encode):
    """ggml-org/llama.cpp#24097: 200, although the schema was not enforced."""
    chat.says("This looks like SQL injection, CWE-89.")
    chat.says(answer() | {"weaknesses": [{"name": "As in CVE-2026-0001", "id": "CWE-89"}]})
    consultant = Consultant(db, client(), encode, TRUSTING)
    assert consultant.fuse(TEXT, BASE) == consultant.fuse(TEXT, BASE) == UNCHANGED
    counts, warning = consultant.notes()
    assert counts.startswith("LLM: 2 calls, 0 cached, 2 rejected.")
    assert "named CVE-2026-0001, which the text does not" in warning


def test_the_base_stands_when_the_endpoint_is_down(db, chat, client, encode):
    chat.replies(503)
    consultant = Consultant(db, client(), encode, TRUSTING)
    assert consultant.fuse(TEXT, BASE) == UNCHANGED
    assert "1 question unanswered" in consultant.notes()[-1]


def test_no_more_is_sent_than_is_needed_and_allowed(db, chat, client, encode):
    chat.says(answer())
    consultant = Consultant(db, client(local="no"), encode, TRUSTING)
    assert consultant.fuse(" \n", BASE) == consultant.fuse(TEXT, BASE, restricted=True) == UNCHANGED
    consultant.fuse(TEXT * 10_000, {"affects": {}})
    (request,) = chat.requests
    assert len(request.body["messages"][-1]["content"]) <= 2000
    assert request.body["response_format"]["json_schema"]["schema"]["required"] == ["products"]


def examples(count=30):
    """The base model is right about two in three, and unsure of the rest."""
    for number in range(count):
        base = {"CWE-89": 0.9, "CWE-79": 0.1} if number < count * 2 / 3 else {"CWE-79": 0.4, "CWE-89": 0.3}
        yield Example(f"{TEXT} Script in page {number}.", {"has_weakness": base}, {"has_weakness": ["CWE-89"]})


def test_tuning_gives_a_good_model_a_say_and_no_other_model(db, chat, client, encode, tmp_path):
    chat.says(answer("CWE-89"))
    result = tune(Consultant(db, client(), encode), examples(), tmp_path, trials=12)["has_weakness"]
    assert (result.kept, result.base_mrr, result.fused_mrr) == (True, pytest.approx(5 / 6), 1)
    later = client()
    hard = list(examples())[-1]
    best, other = Consultant(db, later, encode, load_weights(tmp_path, later)).fuse(*hard[:2])["has_weakness"]
    assert (best.id, best.accepted, other.accepted) == ("CWE-89", True, False)
    assert other.confidence < 0.5 < best.confidence
    assert load_weights(tmp_path, client(model="other")) == {}
    next(tmp_path.glob("llm-*.json")).write_text('{"affects": {"beta": 7}}')
    with pytest.raises(InputError, match="tune again"):
        load_weights(tmp_path, later)


def test_tuning_gives_a_bad_model_no_say(db, chat, client, encode, tmp_path):
    chat.says(answer("CWE-79"))
    llm = client()
    assert not tune(Consultant(db, llm, encode), examples(), tmp_path, trials=12)["has_weakness"].kept
    assert load_weights(tmp_path, llm) == {"has_weakness": Weights()}


def test_tuning_says_why_it_has_too_few_answers(db, chat, client, encode, tmp_path):
    chat.says(answer("CWE-89"))
    with pytest.raises(ThreatloomError, match=r"got 2\. The cap on LLM calls"):
        tune(Consultant(db, client(max_calls=2), encode), examples(), tmp_path)
    assert not list(tmp_path.glob("llm-*"))
