import pytest

from intel_files import misp

RED, WYRMLOCK, ANCHOR, QUILLRAT, CREDSNIFF = "G9001", "S9001", "S9002", "S9003", "S9004"
FLAW, OTHER = "CVE-2031-1001", "CVE-2031-2002"
UKRAINE = "NAMED:location:ukraine"


def facts(reading):
    return {(each.head_id, each.relation, each.tail_id) for each in reading.triples}


def uses(head, *tails):
    return {(head, "uses", tail) for tail in tails}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Red Kestrel used Wyrmlock.", uses(RED, WYRMLOCK)),
        ("In May 2030, APT 91 deployed Wyrmlock, Quillrat and Credsniff.", uses(RED, WYRMLOCK, QUILLRAT, CREDSNIFF)),
        ("Red Kestrel, also known as APT91, relies on tools such as Credsniff.", uses(RED, CREDSNIFF)),
        ("Wyrmlock is a backdoor used by Egret Spider.", uses(RED, WYRMLOCK)),
        ("Red Kestrel used\nWyrmlock so that victims could not recover.", uses(RED, WYRMLOCK)),
        ("Red Kestrel used Wyrmlock but not Quillrat.", uses(RED, WYRMLOCK)),
        ("Red Kestrel used Wyrmlock and Blue Kestrel used a macro.", uses(RED, WYRMLOCK)),
        (f"Red Kestrel exploited {FLAW} to deploy Quillrat.", {(RED, "exploits", FLAW), (RED, "uses", QUILLRAT)}),
        (f"{FLAW} was exploited by Red Kestrel.", {(RED, "exploits", FLAW)}),
        (
            "APT91 targeted hospitals in Ukraine.",
            {(RED, "targets", UKRAINE), (RED, "targets", "NAMED:sector:healthcare")},
        ),
        ("APT91 attacked Ukrainian users from servers in Poland.", {(RED, "targets", UKRAINE)}),
        ("Quillrat is a new variant of Wyrmlock.", {(QUILLRAT, "variant_of", WYRMLOCK)}),
        ("Quillrat connects to bad[.]example[.]com.", {("IOC:bad[.]example[.]com", "indicates", QUILLRAT)}),
        ("Red Kestrel runs scripts [T1059].", uses(RED, "T1059")),
        ("Red Kestrel is back. The group uses Quillrat.", uses(RED, QUILLRAT)),
        ("Wyrmlock is a loader. It drops Quillrat.", uses(WYRMLOCK, QUILLRAT)),
        ("Red Kestrel deployed the Anchor backdoor.", uses(RED, ANCHOR)),
        ("News\r\r\x1b[1mRed Kestrel\x1b[0m used Wyrmlock.", uses(RED, WYRMLOCK)),
        ("Red Kestrel deployed Zorblat.", uses(RED, misp("Zorblat"))),
        ("UNC9999 deployed a backdoor named Frostvane.", uses("NAMED:actor:unc9999", "NAMED:malware:frostvane")),
    ],
)
def test_what_is_said_is_a_fact(extract, text, expected):
    assert facts(extract(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Red Kestrel did not use Wyrmlock.",
        "Red Kestrel hasn\u2019t used Wyrmlock.",
        "We saw no evidence that Red Kestrel used Wyrmlock.",
        "We saw no link to Red Kestrel, Wyrmlock or Quillrat.",
        "Claims that Red Kestrel used Wyrmlock are false.",
        "Red Kestrel may have used Wyrmlock.",
        "If Red Kestrel uses Wyrmlock, call us.",
        "Is it true that Red Kestrel used Wyrmlock?",
        "Victims of Red Kestrel used Credsniff.",
        "Red Kestrel used a tool similar to Wyrmlock.",
        "Wyrmlock was compromised in Ukraine.",
        "Red Kestrel and Blue Kestrel are rivals. The group uses Quillrat.",
        "Red Kestrel is back.\n\n# Another matter\n\nThe group uses Quillrat.",
        "Red Kestrel used Anchor links and Payment pages.",
        "Red Kestrel used Russian malware.",
        "Red Kestrel used Android malware.",
        "# A Zorblat-themed lure\n\n- bad[.]example[.]com",
        "# Red Kestrel\n\n## Mitigations\n\n- Restrict scripts [T1059]",
        "# Wyrmlock and Quillrat\n\n- bad[.]example[.]com",
    ],
)
def test_what_is_denied_guessed_or_unclear_is_none(extract, text):
    assert facts(extract(text)) == set()


def test_a_shared_alias_lists_both_and_makes_no_fact(extract):
    reading = extract("Heron Spider used Wyrmlock.")
    assert (reading.entities[0].id, reading.entities[0].candidates) == (None, ["G9001", "G9002"])
    assert reading.triples == []


def test_a_name_that_a_report_gives_to_a_group_and_to_malware(extract):
    found = extract("The APT91 group is back. So is the APT91 backdoor. APT91 is hard to find.").entities
    assert [(each.id, len(each.candidates)) for each in found] == [(RED, 0), (misp("APT91"), 0), (None, 2)]


def test_a_list_belongs_to_the_nearest_name_above_it(extract):
    text = (
        "# Red Kestrel\n\nQuillrat used the following servers:\n\n- 203.0.113[.]9\n\n## Hashes\n\n| " + "ab12cd34" * 4
    )
    found = {(each.head_id, each.tail_id): each.sentence for each in extract(text).triples}
    assert found == {
        ("IOC:203[.]0[.]113[.]9", QUILLRAT): "Quillrat used the following servers: … 203.0.113[.]9",
        ("IOC:" + "ab12cd34" * 4, RED): "Red Kestrel … " + "ab12cd34" * 4,
    }


@pytest.mark.parametrize(
    "text",
    [
        f"{FLAW} is being exploited.",
        f"{FLAW} is being actively exploited in the wild, unlike {OTHER}.",
        f"{FLAW} is exploited in the wild.",
        f"Attackers are actively exploiting {FLAW} in Acme Gate.",
        f"We have observed active exploitation of {FLAW}.",
        f"Threat actors exploited a flaw in Acme Gate ({FLAW}) to get in.",
        f"{FLAW}, a flaw in Acme Gate, has been exploited since May 2030.",
        f"No patch exists for {FLAW}, which is under active exploitation.",
        f"Acme has disclosed {FLAW}. The vulnerability is being exploited.",
        f"{OTHER} is not being exploited, but {FLAW} is being exploited.",
        f"CISA added {FLAW} to its KEV Catalog.",
        f"These flaws are being actively exploited:\n\n- {FLAW} in Gate\n\nSee also {OTHER}.",
    ],
)
def test_exploitation(extract, text):
    assert [each.id for each in extract(text).exploited] == [FLAW]


@pytest.mark.parametrize(
    "text",
    [
        f"Acme has fixed {FLAW}.",
        f"{FLAW} is not being exploited.",
        f"There is no evidence that {FLAW} has been exploited in the wild.",
        f"We are not aware of active exploitation of {FLAW}.",
        f"Active exploitation of {FLAW} has not been observed.",
        f"{FLAW} could be exploited by attackers.",
        f"Attackers can exploit {FLAW} remotely.",
        f"{FLAW} is exploited by sending a long header.",
        f"Successful exploitation of {FLAW} gives root.",
        f"An attacker who exploited {FLAW} gains root.",
        f"{FLAW} was exploited by researchers at Pwn2Own.",
        f"Patch before {FLAW} is being exploited.",
        f"Credsniff exploits {FLAW}.",
        f"We fixed {FLAW} and {OTHER}. The flaw is being exploited.",
        f"We fixed these, one of which is being exploited:\n\n- {FLAW}\n- {OTHER}",
    ],
)
def test_a_mention_is_no_exploitation(extract, text):
    reading = extract(text)
    assert FLAW in {each.id for each in reading.entities}
    assert reading.exploited == []
