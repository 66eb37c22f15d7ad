"""A path of edges as the steps of a chain."""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from threatloom.assess.chains import gains
from threatloom.assess.chains.host import CODE, ENTRY, Edge
from threatloom.assess.chains.results import Chain, ChainStep
from threatloom.assess.chains.wording import ACCESS
from threatloom.assess.member import Member

TECHNIQUES = {
    "T1190": "Exploit Public-Facing Application",
    "T1210": "Exploitation of Remote Services",
    "T1068": "Exploitation for Privilege Escalation",
    "T1212": "Exploitation for Credential Access",
}
_NEEDS = gains.LOGINS | {CODE.kind: "code execution on the asset"}


class Hop(NamedTuple):
    member: Member
    edge: Edge
    via: str | None = None
    from_outside: bool = False
    needed: bool = True


def chain_of(start: str, hops: Iterable[Hop], alike: int = 0) -> Chain:
    steps: list[ChainStep] = []
    carried = 1.0
    for member, edge, via, from_outside, needed in hops:
        carried *= edge.likelihood
        if not (move := edge.move):
            continue
        finding, conditions = move.finding, move.conditions
        steps.append(
            ChainStep(
                asset=member.name,
                vulnerability=finding.vulnerability,
                component=finding.component,
                version=finding.version,
                zone=member.zone or None,
                verdict=finding.verdict,
                firm=finding.verdict == "affected",
                accepted=move.accepted,
                exploited=finding.exploited,
                needs=_NEEDS.get(edge.needs.kind, ACCESS[conditions.access.name]),
                gains=gains.WORDS[move.gain],
                technique=_technique(edge, from_outside),
                likelihood=rounded(carried),
                conditions=conditions,
                via=via if edge.needs == ENTRY else None,
                fixed_in=finding.fixed_in,
                needed=needed,
            )
        )
        carried = 1
    essential = [step for step in steps if step.needed]
    likelihood = rounded(prod(step.likelihood for step in essential))
    return Chain(start, steps[-1].asset, steps[-1].gains, likelihood, all(s.firm for s in essential), steps, alike)


def rounded(number: float) -> float:
    """A long route's likelihood is small, but is not zero."""
    return float(f"{number:.4g}")


def _technique(edge: Edge, from_outside: bool) -> str:
    """ATT&CK names an exploit by where the attacker stands, so the route decides it and not the flaw."""
    if edge.needs == ENTRY:
        return "T1190" if from_outside else "T1210"
    return "T1212" if edge.gives.kind in (gains.CREDENTIALS, gains.FILE_READ, gains.DATA) else "T1068"
