import pytest

import made
from intel_files import bundle, catalogued, cluster, cnvd, entry, misp, node, notice, relationship, stix
from threatloom import InputError

ONE, TWO = "CVE-2031-0001", "CVE-2031-0002"
REPORT = "https://example.com/reports/red"
RED = catalogued("intrusion-set", "G9001", "Red Fox", "Heron", "Egret", url=REPORT)
KNOCK = catalogued("attack-pattern", "T9001", "Knock")
ATTACK = bundle(
    RED, KNOCK, catalogued("intrusion-set", "G9002", "Blue Jay", "Heron"), catalogued("malware", "S9001", "Wasp")
)


def osv(id, *aliases, **more):
    return made.osv(id, "npm", "relay", ("0", "2"), aliases=aliases, **more)


def test_aliases_never_join_two_cves(merges):
    assert merges(
        osv("GHSA-aaaa-aaaa-aaaa", ONE),
        osv("GHSA-bbbb-bbbb-bbbb", ONE, TWO),
        osv("GO-2031-1", "GHSA-aaaa-aaaa-aaaa"),
        osv("GO-2031-2", "GHSA-bbbb-bbbb-bbbb"),
        osv("GO-2031-3", upstream=[ONE]),
        cnvd(notice("CNVD-2031-1", TWO), notice("CNVD-2031-2", ONE, TWO)),
    ) == {"GHSA-aaaa-aaaa-aaaa": ONE, "GO-2031-1": ONE, "GO-2031-2": "GHSA-bbbb-bbbb-bbbb", "CNVD-2031-1": TWO}


def test_without_a_cve_githubs_id_stands_unless_withdrawn(merges):
    assert merges(
        osv("GHSA-aaaa-aaaa-aaaa", "GO-2031-1"),
        osv("GO-2031-1", "GHSA-aaaa-aaaa-aaaa"),
        osv("GHSA-bbbb-bbbb-bbbb", withdrawn="2031-01-01T00:00:00Z"),
        osv("GO-2031-2", "GHSA-bbbb-bbbb-bbbb"),
    ) == {"GO-2031-1": "GHSA-aaaa-aaaa-aaaa"}


def injection(id, page, day="2031-03-02"):
    text = f"SQL injection in Acme Relay before 2.4.1 via the user_id parameter of {page}."
    return made.cve(id, made.match("a:acme:relay", before="2.4.1"), text=text, published=f"{day}T00:00:00")


def unnumbered(page, number="CNVD-2031-1"):
    return notice(number, description=f"Acme Relay是一款中继软件。\nAcme Relay的{page}中user_id参数存在SQL注入漏洞。")


@pytest.mark.parametrize(
    ("notices", "day", "expected"),
    [
        ([unnumbered("login.php")], "2031-03-02", {"CNVD-2031-1": ONE}),
        ([unnumbered("other.php")], "2031-03-02", {}),
        ([notice("CNVD-2031-1")], "2031-03-02", {}),
        ([unnumbered("login.php")], "2030-03-02", {}),
        ([unnumbered("login.php"), unnumbered("login.php", "CNVD-2031-2")], "2031-03-02", {}),
        ([unnumbered("login.php"), notice("CNVD-2031-2", ONE)], "2031-03-02", {"CNVD-2031-2": ONE}),
    ],
    ids=["its own file", "a sibling", "fits both", "a year apart", "two fit it", "another names it"],
)
def test_a_cnvd_record_that_names_no_cve(merges, notices, day, expected):
    flaws = made.nvd(injection(ONE, "login.php", day), injection(TWO, "search.php"))
    assert merges(flaws, cnvd(*notices)) == expected


@pytest.mark.parametrize(
    ("listed", "into"),
    [
        (entry("Red Fox Group"), "G9001"),
        (entry("Vixen", "G9001", "Egret"), "G9001"),
        (entry("Vixen", "Red Fox", refs=[REPORT]), "G9001"),
        (entry("Vixen", "Egret", related=[("similar", "G9001")]), "G9001"),
        (entry("Red Fox", "G9001", "Heron", "Egret", "Blue Jay"), "G9001"),
        (entry("Vixen", "Egret"), None),
        (entry("Vixen", "Egret", refs=[REPORT]), None),
        (entry("Heron"), None),
        (entry("Vixen", refs=["https://attack.mitre.org/groups/G9001/"]), None),
        (entry("Both", "Red Fox", "Blue Jay", "G9001", "G9002"), None),
        (entry("Wasp"), None),
    ],
)
def test_an_actor_against_the_catalogue(merges, listed, into):
    found = merges(ATTACK, cluster("threat-actor", listed))
    assert found.get(f"MISP:{listed['uuid']}") == into
    assert not found.keys() & {"G9001", "G9002"}


def test_a_short_name_of_malware_needs_more(merges):
    assert merges(ATTACK, cluster("ransomware", entry("Wasp"))) == {}
    cited = entry("Wasp (ELF)", refs=["https://attack.mitre.org/software/S9001"])
    assert merges(cluster("malpedia", cited)) == {misp("Wasp (ELF)"): "S9001"}


@pytest.mark.parametrize("order", [1, -1])
def test_other_sources_meet_each_other(merges, order):
    theirs = stix("threat-actor", "Green Owl")
    documents = [
        cluster("threat-actor", entry("Green Owl"), entry("Grey Elk", country="XX"), entry("Cluster 12345")),
        cluster("microsoft-activity-group", entry("Grey Elk", seed="other", country="YY"), entry("Cluster 12346")),
        bundle(theirs),
    ]
    assert merges(*documents[::order]) == {node(theirs): misp("Green Owl")}


def test_bare_identifiers_lead_to_their_nodes(merges):
    wasp, flaw = stix("malware", "Hornet"), stix("vulnerability", ONE)
    assert merges(
        ATTACK,
        cluster("ransomware", entry("Lock", related=[("uses", "T9001")])),
        bundle(flaw),
        bundle(wasp, relationship(wasp, "uses", KNOCK), relationship(wasp, "exploits", flaw)),
    ) == {misp("T9001"): "T9001", node(KNOCK): "T9001", node(flaw): ONE}


def test_an_alias_that_two_groups_claim_lists_both(load, loom):
    load(ATTACK, cluster("threat-actor", entry("Grey Owl", "Egret")))
    assert loom.show("egret").id == "G9001"
    with pytest.raises(InputError, match=r"G9001 Red Fox, G9002 Blue Jay"):
        loom.show("Heron")
    assert loom.show("grey owl").id == misp("Grey Owl")


def test_little_known_malware_does_not_hide_a_product(load, loom):
    load(cluster("tool", entry("Relay")))
    assert loom.show("relay").id == misp("Relay")
    load(made.nvd(*(injection(f"CVE-2031-10{number}", "a.php") for number in range(10, 20))))
    assert loom.show("relay").id == "acme:relay"


def test_a_group_that_takes_in_another_is_still_its_namesake(merges):
    assert merges(ATTACK, cluster("threat-actor", entry("Red Fox", "Blue Jay", "Heron"))) == {misp("Red Fox"): "G9001"}
