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
from threatloom.feeds import capec, cwe

CATALOGUE = """<Attack_Pattern_Catalog xmlns="http://capec.mitre.org/capec-3" Version="9.2" Date="2099-03-04">
  <Attack_Patterns>
    <Attack_Pattern ID="66" Name="Query Tampering" Abstraction="Standard" Status="Draft">
      <Description>Input rewrites a query.</Description>
      <Likelihood_Of_Attack>High</Likelihood_Of_Attack>
      <Typical_Severity>Very High</Typical_Severity>
      <Related_Attack_Patterns>
        <Related_Attack_Pattern Nature="ChildOf" CAPEC_ID="248"><Exclude_Related Exclude_ID="5"/>
        </Related_Attack_Pattern>
        <Related_Attack_Pattern Nature="CanPrecede" CAPEC_ID="7"/>
        <Related_Attack_Pattern Nature="CanAlsoBe" CAPEC_ID="8"/>
      </Related_Attack_Patterns>
      <Prerequisites><Prerequisite>Queries are built from input.</Prerequisite><Prerequisite/></Prerequisites>
      <Mitigations><Mitigation>Bind values.</Mitigation></Mitigations>
      <Related_Weaknesses><Related_Weakness CWE_ID="89"/><Related_Weakness CWE_ID="89"/></Related_Weaknesses>
      <Taxonomy_Mappings>
        <Taxonomy_Mapping Taxonomy_Name="ATTACK"><Entry_ID>9001.002</Entry_ID></Taxonomy_Mapping>
        <Taxonomy_Mapping Taxonomy_Name="ATTACK"><Entry_Name>No id</Entry_Name></Taxonomy_Mapping>
        <Taxonomy_Mapping Taxonomy_Name="WASC"><Entry_ID>1234</Entry_ID></Taxonomy_Mapping>
      </Taxonomy_Mappings>
    </Attack_Pattern>
    <Attack_Pattern ID="7" Name="Old" Status="Deprecated">
      <Related_Attack_Patterns><Related_Attack_Pattern Nature="CanFollow" CAPEC_ID="66"/></Related_Attack_Patterns>
    </Attack_Pattern>
  </Attack_Patterns>
  <Categories><Category ID="152" Name="Inject"><Relationships><Has_Member CAPEC_ID="66"/></Relationships></Category>
  </Categories>
  <Views><View ID="1000" Name="Ways"/></Views>
</Attack_Pattern_Catalog>"""


@pytest.mark.parametrize("mark", with_and_without_mark)
def test_patterns_categories_and_views_load(mark):
    (snapshot,) = read(capec, mark + CATALOGUE.encode())
    records = by_node(snapshot)
    assert (snapshot.feed, snapshot.version, snapshot.modified) == ("capec", "9.2", "2099-03-04T00:00:00.000")
    assert list(records) == ["CAPEC-66", "CAPEC-7", "CAPEC-152", "CAPEC-1000"]
    assert records["CAPEC-7"].status == "deprecated"
    assert fact_of(records["CAPEC-66"], "remedy") == "Bind values."
    assert fact_of(records["CAPEC-66"], "details") == {
        "type": "attack_pattern",
        "abstraction": "Standard",
        "status": "Draft",
        "likelihood": "High",
        "severity": "Very High",
        "prerequisites": ["Queries are built from input."],
    }


def test_edges_reach_weaknesses_and_techniques():
    assert edges(*read(capec, CATALOGUE)) == {
        ("CAPEC-66", "child_of", "CAPEC-248"),
        ("CAPEC-66", "can_precede", "CAPEC-7"),
        ("CAPEC-8", "peer_of", "CAPEC-66"),
        ("CAPEC-66", "member_of", "CAPEC-152"),
        ("CAPEC-66", "exploits", "CWE-89"),
        ("CAPEC-66", "maps_to", "T9001.002"),
    }


def test_an_empty_catalogue_is_refused():
    with pytest.raises(InputError, match="no CAPEC entry"):
        read(capec, "<Attack_Pattern_Catalog><Attack_Patterns/></Attack_Pattern_Catalog>")


def test_it_is_not_taken_for_cwe():
    assert not cwe.recognises(CATALOGUE.encode())


@quickly
@given(damaged(CATALOGUE))
def test_damage_never_crashes(content):
    assert_sound_or_refused(capec, content)


@pytest.mark.real_data
def test_every_real_entry_loads():
    content = real("mirror/capec/*")
    (snapshot,) = read(capec, content)
    patterns = {f"CAPEC-{e.get('ID')}": e for e in ElementTree.fromstring(content).iterfind("*/*[@ID]")}
    assert len(snapshot.records) == len(re.findall(rb"<(?:Attack_Pattern|Category|View) ID=", content))
    assert edges(snapshot, "exploits") == {
        (node, "exploits", f"CWE-{link.get('CWE_ID')}")
        for node, entry in patterns.items()
        for link in entry.iterfind("*/*[@CWE_ID]")
    }
    assert edges(snapshot, "maps_to") == {
        (node, "maps_to", f"T{number.text}")
        for node, entry in patterns.items()
        for number in entry.iterfind("*/*[@Taxonomy_Name='ATTACK']/{*}Entry_ID")
    }
