"""Which findings a user's decisions hold back, and which of those decisions have lapsed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from packageurl import PackageURL

from threatloom.assess.estate import Member
from threatloom.assess.examine import Examination
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.subject import Match
from threatloom.graph.flaws import exploitation_level
from threatloom.graph.user_store import Decision
from threatloom.ontology.cpe import ANY, parse_cpe
from threatloom.ontology.names import key_of_product
from threatloom.ontology.purl import package_id
from threatloom.ontology.times import now


class Rulings:
    def __init__(self, decisions: list[Decision]) -> None:
        self._by_flaw: dict[str, list[Decision]] = defaultdict(list)
        for decision in sorted(decisions, key=lambda decision: (decision.made, decision.id), reverse=True):
            self._by_flaw[decision.vulnerability.upper()].append(decision)
        self._candidates = cache(self._candidates_of)
        self._today = now()[:10]

    def about(
        self, member: Member, found: Examination, knowledge: Knowledge
    ) -> Iterator[tuple[Match, Decision, str | None]]:
        """Each match that has a decision, with why it is open again, if it is."""
        for match, decisions in self._candidates(found) if self._by_flaw else ():
            names = (member.name, member.image, *member.hostnames, *member.addresses)
            lapsed = None
            for decision in decisions:
                if any(name and _pattern(decision.asset).fullmatch(name) for name in names):
                    if not (why := self._lapse(decision, match, knowledge)):
                        yield match, decision, None
                        break
                    lapsed = lapsed or (match, decision, why)
            else:
                if lapsed:
                    yield lapsed

    def _candidates_of(self, found: Examination) -> list[tuple[Match, list[Decision]]]:
        candidates = []
        for match in found.matches:
            # A decision about an advisory outlasts its getting a CVE.
            decisions = (d for name in (match.flaw, *match.records) for d in self._by_flaw.get(name.upper(), ()))
            if fitting := [decision for decision in decisions if _names_component(decision.component, found)]:
                candidates.append((match, fitting))
        return candidates

    def _lapse(self, decision: Decision, match: Match, knowledge: Knowledge) -> str | None:
        if decision.expires and decision.expires < self._today:
            return f"decision {decision.id} by {decision.author} expired on {decision.expires}"
        level = exploitation_level(knowledge.flaws([match.flaw])[match.flaw])
        if decision.status == "accepted" and level > decision.exploitation:
            news = "is exploited" if decision.exploitation == 0 else "is used by ransomware"
            return f"{decision.author} accepted it (decision {decision.id}) before it was known that it {news}"
        return None


@cache
def _pattern(asset: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", asset))), re.IGNORECASE)


def _names_component(component: str, found: Examination) -> bool:
    if not component or component.casefold() in (found.name.casefold(), found.id):
        return True
    node_id, version = _parsed(component)
    same = node_id == found.id or (
        ":" in node_id and not node_id.startswith("pkg:") and key_of_product(node_id) == key_of_product(found.id)
    )
    return same and version in ("", found.version, found.version.partition(":")[2])


@cache
def _parsed(component: str) -> tuple[str, str]:
    try:
        if component.startswith("pkg:"):
            purl = PackageURL.from_string(component)
            return package_id(purl.type, purl.namespace or "", purl.name), purl.version or ""
        cpe = parse_cpe(component)
    except ValueError:
        return component.lower(), ""
    return cpe.node_id or "", "" if cpe.version == ANY else cpe.version
