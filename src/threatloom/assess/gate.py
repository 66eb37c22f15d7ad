"""The conditions of `--fail-on`."""

from collections.abc import Iterable

from threatloom.assess.report import Assessment, Finding
from threatloom.errors import InputError
from threatloom.ontology.wording import counted

_SEVERITIES = ("none", "low", "medium", "high", "critical")
CONDITIONS = ("exploited", "critical", "high", "medium", "low", "affected", "possible", "new", "unchecked")
_SYNONYMS = {"kev": "exploited", "any": "possible"}


def parse_conditions(given: Iterable[str]) -> list[str]:
    named = [name.strip().lower() for text in given for name in text.split(",")]
    for name in named:
        if name not in CONDITIONS and name not in _SYNONYMS:
            raise InputError(f"cannot fail on {name!r}; choose from {', '.join(CONDITIONS)}")
    return [_SYNONYMS.get(name, name) for name in named]


def tripped(result: Assessment, conditions: list[str]) -> list[str]:
    """Why the assessment fails. With nothing checked, every condition fails: that is not a pass."""
    reasons = []
    for condition in conditions:
        if condition == "unchecked":
            count, noun = len(result.unchecked), "gap"
        else:
            count, noun = sum(_meets(finding, condition) for finding in result.findings), "finding"
        if count:
            reasons.append(f"{condition}: {counted(count, noun)}")
    if conditions and not reasons and not result.findings and not any(asset.checked for asset in result.assets):
        reasons.append("nothing could be checked")
    return reasons


def _meets(finding: Finding, condition: str) -> bool:
    if condition in _SEVERITIES:  # an unscored flaw is not a harmless one
        return finding.verdict == "affected" and _SEVERITIES.index(finding.severity or "medium") >= _SEVERITIES.index(
            condition
        )
    return {
        "exploited": finding.exploited,
        "affected": finding.verdict == "affected",
        "possible": True,
        "new": finding.change != "open",
    }[condition]
