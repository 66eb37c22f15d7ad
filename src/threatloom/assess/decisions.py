"""Which findings a user's decisions hold back, and which of those decisions have lapsed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from threatloom.assess.examine import Examination
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.member import Member
from threatloom.assess.scopes import AssetScopes, names_component
from threatloom.assess.subject import Match
from threatloom.graph.flaws import exploitation_level
from threatloom.graph.user_store import Decision
from threatloom.ontology.times import now
from threatloom.ontology.wording import counted, some


class Rulings:
    def __init__(self, decisions: list[Decision], estate: Sequence[Member], knowledge: Knowledge) -> None:
        self._decisions = decisions
        self._knowledge = knowledge
        self._scopes = AssetScopes(estate if decisions else ())
        self._by_flaw: dict[str, list[Decision]] = defaultdict(list)
        for decision in sorted(decisions, key=lambda decision: (decision.made, decision.id), reverse=True):
            self._by_flaw[decision.vulnerability.upper()].append(decision)
        self._candidates = cache(self._candidates_of)
        self._used: set[int] = set()
        self._today = now()[:10]

    def about(self, member: Member, found: Examination) -> Iterator[tuple[Match, Decision, str | None]]:
        """Each match that has a decision, with why it is open again, if it is."""
        for match, candidates in self._candidates(found) if self._decisions else ():
            if decisions := [decision for decision, scope in candidates if member in self._scopes.members(scope)]:
                self._used.update(map(id, decisions))
                rulings = [(match, decision, self._lapse(decision, match)) for decision in decisions]
                yield next((ruling for ruling in rulings if not ruling[2]), rulings[0])

    def idle(self, assessed: Sequence[Member]) -> Iterator[str]:
        """Warnings of decisions that applied to nothing: a slip in a name would otherwise go unseen."""
        idle = defaultdict(list)
        in_view = set(assessed)
        for decision in self._decisions:
            if id(decision) not in self._used and (decision.expires or self._today) >= self._today:
                label = f"{f'#{decision.id} ' * bool(decision.id)}{decision.vulnerability} on {decision.asset}"
                if not (members := self._scopes.members(decision.asset)):
                    idle["asset"].append(label)
                elif members <= in_view:  # else it may apply to another owner's
                    idle["finding"].append(label)
        for what, labels in idle.items():
            yield f"no {what} here matches {counted(len(labels), 'decision')}: {some(labels)}"

    def _candidates_of(self, found: Examination) -> list[tuple[Match, list[tuple[Decision, str]]]]:
        """Each match's decisions, with the scope of assets in which each applies to this component."""
        candidates = []
        for match in found.matches:
            fitting = []
            # A decision about an advisory outlasts its getting a CVE.
            for decision in (d for name in (match.flaw, *match.records) for d in self._by_flaw.get(name.upper(), ())):
                if names_component(decision.component, found):
                    fitting.append((decision, decision.asset))
                elif decision.asset == "*" and decision.component.startswith(("pkg:", "cpe:")):
                    fitting.append((decision, decision.component))  # that product may be a whole application
            if fitting:
                candidates.append((match, fitting))
        return candidates

    def _lapse(self, decision: Decision, match: Match) -> str | None:
        if decision.expires and decision.expires < self._today:
            return f"{decision.author}'s decision expired on {decision.expires}"
        level = exploitation_level(self._knowledge.flaws([match.flaw])[match.flaw])
        if decision.status == "accepted" and level > decision.exploitation:
            news = "is exploited" if decision.exploitation == 0 else "is used by ransomware"
            return f"{decision.author} accepted it (decision {decision.id}) before it was known that it {news}"
        return None
