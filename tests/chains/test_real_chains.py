import pytest

import made

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(
    ("flaw", "needs", "gain"),
    [
        ("CVE-2021-44228", "network none none", "code-as-user"),
        ("CVE-2021-3156", "local user none", "code-as-root"),
        ("CVE-2018-13379", "network none none", "file-read"),
        ("CVE-2019-9621", "network none none", "inside-request"),
    ],
)
def test_conditions_of_well_known_flaws(mirror, flaw, needs, gain):
    found = mirror.chains(flaw, top=1).conditions
    assert f"{found.access.name} {found.privilege.name} {found.user_action.name}" == needs
    assert found.gain(gain).confidence > 0.5


def test_a_known_partner_comes_first(mirror):
    assert mirror.chains("CVE-2018-10561").enables[0].id == "CVE-2018-10562"


def test_a_network_of_real_software_is_cut(mirror, tmp_path):
    text = """
assets:
  - {name: vpn, zone: dmz, software: [Fortinet FortiOS 6.0.4]}
  - {name: ledger, zone: core, software: ["pkg:pypi/django@3.2.1", PostgreSQL 12.1]}
reach: {internet: [dmz], dmz: [core]}
targets: [ledger]
"""
    file = made.write(tmp_path / "network.yaml", text)
    result = mirror.assess(file)
    assert (result.chains[0].steps[0].asset, result.chains[0].steps[0].exploited) == ("vpn", True)
    fixed = [f"{asset}:{flaw}" for cut in result.cut for asset in cut.assets for flaw in cut.vulnerabilities]
    assert mirror.assess(file, assume_fixed=fixed).chains == []
