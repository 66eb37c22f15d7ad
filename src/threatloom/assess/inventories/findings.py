"""Putting scanners' findings in one vocabulary."""

from collections.abc import Iterable

from msgspec.structs import replace

from threatloom.assess.inventories.model import ScannerFinding
from threatloom.ontology.ids import is_cve

_SEVERITIES = {
    **{name: name for name in ("critical", "high", "medium", "low", "none")},
    "important": "high",
    "moderate": "medium",
    "negligible": "low",
    "info": "none",
}


def severity(text: str) -> str:
    return _SEVERITIES.get(text.lower(), "")


def score(value: str | float | None) -> float | None:
    """Scanners write 0 or nothing for a flaw that they have not scored."""
    try:
        number = float(value or 0)
    except ValueError:
        return None
    return number if 0 < number <= 10 else None


def by_cve(finding: ScannerFinding, related: Iterable[str]) -> list[ScannerFinding]:
    """The finding under each CVE that it stands for. An advisory for several CVEs is an alias of none."""
    ids = dict.fromkeys(name.upper() if is_cve(name.upper()) else name for name in (finding.id, *related) if name)
    cves = [name for name in ids if is_cve(name)]
    others = tuple(name for name in ids if name not in cves)
    if not cves:
        return [replace(finding, aliases=others[1:])]
    if is_cve(finding.id.upper()):
        cves = cves[:1]
    return [replace(finding, id=cve, aliases=others if len(cves) == 1 else ()) for cve in cves]
