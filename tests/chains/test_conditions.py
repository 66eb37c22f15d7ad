import json

import pytest

import made
from chained import FLAW, PORTAL_CODE
from threatloom.assess.chains.conditions import BESIDES, Scored, derive
from threatloom.assess.chains.settings import checked, read_settings
from threatloom.assess.chains.vectors import read_vector
from threatloom.infer.order import Order
from threatloom.infer.stated import Stated

OPEN = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/"
TOTAL, READS = OPEN + "C:H/I:H/A:H", OPEN + "C:H/I:N/A:N"


def conditions(text, vector=TOTAL, *cwes):
    flaw = Stated("CVE-2099-0001", text, weaknesses=list(cwes), other_vectors=[vector])
    return derive(Scored(flaw, read_vector(vector)), lambda *_: ())


@pytest.mark.parametrize(
    ("given", "gains"),
    [
        (["Attackers can run arbitrary commands as root."], {"code-as-root": "extracted"}),
        (["A flaw."], {"code-as-user": "inferred"}),
        (["Attackers can execute arbitrary SQL commands."], {"database-access": "extracted"}),
        (["Attackers can upload arbitrary files."], {"file-write": "extracted"}),
        (["Attackers can obtain the admin's password.", READS], {"credentials": "extracted"}),
        (["A flaw.", READS, "CWE-22"], {"file-read": "inferred"}),
        (["A flaw.", READS, "CWE-918"], {"inside-request": "inferred"}),
        (
            ["It crashes, and may allow code execution.", OPEN + "C:N/I:N/A:H", "CWE-78"],
            {"denial-of-service": "extracted"},
        ),
        (["It allows XSS. It does not allow code execution.", OPEN + "C:L/I:L/A:N"], {"victim-session": "extracted"}),
        (["An auth bypass. Chained with CVE-2099-0002 it gives code execution."], {"login-bypass": "extracted"}),
        (["Local users can gain privileges.", "AV:L/AC:L/Au:N/C:C/I:C/A:C"], {"code-as-root": "extracted"}),
        (["Attackers can execute code.", "AV:N/AC:L/Au:N/C:C/I:C/A:C"], {"code-as-root": "inferred"}),
    ],
)
def test_gains_and_their_basis(given, gains):
    assert {gain.name: gain.basis for gain in conditions(*given).gains if gain.confidence > BESIDES} == gains


@pytest.mark.parametrize(
    ("text", "vector", "needs"),
    [
        ("A flaw.", "CVSS:3.0/AV:A/AC:L/PR:H/UI:R/S:U/C:H/I:H/A:H", "adjacent admin required"),
        ("A flaw.", "CVSS:4.0/AV:N/AC:L/AT:N/PR:L/UI:P/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N", "network user required"),
        ("Remote authenticated administrators can run code.", "AV:N/AC:L/Au:S/C:P/I:P/A:P", "network admin none"),
        ("Attackers can run code via a crafted web page.", "AV:N/AC:M/Au:N/C:P/I:P/A:P", "network none required"),
    ],
)
def test_needs(text, vector, needs):
    found = conditions(text, vector)
    assert f"{found.access.name} {found.privilege.name} {found.user_action.name}" == needs


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("Acme Gate, when the debug console is enabled, allows code execution.", [("debug console", True)]),
        ("With magic_quotes disabled, it allows SQL injection.", [("magic_quotes", False)]),
        ("It is open unless strict mode is enabled.", [("strict mode", False)]),
        ("Gate is not affected if WebDAV is disabled.", [("WebDAV", True)]),
        ("Exploitation requires the legacy uploader.", [("legacy uploader", True)]),
        ("The SNMP agent must be enabled.", [("SNMP agent", True)]),
        ("It works even when the filter is enabled.", []),
        ("Exploitation requires user interaction. It happens when a file is on the disk.", []),
    ],
)
def test_prerequisites(text, settings):
    assert [(each.name, each.enabled) for each in read_settings(text)] == settings


def test_a_prerequisite_is_unmet_only_if_every_alternative_is():
    (setting,) = read_settings("It occurs when Telnet or the web UI is enabled.")
    configs = [{("telnet", False)}, {("telnet", False), ("web-ui", False)}, {("web_ui", True)}, {("ssh", False)}]
    assert [checked(setting, frozenset(each)).state for each in configs] == ["unknown", "unmet", "met", "unknown"]


def test_a_prerequisite_may_hold_back_only_the_code_execution():
    (setting,) = read_settings("Attackers can read arbitrary files. If CGI is enabled, this allows code execution.")
    assert setting.only_for_code


def test_a_vector_and_a_gain_are_inferred_where_none_is_stated(load, loom):
    shell = "A stack-based buffer overflow in the httpd of Acme Gate can be triggered by remote attackers."
    load(made.nvd(made.cve("CVE-2099-0001", vector=None, text=shell)))
    found = loom.chains("CVE-2099-0001").conditions
    assert (found.access.basis, found.gains[0].name, found.gains[0].basis) == ("inferred", "code-as-user", "inferred")


def test_the_judge_learns_from_what_descriptions_say_of_each_other(load, loom):
    from threatloom.assess.chains.stated_pairs import stated_pairs

    texts = [
        "It can be exploited without a login by leveraging CVE-2099-0009.",
        "It is reached by leveraging a race, because of an incomplete fix for CVE-2099-0009.",
        "A different vulnerability than CVE-2099-0009.",
        "See also CVE-2099-0009.",
    ]
    load(made.nvd(*(made.cve(f"CVE-2099-000{number}", text=text) for number, text in enumerate(texts, 1))))
    with loom._reading() as db:
        assert list(stated_pairs(db, "9", ()).values()) == ["chain", "repair", "sibling"]
        assert stated_pairs(db, "9", {"CVE-2099-0009"}) == {}


def test_a_model_trained_for_the_graph_is_used(load, loom, cli):
    from threatloom.assess.chains.train import train

    texts = [
        "A zorble in part {} lets attackers read arbitrary files.",
        "A quux in part {} causes a denial of service.",
    ]
    records = [made.cve(f"CVE-2099-{n + 1000}", vector=READS, text=texts[n % 2].format(n)) for n in range(80)]
    load(made.nvd(*records, made.cve("CVE-2099-0001", vector=READS, text="A zorble lets attackers in.")))
    (folder := loom.db.with_name("graph.db.models")).mkdir()
    with loom._reading() as db:
        assert train(db, loom.db, Order(), print).f1_on_the_newest_tenth["file-read"] == 1
    gain = loom.chains("CVE-2099-0001").conditions.gains[0]
    assert (gain.name, gain.source) == ("file-read", "the text model")
    (folder / "conditions.npz").write_bytes(b"cut short")
    status, _, err = cli("chains", "CVE-2099-0001")
    assert (status, "train conditions" in err) == (3, True)


def test_chains_names_the_condition_that_joins_a_pair(graph, cli, loom):
    found = json.loads(cli("chains", FLAW["portal"].lower(), "--format", "json")[1])
    assert (found["enables"][0]["id"], found["enables"][0]["condition"]) == (
        PORTAL_CODE,
        "a bypassed login → an admin's login",
    )
    assert [partner.id for partner in loom.chains(PORTAL_CODE).enabled_by] == [FLAW["portal"]]
    assert loom.chains(FLAW["crasher"]).enables == []
    assert (
        PORTAL_CODE in cli("chains", FLAW["portal"])[1]
        and PORTAL_CODE in cli("chains", FLAW["portal"], "--format", "csv")[1]
    )


def test_a_quote_ends_with_a_whole_word():
    assert conditions("Attackers can run code with SYSTEM privileges.").gains[0].source == '"system privileges"'


def test_partners_come_in_the_order_of_use_and_without_alternatives(load, loom):
    flaws = [
        (TOTAL, "Attackers can execute code."),
        (TOTAL.replace("PR:N", "PR:H"), "A security feature bypass."),
        (TOTAL, "Attackers can execute code, since the fix for CVE-2099-0001 was incomplete."),
        (OPEN + "C:N/I:N/A:H", "A denial of service, unlike CVE-2099-0001."),
    ]
    gate = made.match("a:acme:gate", before="2")
    load(made.nvd(*(made.cve(f"CVE-2099-000{n}", gate, vector=v, text=text) for n, (v, text) in enumerate(flaws, 1))))
    found = loom.chains("CVE-2099-0001")
    assert ([partner.id for partner in found.enables], found.enabled_by) == (["CVE-2099-0002"], [])


@pytest.mark.parametrize("arguments", [[], ["CVE-2099-7777"], ["acme:gate"], [PORTAL_CODE, "--top", 0]])
def test_chains_refuses_what_is_no_flaw(graph, cli, arguments):
    assert cli("chains", *arguments)[:2] == (2, "")


def test_a_rejected_flaw_has_no_conditions(load, loom):
    load(made.nvd(made.cve("CVE-2099-0001", vulnStatus="Rejected")))
    found = loom.chains("CVE-2099-0001")
    assert (found.conditions, "rejected" in found.notes[0]) == (None, True)


def test_a_pattern_must_recur_across_vendors(load, loom, cli):
    admin = TOTAL.replace("PR:N", "PR:H")
    pairs = [("acme", "CWE-287"), ("bolt", "CWE-287"), ("core", "CWE-306")]
    records = [
        made.cve(f"CVE-2099-{n}00{step}", made.match(f"a:{vendor}:gate", before="2"), vector=vector, cwes=[cwe])
        for n, (vendor, first) in enumerate(pairs, 1)
        for step, (vector, cwe) in enumerate([(TOTAL, first), (admin, "CWE-78")])
    ]
    load(made.nvd(*records), made.kev(*(record["id"] for record in records)))
    assert [(p.first, p.then, p.vendors, p.score) for p in loom.chain_patterns()] == [("CWE-287", "CWE-78", 2, 1)]
    assert "CWE-287 → CWE-78" in cli("chains", "--patterns")[1]
