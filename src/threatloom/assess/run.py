"""One assessment, from the estate's members to the ranked answer."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from threatloom.assess import blind_spots
from threatloom.assess.advice import Advice, advise, finding_of
from threatloom.assess.decisions import Rulings
from threatloom.assess.estate import Member
from threatloom.assess.examine import Examination
from threatloom.assess.fleet import group_steps, step_urgency
from threatloom.assess.holdings import Holdings
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.ranking import urgency
from threatloom.assess.report import Assessment, AssetSummary, Cleared, Decided, Finding, Step, System, Unchecked
from threatloom.ontology.times import now

MAX_FINDINGS_BY_NAME = 100_000
"""Past this, matches on a system's name alone are findings only if exploited. `systems` always has them all."""


class Assessor:
    def __init__(self, knowledge: Knowledge, rulings: Rulings, max_age_days: int) -> None:
        self._knowledge = knowledge
        self._rulings = rulings
        self._max_age_days = max_age_days
        self._holdings = Holdings(knowledge)
        self._result = Assessment(generated=now()[:19] + "Z", feeds=knowledge.feeds)
        self._today = self._result.generated[:10]
        self._advise = cache(lambda found, value, held: advise(found, value, held, knowledge, self._today))
        self._advised: dict[Advice, list[Member]] = defaultdict(list)
        self._reopened: dict[tuple[str, str, str], str] = {}
        self.checked: dict[str, dict[str, bool]] = {}
        """Each asset's components by name, and whether they could be checked."""

    def assess(self, members: Sequence[Member]) -> Assessment:
        result = self._result
        for member in members:
            self._add(member)
        result.unchecked[:0] = blind_spots.of_feeds(result.feeds, self._holdings.parts_used)
        self._list_findings()
        result.plan = self._steps("plan")
        result.actions = group_steps(result.plan)
        result.confirm = group_steps(self._steps("confirm"))
        result.no_fix = group_steps(self._steps("no_fix"))
        result.systems = self._systems()
        return result

    def _add(self, member: Member) -> None:
        result, name = self._result, member.name
        result.unchecked += blind_spots.of_member(member, self._max_age_days)
        checked = self.checked[name] = {}
        total = gaps = affected = possible = 0
        for found in self._holdings.examinations(sighting.asset for sighting in member.sightings):
            total += 1
            checked[found.name] = checked.get(found.name, True) and not found.gap
            if found.gap:
                gaps += 1
                result.unchecked.append(Unchecked(name, found.name, found.version or None, *found.gap))
            if found.cleared:
                result.cleared += [Cleared(name, found.name, found.version, *item) for item in found.cleared.items()]
            if found.matches:
                advice = self._advise(found, member.value, self._held(member, found))
                self._advised[advice].append(member)
                affected += advice.affected
                possible += len(advice.findings) + len(advice.by_name) - advice.affected
        result.assets.append(
            AssetSummary(
                name,
                sorted({sighting.file for sighting in member.sightings}),
                sorted({sighting.format for sighting in member.sightings}),
                member.scanned or None,
                member.coverage,
                total,
                total - gaps,
                affected,
                possible,
                member.value,
                member.owner or None,
                member.zone or None,
                member.hostnames,
                member.addresses,
                member.image or None,
                member.listed,
            )
        )

    def _held(self, member: Member, found: Examination) -> frozenset[str]:
        held = set()
        for match, decision, reopened in self._rulings.about(member, found, self._knowledge):
            if reopened:
                self._reopened[member.name, found.name, match.flaw] = reopened
                continue
            held.add(match.flaw)
            finding = finding_of(match, found, member.value, self._knowledge, self._today)
            finding.asset, finding.owner = member.name, member.owner or None
            self._result.decided.append(
                Decided(finding, decision.id, decision.status, decision.reason, decision.author, decision.expires)
            )
        return frozenset(held)

    def _list_findings(self) -> None:
        result = self._result
        by_name = sum(len(advice.by_name) * len(members) for advice, members in self._advised.items())
        if cut := by_name > MAX_FINDINGS_BY_NAME:
            result.warnings.append(
                f"{by_name:,} flaws match only a system's name. `findings` has the exploited ones, and `systems` all"
            )
        shared: list[tuple[Finding, list[Member]]] = [
            (finding, members)
            for advice, members in self._advised.items()
            for finding in (*advice.findings, *(f for f in advice.by_name if f.exploited or not cut))
        ]
        shared.sort(key=lambda entry: urgency(entry[0]))
        result.findings = [
            replace(finding, asset=member.name, owner=member.owner or None)
            for finding, members in shared
            for member in members
        ]
        for finding in result.findings if self._reopened else ():
            finding.reopened = self._reopened.get((finding.asset, finding.component, finding.vulnerability))

    def _steps(self, which: str) -> list[Step]:
        shared = [(step, members) for advice, members in self._advised.items() for step in getattr(advice, which)]
        shared.sort(key=lambda entry: step_urgency(entry[0]))
        return [
            replace(step, asset=member.name, owner=member.owner or None)
            for step, members in shared
            for member in members
        ]

    def _systems(self) -> list[System]:
        groups: dict[tuple[object, ...], System] = {}
        for advice, members in self._advised.items():
            if findings := sorted(advice.by_name, key=urgency):
                first, flaws = findings[0], [finding.vulnerability for finding in findings]
                reason = first.why_matched.rpartition("; but ")[2]
                new = System(
                    first.component,
                    first.version,
                    reason,
                    [],
                    flaws,
                    [f.vulnerability for f in findings if f.exploited],
                )
                system = groups.setdefault((first.component, first.version, frozenset(flaws)), new)
                system.assets += [member.name for member in members]
        return sorted(groups.values(), key=lambda s: (-len(s.exploited), -len(s.assets), s.component, s.version))
