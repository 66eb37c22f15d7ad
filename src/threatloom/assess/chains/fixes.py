"""The changes that take a component's usable flaws away: one upgrade, and a mitigation for what no version clears."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from threatloom.assess.advice import NO_FIX, Advice
from threatloom.assess.examine import Examination
from threatloom.assess.report import Finding, Step

UPDATES = "install the system's latest updates"


class Fix(Struct, eq=False):
    found: Examination
    findings: list[Finding]
    """Most likely first."""
    steps: list[Step]
    """Empty where no fix is known."""

    @property
    def doubt(self) -> str | None:
        if any(finding.verdict == "affected" for finding in self.findings):
            return None
        why = self.findings[0].why_matched
        return why.partition("; but ")[2] or why


def fixes_for(
    found: Examination, advice: Advice, advise: Callable[[Examination], Advice], usable: list[Finding]
) -> dict[str, Fix]:
    """The plan's own steps serve, unless a route can use what the plan leaves out: a possible or an accepted flaw."""
    by_name = {match.flaw for match in found.matches if match.by_name}
    wanted = {finding.vulnerability for finding in usable}
    planned = {flaw for step in (*advice.plan, *advice.no_fix) for flaw in step.vulnerabilities}
    if wanted - by_name - planned:
        counted = (wanted - by_name) | planned
        advice = advise(
            replace(found, matches=[replace(m, verdict="affected") for m in found.matches if m.flaw in counted])
        )
    steps = [step for step in advice.plan if not wanted.isdisjoint(step.vulnerabilities)]
    if patches := [finding for finding in usable if finding.vulnerability in by_name]:
        steps.append(_updates(patches))
    cleared = {flaw for step in steps for flaw in step.vulnerabilities}
    upgrade = Fix(found, [finding for finding in usable if finding.vulnerability in cleared], steps)
    mitigation = Fix(found, [finding for finding in usable if finding.vulnerability not in cleared], [])
    return {flaw: upgrade if flaw in cleared else mitigation for flaw in wanted}


def _updates(findings: list[Finding]) -> Step:
    findings = sorted(findings, key=lambda finding: not finding.exploited)
    worst = findings[0]
    return Step(
        asset="",
        component=worst.component,
        fixed_in=None,
        version=worst.version,
        action=UPDATES,
        vulnerabilities=tuple(finding.vulnerability for finding in findings),
        exploited=sum(finding.exploited for finding in findings),
        kev_due=min((finding.kev_due for finding in findings if finding.kev_due), default=None),
        risk=round(sum(finding.risk for finding in findings), 8),
        why=f"{worst.vulnerability}: {worst.why_ranked}",
        owner=None,
    )


def upgrade_text(fix: Fix) -> tuple[str | None, str]:
    """The version, and the action in words. A move to another branch settles the step within the branch too."""
    versioned = [step for step in fix.steps if step.fixed_in]
    last = max(versioned, key=lambda step: ", since " in step.action, default=None)
    if last and any(step.action == UPDATES for step in fix.steps):
        return last.fixed_in, f"{UPDATES}, to {last.fixed_in} at least"
    actions = [step.action for step in fix.steps if step is last or not step.fixed_in]
    return last.fixed_in if last else None, "; ".join(actions)


def mitigation_text(fix: Fix, settings: list[str | None]) -> str:
    """`settings` has, for each finding, the change of configuration that stops it."""
    if all(settings):
        return f"{NO_FIX}; {', '.join(dict.fromkeys(filter(None, settings)))}"
    hints = (
        finding.how_to_fix.removeprefix(NO_FIX) for finding in fix.findings if finding.how_to_fix.startswith(NO_FIX)
    )
    return f"{NO_FIX}; restrict who can connect to it, or remove it{next(filter(None, hints), '')}"
