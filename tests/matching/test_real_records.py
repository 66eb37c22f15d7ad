"""Well-known flaws, on the real records."""

import pytest

import made

pytestmark = pytest.mark.real_data
A, P = "affected", "possible"


@pytest.mark.parametrize(
    ("flaw", "product", "expected"),
    [
        ("CVE-2021-34527", "Windows Server 2019", {"10.0.17763.2028": A, "10.0.17763.2029": None, "": P}),
        ("CVE-2020-1472", "Windows Server 2019", {"10.0.17763.1000": P, "10.0.17763.6532": None}),
        ("CVE-2024-3400", "PAN-OS", {"10.2.9": A, "10.2.9-h1": None, "10.1.9": None, "11.1.2-h1": A}),
        ("CVE-2018-0171", "Cisco IOS", {"15.2(5)E": A, "15.0(2)SE4": P}),
        ("CVE-2023-3519", "Citrix NetScaler ADC", {"13.1-48.47": A, "13.1 Build 49.13": None}),
        ("CVE-2024-21762", "FortiGate", {"v7.2.6,build1575": A, "7.2.7": None}),
        ("CVE-2025-21590", "Junos OS", {"21.4R3-S9": A, "21.4R3-S10": None}),
        ("CVE-2021-44228", "Apache Log4j", {"2.14.1": A, "2.12.2": None, "2.15.0": None}),
        ("CVE-2022-26134", "Confluence", {"7.18.0": A, "7.18.1": None}),
        ("CVE-2024-1086", "Linux kernel", {"5.15.148": A, "5.15.149": None}),
        ("CVE-2020-5902", "F5 BIG-IP LTM", {"14.1.2": P, "14.1.2.6": None}),
        ("CVE-2022-22965", "Spring Framework", {"5.3.17": P, "5.3.18": None}),
        ("CVE-2018-7600", "Drupal Core", {"7.57": A, "7.58": None}),
        ("CVE-2017-0144", "Windows Server 2016", {"10.0.14393.500": P, "10.0.14393.7606": None}),
        ("CVE-2021-26855", "Microsoft Exchange Server", {"15.2.721.2": P, "15.2.1748.46": None}),
        ("CVE-2018-0151", "Cisco IOS XE", {"16.6.1": P, "17.15.4a": None}),
        ("CVE-2021-4034", "Ubuntu", {"18.04": P}),
    ],
)
def test_verdicts(mirror, tmp_path, flaw, product, expected):
    rows = ({"asset": f"host-{n}", "product": product, "version": version} for n, version in enumerate(expected))
    findings = mirror.assess(made.table(tmp_path / "rows.csv", *rows)).findings
    found = {finding.asset: finding.verdict for finding in findings if finding.vulnerability == flaw}
    assert {version: found.get(f"host-{n}") for n, version in enumerate(expected)} == expected


def test_every_inventory_gives_findings_or_says_why_not(mirror, data):
    paths = sorted(data.glob("inventories/*/*"))
    assert len(paths) == 22
    for path in paths:
        result = mirror.assess(path)
        assert result.findings or any(gap.kind != "feed" for gap in result.unchecked), path.name


def test_following_the_plan_clears_its_findings(mirror, data, tmp_path):
    before = mirror.assess(data / "inventories/cyclonedx/juice-shop_v11.1.2_bom.json")
    assert {step.fixed_in for step in before.plan if step.component == "lodash"} == {"4.17.21"}
    ids = {finding.component: finding.component_id for finding in before.findings}
    rows = ({"asset": f"step-{n}", "purl": f"{ids[s.component]}@{s.fixed_in}"} for n, s in enumerate(before.plan))
    after = mirror.assess(made.table(tmp_path / "upgraded.csv", *rows))
    assert sum(asset.checked for asset in after.assets) == len(before.plan) > 50
    planned = {(f"step-{n}", flaw) for n, step in enumerate(before.plan) for flaw in step.vulnerabilities}
    assert planned.isdisjoint((finding.asset, finding.vulnerability) for finding in after.findings)
