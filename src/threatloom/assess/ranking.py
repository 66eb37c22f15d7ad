"""How urgent a finding is, and why: known exploitation first, then likelihood, severity and the asset's value."""

from msgspec.structs import replace

from threatloom.assess.report import Finding
from threatloom.assess.subject import Match
from threatloom.graph.flaws import LEVELS, Flaw
from threatloom.ontology.facts import Cvss, Rating
from threatloom.ontology.wording import percent

UNSCORED_LIKELIHOOD = 0.007
"""About the median of EPSS."""
UNSCORED_SEVERITY = LEVELS["medium"]
RANSOMWARE_WEIGHT = 1.5
VALUE_WEIGHTS = {"low": 0.5, None: 1, "medium": 1, "high": 2, "critical": 4}


def known_of(match: Match, flaws: dict[str, Flaw]) -> Flaw:
    """What is known of a match's flaw, with gaps filled from its advisories and then from its scanner."""
    flaw = flaws[match.flaw]
    if not match.records and not match.reported:
        return flaw
    others = [flaws[record] for record in match.records]
    titles = [other.title for other in others]
    if reported := match.reported:
        cvss = None if reported.score is None else Cvss("", reported.score, "", reported.scanner)
        rating = Rating(reported.severity, reported.scanner) if reported.severity else None
        others.append(Flaw(reported.id, cvss=cvss, rating=rating))
    titles = (
        [flaw.title, *titles] if flaw.exploited or (match.subject and match.subject.release) else [*titles, flaw.title]
    )
    return replace(
        flaw,
        title=next(filter(None, titles), reported.title if reported else ""),
        cvss=flaw.cvss or next((other.cvss for other in others if other.cvss), None),
        rating=flaw.rating or next((other.rating for other in others if other.rating), None),
    )


def weigh(flaw: Flaw, value: str | None) -> tuple[float, str]:
    """The risk, and the reasons for it."""
    reasons = []
    weight = VALUE_WEIGHTS[value]
    if listing := flaw.exploited:
        reasons.append(f"exploited ({', '.join(filter(None, (listing.catalogue, listing.added)))})")
        if listing.ransomware:
            reasons.append("used by ransomware")
            weight *= RANSOMWARE_WEIGHT
    reasons.append(f"EPSS {percent(flaw.epss.probability)}" if flaw.epss else "not scored by EPSS")
    if flaw.cvss:
        impact = flaw.cvss.score
        reasons.append(f"CVSS {impact} {flaw.severity}")
    elif flaw.rating:
        impact = LEVELS.get(flaw.rating.level, UNSCORED_SEVERITY)
        reasons.append(f"rated {flaw.rating.level} by {flaw.rating.scorer}")
    else:
        impact = UNSCORED_SEVERITY
        reasons.append("severity not scored")
    if value:
        reasons.append(f"asset of {value} value")
    likelihood = flaw.epss.probability if flaw.epss else 0.5 if listing else UNSCORED_LIKELIHOOD
    return round(likelihood * impact / 10 * weight, 8), ", ".join(reasons)


def urgency(finding: Finding) -> tuple[object, ...]:
    """Sorts the most urgent first."""
    return not finding.exploited, finding.verdict, -finding.risk, finding.vulnerability, finding.component
