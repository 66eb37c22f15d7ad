import re
from xml.etree import ElementTree

import pytest
from hypothesis import given

from catalogues import (
    assert_sound_or_refused,
    by_node,
    damaged,
    edges,
    fact_of,
    quickly,
    read,
    real,
    with_and_without_mark,
)
from threatloom.errors import InputError
from threatloom.feeds import cwe

CATALOGUE = """<?xml version="1.0" encoding="UTF-8"?><!-- a <small> one -->
<Weakness_Catalog xmlns="http://cwe.mitre.org/cwe-7" xmlns:h="http://www.w3.org/1999/xhtml"
    Version="9.1" Date="2099-01-02">
  <Weaknesses>
    <Weakness ID="79" Name="Careless Pages ('Page Script')" Abstraction="Base" Status="Stable">
      <Description>Input becomes
        script.</Description>
      <Related_Weaknesses>
        <Related_Weakness Nature="ChildOf" CWE_ID="74" View_ID="1000"/>
        <Related_Weakness Nature="ChildOf" CWE_ID="74" View_ID="1003"/>
        <Related_Weakness Nature="PeerOf" CWE_ID="100"/>
        <Related_Weakness Nature="CanFollow" CWE_ID="20"/>
        <Related_Weakness Nature="Requires" CWE_ID="116"/>
        <Related_Weakness Nature="Resembles" CWE_ID="5"/>
      </Related_Weaknesses>
      <Alternate_Terms><Alternate_Term><Term>XSS</Term></Alternate_Term></Alternate_Terms>
      <Potential_Mitigations>
        <Mitigation><Description><h:p>Escape <h:b>all</h:b>, always.</h:p><h:p>Test.</h:p></Description></Mitigation>
        <Mitigation><Description>Set a policy.</Description></Mitigation>
      </Potential_Mitigations>
      <Related_Attack_Patterns><Related_Attack_Pattern CAPEC_ID="63"/></Related_Attack_Patterns>
      <Mapping_Notes><Usage>Allowed</Usage></Mapping_Notes>
    </Weakness>
    <Weakness ID="100" Name="Old" Status="Deprecated">
      <Related_Weaknesses><Related_Weakness Nature="Overlaps" CWE_ID="79"/></Related_Weaknesses>
    </Weakness>
  </Weaknesses>
  <Categories><Category ID="19" Name="Data"><Summary>About data.</Summary>
    <Relationships><Has_Member CWE_ID="79" View_ID="699"/></Relationships></Category></Categories>
  <Groupings><Grouping ID="21" Name="Paths"/></Groupings>
  <Views><View ID="919" Name="Phones"><Objective>On phones.</Objective>
    <Members><Has_Member CWE_ID="19"/></Members></View></Views>
</Weakness_Catalog>"""


@pytest.mark.parametrize("mark", with_and_without_mark)
@pytest.mark.parametrize("namespace", ["cwe-7", "cwe-8"])
def test_every_type_of_entry_loads_under_either_namespace(mark, namespace):
    (snapshot,) = read(cwe, mark + CATALOGUE.replace("cwe-7", namespace).encode())
    assert (snapshot.feed, snapshot.version, snapshot.modified) == ("cwe", "9.1", "2099-01-02T00:00:00.000")
    assert [(r.node, fact_of(r, "details")["type"], r.status, r.summary) for r in snapshot.records] == [
        ("CWE-79", "weakness", "", "Input becomes script."),
        ("CWE-100", "weakness", "deprecated", ""),
        ("CWE-19", "category", "", "About data."),
        ("CWE-21", "grouping", "", ""),
        ("CWE-919", "view", "", "On phones."),
    ]


def test_a_weakness_keeps_its_names_and_advice():
    record = by_node(*read(cwe, CATALOGUE))["CWE-79"]
    assert record.aliases == ["Page Script", "XSS"]
    assert fact_of(record, "remedy") == "Escape all, always. Test.\nSet a policy."
    details = {"type": "weakness", "abstraction": "Base", "status": "Stable", "mapping_usage": "Allowed"}
    assert fact_of(record, "details") == details


def test_each_edge_is_stated_once_in_one_direction():
    assert edges(*read(cwe, CATALOGUE)) == {
        ("CWE-79", "child_of", "CWE-74"),
        ("CWE-79", "peer_of", "CWE-100"),
        ("CWE-20", "can_precede", "CWE-79"),
        ("CWE-79", "requires", "CWE-116"),
        ("CWE-79", "member_of", "CWE-19"),
        ("CWE-19", "member_of", "CWE-919"),
        ("CAPEC-63", "exploits", "CWE-79"),
    }


@pytest.mark.parametrize("number", ["x", "79"])
def test_a_broken_entry_costs_only_itself(number):
    broken, snapshot = read(cwe, CATALOGUE.replace('Grouping ID="21"', f'Grouping ID="{number}"'))
    assert broken.record == f"CWE-{number} (entry 4)"
    assert len(snapshot.records) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<Weakness_Catalog><Flaws><Flaw ID="1"/></Flaws></Weakness_Catalog>', "no CWE entry"),
        (CATALOGUE[:-30], "well-formed"),
        (CATALOGUE.replace("2099-01-02", "soon"), "Date"),
    ],
)
def test_an_empty_or_broken_file_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(cwe, content)


def test_only_the_root_element_is_recognised():
    assert cwe.recognises(b'<c:Weakness_Catalog xmlns:c="http://cwe.mitre.org/cwe-8">')
    assert not cwe.recognises(b"<!-- a --><notes><!-- b --><Weakness_Catalog/></notes>")


@quickly
@given(damaged(CATALOGUE))
def test_damage_never_crashes(content):
    assert_sound_or_refused(cwe, content)


@pytest.mark.real_data
@pytest.mark.parametrize("pattern", ["mirror/cwe/*", "samples/cwec_*"])
def test_every_real_entry_loads(pattern):
    content = real(pattern)
    (snapshot,) = read(cwe, content)
    assert len(snapshot.records) == len(re.findall(rb"<(?:Weakness|Category|View) ID=", content))
    assert len(edges(snapshot, "exploits")) == content.count(b"<Related_Attack_Pattern ")
    assert edges(snapshot, "child_of") == {
        (f"CWE-{entry.get('ID')}", "child_of", f"CWE-{link.get('CWE_ID')}")
        for entry in ElementTree.fromstring(content).iterfind("*/*")
        for link in entry.iterfind("*/*[@Nature='ChildOf']")
    }
    assert "Cross-site Scripting" in by_node(snapshot)["CWE-79"].aliases
