from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threatloom.ontology.versions import scheme_for

seeded = settings(derandomize=True, max_examples=150, deadline=None)

ASCENDING = {
    "acme:gate": "0.9 1.0-dev 1.0a1 1.0-beta2 1.0-beta10 1.0.M1 1.0rc1 1.0 1.0p1 1.0p2 1.0.1 1.2 1.10 2",
    "openssl:openssl": "1.0.1u 1.0.2-beta1 1.0.2 1.0.2a 1.0.2b 1.0.2k 1.0.2z 1.0.2za 1.0.2zd 1.1.0 3.0.0",
    "oracle:jdk": "1.7.0_80 1.8.0 8u31 1.8.0_201 8u332 9 11.0.2 11.0.10 17",
    "microsoft:windows_server_2019": "10.0.17763.1 10.0.17763.999 17763.2028 10.0.17763.2029",
    "paloaltonetworks:pan-os": "10.2.8 10.2.8-h3 10.2.9 10.2.9-h1 10.2.9-h2 10.2.9-h11 10.2.10 11.0.0",
    "fortinet:fortios": "6.4.15 7.0.9 7.0.14 v7.2.4,build1396 7.2.10",
    "citrix:netscaler_adc": "13.0-92.19 13.1-9.60 13.1-48.47 13.1-49.13 13.1-49.15 14.1-4.42",
    "juniper:junos": "20.4R3-S9 21.4 21.4R1 21.4R1-S1 21.4R2 21.4R3 21.4R3-S4.9 21.4R3-S5 21.4R3-S10 22.1R1",
    "cisco:ios": "12.2(55)E 15.2(4)E 15.2(4)E5 15.2(4)E10 15.2(7)E0a 15.2(7)E1 15.9(3)M",
    "cisco:ios_xe": "3.16.4 16.9.4 16.12.10 17.3.1 17.3.1a 17.3.2 17.09.04a",
    "cisco:adaptive_security_appliance_software": "9.8(4) 9.8(4)8 9.8.4.15 9.8(4.32) 9.12(1)",
    "pkg:npm/x": "0.9.0 1.0.0-alpha 1.0.0-beta.2 1.0.0-beta.11 1.0.0 1.0.1 1.10.0",
    "pkg:golang/x": "v0.0.0-20200101000000-abcdef012345 v0.1.0 1.21.0-0 go1.21rc2 go1.21.0 v2.0.0+incompatible",
    "pkg:pypi/x": "1.0.dev1 1.0a1 1.0rc1 1.0 1.0.post1 1.10 1!0.1",
    "pkg:maven/x/y": "1.0-alpha-1 1.0-M1 1.0-rc1 1.0 1.0-SP1 1.0.1 2.9.10 2.9.10.8",
    "pkg:nuget/x": "1.0.0-rc 1.0 1.0.0.1 1.0.1",
    "pkg:gem/x": "1.0.a 1.0.rc1 1.0 1.0.0.1 1.10",
    "pkg:composer/x/y": "1.0.0-beta1 v1.0.0 1.0.0-p1 1.0.1",
    "pkg:deb/debian/x": "3.0.11-1~deb12u1 3.0.11-1~deb12u2 3.0.11-1 3.0.11-1+b1 3.0.12~rc1-1 3.0.12-1",
    "pkg:rpm/redhat/x": "1:3.0.7-24.el9 1:3.0.7-24.el9_3 1:3.0.7-25.el9 1:3.0.10-1.el9 2:1.0-1.el9",
    "pkg:apk/alpine/x": "1.2.4_rc1-r0 1.2.4-r9 1.2.4-r10 1.2.4_git20230717-r1 1.2.4_p1-r0 1.2.4a-r0 1.2.10-r0",
}


@pytest.mark.parametrize("node", ASCENDING)
def test_each_version_is_below_the_next(node):
    scheme = scheme_for(node)
    for lower, higher in pairwise(map(scheme.parse, ASCENDING[node].split())):
        assert (scheme.compare(lower, higher), scheme.compare(higher, lower)) == (-1, 1), (lower.text, higher.text)


@pytest.mark.parametrize(
    ("node", "spellings"),
    [
        ("acme:gate", ["2.4", "2.4.0", "v2.4", "02.04", "2.4.0.Final", "Version 2.4"]),
        ("oracle:jre", ["8u201", "1.8.0_201", "1.8.0_201-b09", "8 Update 201", "1.8.0-update_201", "8.0.2010.9"]),
        ("citrix:netscaler_gateway", ["13.1-49.15", "13.1 Build 49.15", "NS13.1: Build 49.15.nc"]),
        ("juniper:junos", ["21.4R3-S5", "21.4r3-s5.4", "21.4-r3-s5", "21.4R3-S5-EVO"]),
        ("cisco:ios", ["15.2(4)M3", r"15.2\(4\)m3"]),
        ("microsoft:windows_10_22h2", ["10.0.19045.3570", "19045.3570", "10.0.19041.3570"]),
        ("pkg:npm/x", ["1.2.3", "v1.2.3", "1.2.3+build.5"]),
        ("pkg:deb/debian/x", ["1:2.20.1-2", "2.20.1-2"]),
    ],
)
def test_spellings_of_one_version_are_equal(node, spellings):
    scheme = scheme_for(node)
    first, *others = map(scheme.parse, spellings)
    assert [scheme.compare(first, other) for other in others] == [0] * len(others)


@pytest.mark.parametrize("node", ["acme:gate", "pkg:npm/x", "pkg:pypi/x", "fortinet:fortios"])
@pytest.mark.parametrize("text", ["", "latest", "2.x", "2.*", "^1.2", "9" * 300])
def test_what_is_no_version_is_not_guessed_at(node, text):
    assert scheme_for(node).parse(text) is None


@pytest.mark.parametrize(
    ("node", "left", "right"), [("cisco:ios", "15.2(4)M3", "15.2(4)E3"), ("redis:redis", "6.0.9", "2022-09-29")]
)
def test_some_versions_have_no_order(node, left, right):
    scheme = scheme_for(node)
    assert scheme.compare(scheme.parse(left), scheme.parse(right)) is None


numbers = st.lists(st.integers(0, 1500), min_size=3, max_size=3)
dotted = [node for node in ASCENDING if "windows" not in node and "jdk" not in node]


@seeded
@given(st.sampled_from(dotted), numbers, numbers)
def test_dotted_numbers_order_as_numbers(node, left, right):
    scheme = scheme_for(node)
    first, second = (scheme.parse(".".join(map(str, each))) for each in (left, right))
    assert scheme.compare(first, second) == (left > right) - (left < right)


version_like = st.text("0123456789.-_+~:() abhprsuvxRS*\\²é", max_size=14)


@settings(seeded, max_examples=600)
@given(st.sampled_from(list(ASCENDING)), version_like, version_like)
def test_any_text_is_a_version_or_none_and_order_is_antisymmetric(node, left, right):
    scheme = scheme_for(node)
    first, second = scheme.parse("1" + left), scheme.parse("1" + right)
    if first and second:
        forward, backward = scheme.compare(first, second), scheme.compare(second, first)
        assert scheme.compare(first, first) == 0
        assert None in (forward, backward) or forward == -backward
