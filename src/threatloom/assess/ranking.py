"""How urgent a finding is, and why: known exploitation first, then likelihood, severity and the asset's value."""

from typing import NamedTuple

from msgspec.structs import replace

from threatloom.assess.knowledge import Knowledge
from threatloom.assess.report import Finding
from threatloom.assess.subject import Match
from threatloom.graph.flaws import CISA_KEV, LEVELS, Flaw
from threatloom.infer.guesses import Estimate
from threatloom.ontology.facts import Cvss, Exploitation, Rating
from threatloom.ontology.indicators import unlinked
from threatloom.ontology.wording import percent

UNSCORED_LIKELIHOOD = 0.007
"""About the median of EPSS."""
UNSCORED_SEVERITY = LEVELS["medium"]
ESTIMATED_FROM = 0.01
RANSOMWARE_WEIGHT = 1.5
EXPLOIT_WEIGHTS = {True: 2, False: 1.25}
"""By whether it is verified. A repository that names a flaw may hold anything."""
VALUE_WEIGHTS = {"low": 0.5, None: 1, "medium": 1, "high": 2, "critical": 4}
_RESTRICTED = "; a TLP:"


class Standing(NamedTuple):
    """The fields of a finding that say how it ranks."""

    why_ranked: str
    exploited: bool
    exploited_by: str | None
    public_exploit: bool
    ransomware: bool
    kev_due: str | None
    epss: float | None
    cvss: float | None
    severity: str | None
    risk: float


def standing_of(match: Match, value: str | None, knowledge: Knowledge) -> tuple[str, Standing]:
    """The flaw's title and standing."""
    key = (match.flaw, value, match.records, match.reported)
    if key not in knowledge.standings:
        flaw = _known_of(match, knowledge.flaws(()))
        risk, why = _weigh(flaw, value, knowledge)
        listing = flaw.exploited
        by, ransomware, due = (
            (listing.catalogue, listing.ransomware, listing.due or None) if listing else (None, False, None)
        )
        exploitation = (listing is not None, by, bool(flaw.exploit and flaw.exploit.verified), ransomware, due)
        knowledge.standings[key] = (
            flaw.title,
            Standing(why, *exploitation, flaw.likelihood, flaw.score, flaw.severity, risk),
        )
    return knowledge.standings[key]  # type: ignore[no-any-return]


def _known_of(match: Match, flaws: dict[str, Flaw]) -> Flaw:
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
    titles = [flaw.title, *titles] if flaw.exploited or match.subject.release else [*titles, flaw.title]
    return replace(
        flaw,
        title=next(filter(None, titles), reported.title if reported else ""),
        cvss=flaw.cvss or next((other.cvss for other in others if other.cvss), None),
        rating=flaw.rating or next((other.rating for other in others if other.rating), None),
    )


def _weigh(flaw: Flaw, value: str | None, knowledge: Knowledge) -> tuple[float, str]:
    """The risk, and the reasons for it."""
    reasons = []
    weight = VALUE_WEIGHTS[value]
    if listing := flaw.exploited:
        reasons.append(f"exploited ({', '.join(filter(None, (listing.catalogue, listing.added)))})")
        if listing.ransomware:
            reasons.append("used by ransomware")
            weight *= RANSOMWARE_WEIGHT
    elif exploit := flaw.exploit:
        what = "a scanner's template" if exploit.kind == "scanner-template" else "public exploit"
        reasons.append(f"{what} ({exploit.source})" if exploit.verified else f"unverified exploit ({exploit.source})")
        weight *= EXPLOIT_WEIGHTS[exploit.verified]
    reasons.append(f"EPSS {percent(flaw.epss.probability)}" if flaw.epss else "not scored by EPSS")
    if flaw.cvss:
        impact = flaw.cvss.score
        reasons.append(f"CVSS {impact} {flaw.severity}")
    elif flaw.rating:
        impact = LEVELS.get(flaw.rating.level, UNSCORED_SEVERITY)
        reasons.append(f"rated {flaw.rating.level} by {flaw.rating.scorer}")
    elif _worth_estimating(flaw) and (guess := _estimate(flaw, knowledge)):
        impact = guess.score
        reasons.append(f"not scored but inferred {guess.score} {guess.severity}")
    else:
        impact = UNSCORED_SEVERITY
        reasons.append("severity not scored")
    if value:
        reasons.append(f"asset of {value} value")
    likelihood = flaw.epss.probability if flaw.epss else 0.5 if listing else UNSCORED_LIKELIHOOD
    return round(likelihood * impact / 10 * weight, 8), ", ".join(reasons) + _quotation(listing)


def _quotation(listing: Exploitation | None) -> str:
    """It ends the reasons, so that `shareable` can cut a restricted one off whatever it holds."""
    if not listing or not listing.sentence:
        return ""
    whose = "; a report" if listing.tlp == "clear" else f"{_RESTRICTED}{listing.tlp.upper()} report"
    return f'{whose} says: "{unlinked(listing.sentence)}"'


def shareable(why_ranked: str) -> str:
    """The reasons without any restricted report's words, for output that leaves the team."""
    return why_ranked.partition(_RESTRICTED)[0]


def _estimate(flaw: Flaw, knowledge: Knowledge) -> Estimate | None:
    answer = knowledge.inferrer.answers([flaw.id]).get(flaw.id)
    return answer.cvss if answer else None


def _worth_estimating(flaw: Flaw) -> bool:
    """An estimate takes milliseconds, and cannot lift a flaw that is unlikely to be used."""
    return bool(flaw.exploited or flaw.exploit or (flaw.likelihood or 0) >= ESTIMATED_FROM)


def urgency(finding: Finding) -> float:
    """Sorts the most urgent first: CISA's list, other exploited, the rest; firm before possible; then by risk."""
    tier = 0 if finding.exploited_by == CISA_KEV else 2 if finding.exploited else 4
    return 20 * (tier + (finding.verdict != "affected")) - finding.risk
