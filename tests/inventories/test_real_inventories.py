"""The readers against plain counts of the same files."""

import json
import os
import re
from pathlib import Path

import pytest

from threatloom.assess.inventories import read_inventories

pytestmark = pytest.mark.real_data


def each(tool):
    paths = sorted((Path(os.environ["THREATLOOM_DATA"]) / "inventories" / tool).iterdir())
    assert paths
    for path in paths:
        (inventory,) = read_inventories(path)
        assert all(found.component in asset.components for asset in inventory.assets for found in asset.findings)
        yield path.read_text(encoding="utf-8"), inventory.assets


def test_cyclonedx():
    for text, (asset,) in each("cyclonedx"):
        assert {made.purl for made in asset.components} == set(re.findall(r'(?:"purl" ?: ?"|<purl>)([^"<]+)', text))
        assert all(made.version and not made.fault for made in asset.components)


def test_spdx():
    for text, (asset,) in each("spdx"):
        assert {made.purl for made in asset.components} - {""} == set(re.findall(r'"(pkg:(?!oci)[^"]+)"', text))
        packages = len(re.findall(r'"software_Package"|"downloadLocation"', text)) - text.count('"pkg:oci/')
        assert packages - len(asset.components) in (0, 1)  # the package that the document describes


def test_grype():
    for text, (asset,) in each("grype"):
        stated = {(match["artifact"]["purl"], match["vulnerability"]["id"]) for match in json.loads(text)["matches"]}
        assert stated <= {(f.component.purl, name) for f in asset.findings for name in (f.id, *f.aliases)}
        assert len(asset.findings) == len(stated)


def test_trivy():
    for text, (asset,) in each("trivy"):
        report = json.loads(text)
        results = report if isinstance(report, list) else report["Results"]
        flaws = [flaw for result in results for flaw in result.get("Vulnerabilities", ())]
        assert {(f.component.name, f.component.version, f.id) for f in asset.findings} == {
            (flaw["PkgName"], flaw["InstalledVersion"], flaw["VulnerabilityID"]) for flaw in flaws
        }


def test_nmap():
    for text, (asset,) in each("nmap"):
        assert len(asset.components) == text.count('<state state="open"')
        assert not any(made.typed for made in asset.components)


def test_nessus():
    for text, assets in each("nessus"):
        assert len(assets) == text.count("<ReportHost ")
        assert sum(len(asset.findings) for asset in assets) == len(re.findall(r'severity="[1-4]"', text))
        assert all(asset.coverage == "uncredentialed" and asset.scanned for asset in assets)
