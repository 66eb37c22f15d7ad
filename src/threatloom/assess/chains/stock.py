"""Each asset's parts: its findings and accepted risks, less what its `config` rules out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, partial
from itertools import chain

from msgspec import Struct

from threatloom.assess.advice import Advice
from threatloom.assess.chains.fixes import fixes_for
from threatloom.assess.chains.listening import Listener, listener_of
from threatloom.assess.chains.parts import Part, part_of
from threatloom.assess.chains.reader import ConditionReader
from threatloom.assess.chains.settings import Config
from threatloom.assess.examine import Examination
from threatloom.assess.member import Member
from threatloom.assess.ranking import urgency
from threatloom.assess.report import Assessment, Finding
from threatloom.assess.run import Assessor

_NONE: frozenset[int] = frozenset()
_NOTHING = Part(Listener("unknown"), "")


class Stock(Struct, frozen=True, cache_hash=True):
    """All that an attacker finds on an asset. Like assets have equal ones."""

    parts: tuple[Part, ...]
    taken: frozenset[int]
    """The ports that are known to be some component's."""


class Stocktaker:
    def __init__(
        self,
        assessor: Assessor,
        result: Assessment,
        reader: ConditionReader,
        configs: Mapping[str, Config],
        most_flaws: int | None,
    ) -> None:
        """With `most_flaws`, only so many of the most urgent are weighed, and no fixes or ports are worked out."""
        self._assessor = assessor
        self._reader = reader
        self._configs = configs
        self._is_whole = most_flaws is None
        self._accepted: dict[tuple[str, str, str], dict[str, Finding]] = defaultdict(dict)
        for held in result.decided:
            if held.status == "accepted":
                finding = held.finding
                self._accepted[finding.asset, finding.component, finding.version][finding.vulnerability] = finding
        self._advised: dict[Member, list[tuple[Examination, Advice]]] = defaultdict(list)
        for pair, members in assessor.advised.items():
            for member in members:
                self._advised[member].append(pair)
        self._made: dict[object, Part] = {}
        self._listener = cache(listener_of)
        self.left_out = False
        self._weighed = self._read(result, most_flaws)

    def _read(self, result: Assessment, most: int | None) -> Collection[str]:
        findings: Iterable[Finding] = result.findings
        if most is None:  # once for like assets, and with the matches that a large estate's `findings` leaves out
            advised = (advice for _, advice in self._assessor.advised)
            findings = sorted((f for advice in advised for f in (*advice.findings, *advice.by_name)), key=urgency)
        aliases: dict[str, tuple[str, ...]] = {}
        for finding in chain((f for held in self._accepted.values() for f in held.values()), findings):
            if len(aliases) == most and finding.vulnerability not in aliases:
                self.left_out = True
                break
            aliases.setdefault(finding.vulnerability, finding.aliases)
        self._reader.read(list(aliases))
        self._reader.read([alias for flaw, own in aliases.items() if flaw not in self._reader.scored for alias in own])
        return aliases

    def stock(self, member: Member) -> Stock:
        ports: dict[str, frozenset[int]] = {}
        taken = _NONE
        if self._is_whole:
            for each in (c for sighting in member.sightings for c in sighting.asset.components if c.port):
                ports[each.name] = ports.get(each.name, _NONE) | {each.port or 0}
            examined = self._assessor.examined[member.name]
            taken = taken.union(*(self._listener(e.id, e.name, ports.get(e.name, _NONE)).ports for e in examined))
        config = self._configs.get(member.name, frozenset())
        parts = (self._part(member, *pair, config, ports.get(pair[0].name, _NONE)) for pair in self._advised[member])
        return Stock(tuple(part for part in parts if part.surface or part.unknown or part.ruled_out), taken)

    def _part(self, member: Member, found: Examination, advice: Advice, config: Config, ports: frozenset[int]) -> Part:
        accepted = self._accepted.get((member.name, found.name, found.version), {}) if self._accepted else {}
        key = advice, config, ports, tuple(accepted)
        if (part := self._made.get(key)) is None:
            weighed, listed = self._weighed, chain(advice.findings, advice.by_name, accepted.values())
            findings = [(f, flaw in accepted) for f in listed if (flaw := f.vulnerability) in weighed]
            if not findings:
                return self._made.setdefault(key, _NOTHING)
            advise = partial(self._assessor.advise, value=member.value, held=frozenset())
            assign = partial(fixes_for, found, advice, advise) if self._is_whole else None
            listener = self._listener(found.id, found.name, ports)
            part = self._made[key] = part_of(found, findings, listener, config, self._reader, assign)
        return part
