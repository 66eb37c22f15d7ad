"""One component's findings and the steps that clear them, worked out once for all the assets that are alike."""

from collections import defaultdict
from collections.abc import Collection

from msgspec import Struct

from threatloom.assess.examine import Examination
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.ranking import known_of, urgency, weigh
from threatloom.assess.report import Finding, Step
from threatloom.assess.subject import Match
from threatloom.assess.upgrade import Planner, Upgrade
from threatloom.assess.windows import is_windows

NO_FIX = "no fix is known"


class Advice(Struct, eq=False):
    """Its findings and steps name no asset yet."""

    findings: list[Finding] = []
    by_name: list[Finding] = []
    plan: list[Step] = []
    confirm: list[Step] = []
    no_fix: list[Step] = []
    affected: int = 0


def advise(
    examination: Examination, value: str | None, held: Collection[str], knowledge: Knowledge, today: str
) -> Advice:
    """`held` are the flaws that decisions hold back."""
    advice = Advice()
    firm: list[Match] = []
    possible: list[Match] = []
    for match in examination.matches:
        if match.flaw not in held:
            if match.by_name:
                advice.by_name.append(finding_of(match, examination, value, knowledge, today))
            else:
                (firm if match.verdict == "affected" else possible).append(match)

    advice.affected = len(firm)
    reached = None
    for matches, steps, unfixed in ((firm, advice.plan, advice.no_fix), (possible, advice.confirm, advice.confirm)):
        if not matches:
            continue
        upgrade = _upgrade(matches, knowledge)
        by_action: dict[str | None, list[Finding]] = defaultdict(list)
        for match in matches:
            finding = finding_of(match, examination, value, knowledge, today)
            advice.findings.append(finding)
            if fix := upgrade.fixes.get(match.flaw):
                finding.fixed_in = fix.text
                stated = any(fix.text == each.text for each in match.fixes)
                finding.how_to_fix = f"upgrade to {fix.text}" + ("" if stated else ", the first known release past it")
            if reached and not finding.exploited and match.ranges and not match.open_at(reached):
                continue  # the plan's upgrade settles it either way
            by_action[None if match.flaw in upgrade.clears else finding.how_to_fix].append(finding)
        for action, findings in by_action.items():
            step = _step(findings, action or "", None if action else upgrade)
            if not action and matches[0].subject and is_windows(matches[0].subject):
                step.action = f"install the cumulative update to build {step.fixed_in} or later"
            (unfixed if action == NO_FIX else steps).append(step)
        reached = upgrade.version
    return advice


def finding_of(match: Match, examination: Examination, value: str | None, knowledge: Knowledge, today: str) -> Finding:
    flaw = known_of(match, knowledge.flaws(()))
    risk, why_ranked = weigh(flaw, value)
    listing, reported = flaw.exploited, match.reported
    fixed_in = reported.fixed_in[-1] if reported and reported.fixed_in and not match.fixes else None
    remedy = (reported and reported.remedy) or (fixed_in and f"upgrade to {fixed_in}")
    return Finding(
        "",
        examination.name,
        match.flaw,
        match.verdict,
        examination.version,
        examination.id,
        fixed_in,
        flaw.title,
        match.why,
        remedy or ("check that the system's updates are installed" if match.by_name else NO_FIX),
        why_ranked,
        listing is not None,
        listing is not None and listing.ransomware,
        (listing and listing.due) or None,
        flaw.likelihood,
        flaw.score,
        flaw.severity,
        risk,
        match.sources,
        reported.scanner if reported else None,
        match.records,
        None,
        today,
    )


def _upgrade(matches: list[Match], knowledge: Knowledge) -> Upgrade:
    subject = next((match.subject for match in matches if match.subject and match.subject.installed), None)
    if not subject or not subject.installed:
        return Upgrade()
    planner = Planner(
        subject.scheme, subject.installed, lambda: knowledge.dossier(subject.targets, subject.release).releases
    )
    return planner.plan(matches)


def _step(findings: list[Finding], action: str, upgrade: Upgrade | None) -> Step:
    findings.sort(key=urgency)
    worst = findings[0]
    fixed_in = upgrade.version.text if upgrade and upgrade.version else worst.fixed_in
    step = Step(
        "",
        worst.component,
        fixed_in,
        worst.version,
        action or f"upgrade to {fixed_in}",
        tuple(finding.vulnerability for finding in findings),
        sum(finding.exploited for finding in findings),
        min((finding.kev_due for finding in findings if finding.kev_due), default=None),
        round(sum(finding.risk for finding in findings), 8),
        f"{worst.vulnerability}: {worst.why_ranked}",
        None,
    )
    if worst.verdict == "possible":
        step.doubt = worst.why_matched.partition("; but ")[2]
    if upgrade and upgrade.on_branch:
        step.on_branch, step.on_branch_clears = upgrade.on_branch.text, upgrade.on_branch_clears
    return step
