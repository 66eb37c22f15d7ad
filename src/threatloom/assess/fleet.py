"""A plan for many assets: the same change to the same component is one action."""

from collections import defaultdict
from itertools import chain

from threatloom.assess.report import Action, Step


def step_urgency(step: Step | Action) -> tuple[object, ...]:
    return not step.exploited, -step.risk, step.component, step.action


def group_steps(steps: list[Step]) -> list[Action]:
    """`steps` come most urgent first."""
    groups: dict[tuple[object, ...], list[Step]] = defaultdict(list)
    for step in steps:
        groups[step.owner, step.component.casefold(), step.action, step.on_branch, step.doubt].append(step)
    return sorted(map(_action, groups.values()), key=step_urgency)


def _action(steps: list[Step]) -> Action:
    first = steps[0]
    distinct = {id(step.vulnerabilities): step.vulnerabilities for step in steps}.values()
    return Action(
        first.owner,
        first.component,
        first.fixed_in,
        first.action,
        list(dict.fromkeys(step.asset for step in steps)),
        list(dict.fromkeys(step.version for step in steps)),
        list(dict.fromkeys(chain.from_iterable(distinct))),
        max(step.exploited for step in steps),
        min((step.kev_due for step in steps if step.kev_due), default=None),
        round(sum(step.risk for step in steps), 8),
        first.why,
        first.on_branch,
        max(step.on_branch_clears for step in steps),
        first.doubt,
    )
