"""One component's findings and the steps that clear them, worked out once for all the assets that are alike."""

from collections import defaultdict
from collections.abc import Collection

from msgspec import Struct

from threatloom.assess.examine import Examination
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.ranking import known_of, urgency, weigh
from threatloom.assess.report import Finding, Step
from threatloom.assess.subject import Match
from threatloom.assess.upgrade import Planner, Stage, Upgrade
from threatloom.assess.windows import is_windows
from threatloom.ontology.versions import Version

NO_FIX = "no fix is known"
_MAX_REMEDY = 400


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
    firm: list[tuple[Match, Finding]] = []
    possible: list[tuple[Match, Finding]] = []
    for match in examination.matches:
        if match.flaw not in held:
            finding = finding_of(match, examination, value, knowledge, today)
            if match.by_name:
                advice.by_name.append(finding)
            else:
                advice.findings.append(finding)
                (firm if match.verdict == "affected" else possible).append((match, finding))
    advice.affected = len(firm)

    upgrade = _upgrade(firm, knowledge)
    for step in _steps(firm, upgrade):
        (advice.no_fix if step.action == NO_FIX else advice.plan).append(step)
    if possible:
        doubtful = _upgrade(possible, knowledge)
        if planned := upgrade.whole:  # there is no need to confirm what the plan clears either way
            possible = [(m, f) for m, f in possible if f.exploited or not m.ranges or m.open_at(planned.version)]
        advice.confirm = _steps(possible, doubtful)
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


def _upgrade(pairs: list[tuple[Match, Finding]], knowledge: Knowledge) -> Upgrade:
    """Plan, and tell each finding its own fix."""
    subject = next((match.subject for match, _ in pairs if match.subject and match.subject.installed), None)
    if not subject or not subject.installed:
        return Upgrade()
    planner = Planner(
        subject.scheme, subject.installed, lambda: knowledge.dossier(subject.targets, subject.release).releases
    )
    upgrade = planner.plan([match for match, _ in pairs])
    for match, finding in pairs:
        if fix := upgrade.fixes.get(match.flaw):
            finding.fixed_in = fix.text
            finding.how_to_fix = f"upgrade to {fix.text}"
            if all(fix.text != stated.text for stated in match.fixes):
                finding.how_to_fix += ", the first known release past the affected ones"
        elif finding.how_to_fix == NO_FIX:
            finding.how_to_fix += _hint(match, subject.installed, knowledge)
    return upgrade


def _hint(match: Match, installed: Version, knowledge: Knowledge) -> str:
    if remedy := knowledge.remedy(match.flaw):
        return f"; the CNA says: {remedy[:_MAX_REMEDY]}"
    comparable = (ranges for ranges in match.ranges if match.subject and match.subject.installed is installed)
    last = next(filter(None, (ranges.last_included(installed) for ranges in comparable)), None)
    return f"; versions after {last.text} are not said to be affected" if last else ""


def _steps(pairs: list[tuple[Match, Finding]], upgrade: Upgrade) -> list[Step]:
    if not pairs:
        return []
    subject = pairs[0][0].subject
    whole, near = upgrade.whole, upgrade.on_branch
    # A product's branch that still gets most fixes is one to stay on. Libraries seldom keep old branches alive.
    staying = bool(whole and near and 2 * len(near.clears) >= len(whole.clears) and subject and not subject.is_package)
    stages = [stage for stage in (near if staying else None, whole) if stage]
    groups: dict[int | str, list[Finding]] = defaultdict(list)
    for match, finding in pairs:
        remedy = NO_FIX if finding.how_to_fix.startswith(NO_FIX) else finding.how_to_fix
        groups[next((n for n, stage in enumerate(stages) if match.flaw in stage.clears), remedy)].append(finding)

    steps = []
    for key, findings in groups.items():
        findings.sort(key=urgency)
        if isinstance(key, str):
            steps.append(_step(findings, findings[0].fixed_in, key))
            continue
        step = _step(
            findings, stages[key].version.text, _action(stages[key], subject is not None and is_windows(subject))
        )
        if key > 0:
            step.action += f", since the branch of {stages[0].version.text} has no fix for these"
        elif near and not staying:
            step.on_branch, step.on_branch_clears = near.version.text, len(near.clears)
        steps.append(step)
    return steps


def _action(stage: Stage, windows: bool) -> str:
    version = stage.version.text
    return f"install the cumulative update to build {version} or later" if windows else f"upgrade to {version}"


def _step(findings: list[Finding], fixed_in: str | None, action: str) -> Step:
    worst = findings[0]
    return Step(
        "",
        worst.component,
        fixed_in,
        worst.version,
        action,
        tuple([finding.vulnerability for finding in findings]),
        sum(finding.exploited for finding in findings),
        min((finding.kev_due for finding in findings if finding.kev_due), default=None),
        round(sum(finding.risk for finding in findings), 8),
        f"{worst.vulnerability}: {worst.why_ranked}",
        None,
        doubt=worst.why_matched.partition("; but ")[2] if worst.verdict == "possible" else None,
    )
