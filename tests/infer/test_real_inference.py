"""The shipped model on the real graph. It has learned from these CVEs, so these check the wiring, not its quality."""

import pytest

pytestmark = pytest.mark.real_data


def test_well_known_flaws_from_their_descriptions_alone(mirror):
    expected = {
        "CVE-2024-3400": ("CWE-77", "paloaltonetworks:pan-os"),
        "CVE-2023-34362": ("CWE-89", "progress:moveit_transfer"),
        "CVE-2024-4947": ("CWE-843", "google:chrome"),
    }
    for answer in mirror.infer(descriptions={flaw: mirror.show(flaw).summary for flaw in expected}):
        assert (answer.weaknesses[0].id, answer.products[0].id) == expected[answer.id]
        assert answer.cvss.severity in ("high", "critical")


def test_a_flaw_that_no_feed_ties_to_its_product_is_found(mirror, assess_on_mirror):
    found = {finding.vulnerability: finding for finding in assess_on_mirror("Apache Parquet", "1.15.0").findings}
    assert (found["CVE-2025-30065"].verdict, found["CVE-2025-30065"].basis) == ("possible", "inferred")
    assert "CVE-2025-30065" not in {
        each.vulnerability for each in assess_on_mirror("Apache Parquet", "1.15.2").findings
    }


@pytest.fixture
def assess_on_mirror(mirror, tmp_path):
    def assess(product, version):
        (tmp_path / "inventory.csv").write_text(f"product,version\n{product},{version}\n")
        return mirror.assess(tmp_path / "inventory.csv")

    return assess
