"""Grype's JSON report, which lists only the packages that it found a flaw in."""

from typing import Any

from msgspec import Struct, field

from threatloom.assess.inventories import findings, syft
from threatloom.assess.inventories.assets import inventory
from threatloom.assess.inventories.decoding import decode_json, records
from threatloom.assess.inventories.model import Component, Inventory, ScannerFinding


class _Metrics(Struct, rename="camel"):
    base_score: float | None = None


class _Cvss(Struct):
    version: str = ""
    metrics: _Metrics = field(default_factory=_Metrics)


class _Fix(Struct):
    versions: list[str] | None = None


class _Vulnerability(Struct, rename="camel"):
    id: str
    severity: str = ""
    description: str = ""
    cvss: list[_Cvss] | None = None
    fix: _Fix = field(default_factory=_Fix)
    # the early releases' fields
    cvss_v2: _Metrics | None = None
    cvss_v3: _Metrics | None = None
    fixed_in_version: str = ""


class _Detail(Struct):
    type: str = ""


class _Match(Struct):
    vulnerability: _Vulnerability
    artifact: syft.Package
    related: list[_Vulnerability] | None = field(default=None, name="relatedVulnerabilities")
    details: list[_Detail] | dict[str, Any] | None = field(default=None, name="matchDetails")


def read(file: str, data: bytes) -> Inventory:
    report: syft.Report = decode_json(data, syft.Report)
    asset, release = syft.scanned(file, report)
    asset.coverage = "findings-only"
    for match in records(report.matches, _Match, "match", asset.components):
        package = syft.package_component(match.artifact, release, own_source=match.artifact.upstreams is not None)
        asset.findings += findings.by_cve(_finding(match, package), (related.id for related in match.related or ()))
    return inventory(file, "Grype", [asset])


def _finding(match: _Match, package: Component) -> ScannerFinding:
    flaw = match.vulnerability
    accounts = [flaw, *(match.related or ())]
    by_cpe = isinstance(match.details, list) and {detail.type for detail in match.details} == {"cpe-match"}
    return ScannerFinding(
        package,
        flaw.id,
        "Grype",
        title=next(filter(None, (account.description for account in accounts)), "").partition("\n")[0],
        severity=findings.severity(flaw.severity),
        score=next(filter(None, map(_score, accounts)), None),
        fixed_in=tuple(filter(None, flaw.fix.versions or [flaw.fixed_in_version])),
        doubt="Grype matched it by a CPE made up from the package's name" if by_cpe and not package.cpes else "",
    )


def _score(flaw: _Vulnerability) -> float | None:
    metrics = max(flaw.cvss, key=lambda cvss: cvss.version).metrics if flaw.cvss else flaw.cvss_v3 or flaw.cvss_v2
    return findings.score(metrics.base_score) if metrics else None
