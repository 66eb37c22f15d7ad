"""The conditions of `--fail-on`."""

from collections.abc import Callable, Iterable

from threatloom.assess.report import Assessment, Finding
from threatloom.errors import InputError
from threatloom.ontology.wording import counted

_SEVERITIES = ("none", "low", "medium", "high", "critical")
CONDITIONS = ("exploited", "critical", "high", "medium", "low", "affected", "possible", "new", "unchecked", "chain")
_SYNONYMS = {"kev": "exploited", "any": "possible", "chains": "chain"}


def parse_conditions(given: Iterable[str]) -> list[str]:
    named = [name.strip().lower() for text in given for name in text.split(",")]
    for name in named:
        if name not in CONDITIONS and name not in _SYNONYMS:
            raise InputError(f"cannot fail on {name!r}; choose from {', '.join(CONDITIONS)}")
    return list(dict.fromkeys(_SYNONYMS.get(name, name) for name in named))


def tripped(result: Assessment, conditions: list[str]) -> list[str]:
    """Why the assessment fails. With nothing checked, every condition fails: that is not a pass."""
    reasons = []
    for condition in conditions:
        if condition == "unchecked":
            count, noun = len(result.unchecked), "gap"
        elif condition == "chain":
            count, noun = _reached(result)
        else:
            count, noun = sum(map(_test(condition), result.findings)), "finding"
        if count:
            reasons.append(f"{condition}: {counted(count, noun)}")
        elif condition == "exploited" and result.findings and _lacks(result, "kev"):
            reasons.append("exploited: kev is not loaded, so no finding can be ruled out")
    if conditions and not reasons and result.blind:
        reasons.append("nothing could be checked")
    return reasons


def _reached(result: Assessment) -> tuple[int, str]:
    """Targets count even where the routes to them are too long to be listed."""
    if result.network and result.network.traced:
        return sum(target.reached for target in result.network.targets), "reachable target"
    return len(result.chains), "chain"


def _lacks(result: Assessment, name: str) -> bool:
    return any(feed.name == name and feed.state == "missing" for feed in result.feeds)


def _test(condition: str) -> Callable[[Finding], bool]:
    if condition in _SEVERITIES:  # an unscored flaw is not a harmless one
        levels = _SEVERITIES[_SEVERITIES.index(condition) :]
        return lambda finding: finding.verdict == "affected" and (finding.severity or "medium") in levels
    tests: dict[str, Callable[[Finding], bool]] = {
        "exploited": lambda finding: finding.exploited,
        "affected": lambda finding: finding.verdict == "affected",
        "possible": lambda _: True,
        "new": lambda finding: finding.change == "new",
    }
    return tests[condition]
