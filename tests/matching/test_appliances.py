import pytest

from made import cna, cve, kev, match, nvd

FLAW, OTHER = "CVE-2099-0001", "CVE-2099-0002"
A, P = "affected", "possible"


def devices(product, *numbers):
    return [{"product": product, "version": number} for number in numbers]


@pytest.mark.parametrize(
    ("typed", "name", "start", "below", "fix", "above"),
    [
        ("PAN-OS", "paloaltonetworks:pan-os", "10.2.0", "10.2.9", "10.2.9-h1", "10.2.10"),
        ("Cisco IOS", "cisco:ios", r"15.2\(1\)e", "15.2(7)E2", r"15.2\(7\)e3", "15.2(7)E10"),
        ("Cisco IOS XE", "cisco:ios_xe", "17.9", "17.09.04", "17.9.4a", "17.9.5"),
        ("Cisco ASA", "cisco:adaptive_security_appliance_software", "9.8", "9.8(4)19", "9.8.4.20", "9.8(4)100"),
        ("Junos OS", "juniper:junos", "21.4", "21.4R3-S4.9", "21.4r3-s5", "21.4R3-S10"),
        (
            "Citrix NetScaler ADC",
            "citrix:netscaler_application_delivery_controller",
            "13.1",
            "13.1 Build 49.13",
            "13.1-49.15",
            "13.1-50.1",
        ),
        ("FortiOS", "fortinet:fortios", "7.2.0", "v7.2.9,build1688", "7.2.10", "7.2.11"),
    ],
)
def test_one_step_either_side_of_the_fix(load, verdicts, typed, name, start, below, fix, above):
    load(nvd(cve(FLAW, match(f"o:{name}", since=start, before=fix))))
    assert verdicts(FLAW, *devices(typed, below, fix.replace("\\", ""), above)) == [A, None, None]


def test_the_vendors_fix_stands_where_nvd_lists_it_as_affected(load, assess):
    listed = [match(f"o:paloaltonetworks:pan-os:10.2.9:{update}") for update in ("-", "h1")]
    stated = cna("Palo Alto Networks", "PAN-OS", {"version": "10.2.0", "lessThan": "10.2.9-h1"})
    load(nvd(cve(FLAW, *listed, affected=[stated])))
    result = assess(*devices("PAN-OS", "10.2.9", "10.2.9-h1"))
    assert [(f.version, f.verdict, f.fixed_in) for f in result.findings] == [("10.2.9", A, "10.2.9-h1")]
    assert [cleared.version for cleared in result.cleared] == ["10.2.9-h1"]


def test_a_hotfix_mends_only_its_own_release(load, verdicts):
    changes = [{"at": "10.2.7-h8", "status": "unaffected"}, {"at": "10.2.9-h1", "status": "unaffected"}]
    stated = cna("Palo Alto Networks", "PAN-OS", {"version": "10.2.0", "lessThan": "10.2.9-h1", "changes": changes})
    load(nvd(cve(FLAW, affected=[stated])))
    rows = devices("PAN-OS", "10.2.7-h6", "10.2.7-h8", "10.2.7-h12", "10.2.8", "10.2.9", "10.2.10")
    assert verdicts(FLAW, *rows) == [A, None, None, A, A, None]


def test_citrix_states_a_build_within_a_release(load, verdicts):
    load(nvd(cve(FLAW, affected=[cna("Citrix", "NetScaler ADC", {"version": "13.1", "lessThan": "49.15"})])))
    assert verdicts(FLAW, *devices("Citrix ADC", "13.1-49.13", "13.1-49.15", "14.1-4.42")) == [A, None, None]


def test_absence_from_a_short_list_is_possible_only_when_exploited(load, verdicts):
    listed = match(r"o:cisco:ios:15.2\(5\)e")
    load(nvd(cve(FLAW, listed), cve(OTHER, listed)), kev(FLAW))
    rows = devices("Cisco IOS", "15.2(5)E", "15.0(2)SE4", "15.6(3)M")
    assert verdicts(FLAW, *rows) == [A, P, P]
    assert verdicts(OTHER, *rows) == [A, None, None]


def test_a_release_after_a_thorough_list_is_clear(load, verdicts):
    load(nvd(cve(FLAW, *(match(f"o:cisco:ios_xe:17.3.{n}") for n in range(1, 13) if n != 5))), kev(FLAW))
    assert verdicts(FLAW, *devices("Cisco IOS XE", "17.3.4", "17.3.5", "17.3.13")) == [A, P, None]


def test_an_ordinary_products_next_release_is_not_doubted(load, verdicts):
    load(nvd(cve(FLAW, match("a:acme:web:2.4.49"))), kev(FLAW))
    assert verdicts(FLAW, *devices("Acme Web", "2.4.48", "2.4.49", "2.4.50")) == [None, A, None]


def test_a_version_without_order_is_unchecked_and_possible_when_exploited(load, assess):
    bounded = match("o:fortinet:fortios", before="7.2.5")
    load(nvd(cve(FLAW, bounded), cve(OTHER, bounded)), kev(FLAW))
    result = assess(*devices("FortiOS", "interim special"))
    assert [(f.vulnerability, f.verdict) for f in result.findings] == [(FLAW, P)]
    assert [gap.kind for gap in result.unchecked if gap.component] == ["unordered-version"]
    assert (result.plan, result.confirm[0].exploited) == ([], 1)


def test_another_train_cannot_be_ordered(load, verdicts):
    load(nvd(cve(FLAW, match("o:cisco:ios", before=r"15.2\(7\)e3"))), kev(FLAW))
    assert verdicts(FLAW, *devices("Cisco IOS", "15.2(4)M11")) == [P]


def test_a_release_listed_beside_its_updates_does_not_take_in_later_ones(load, verdicts):
    load(nvd(cve(FLAW, *(match(f"o:juniper:junos:21.4:{update}") for update in ("*", "r1", "r2", "r3")))))
    assert verdicts(FLAW, *devices("Junos", "21.4", "21.4R3", "21.4R3-S1")) == [A, A, None]
