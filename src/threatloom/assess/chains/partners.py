"""`chains CVE`: the flaws that one enables and is enabled by, among those that could be on the same system."""

from collections.abc import Collection, Iterator, Sequence
from math import exp, log1p
from typing import Literal

from threatloom.assess.chains import candidates, gains
from threatloom.assess.chains.candidates import number_gap
from threatloom.assess.chains.joins import Join, Link, are_alike, faint_join, join, link_of
from threatloom.assess.chains.pairs import chain_chance, days_apart, overlap
from threatloom.assess.chains.reader import ConditionReader
from threatloom.assess.chains.results import Partner, Partners
from threatloom.assess.chains.stated_pairs import CVE
from threatloom.errors import InputError
from threatloom.graph.flaws import perhaps_exploited, read_flaws, standing_status
from threatloom.graph.lookup import resolve
from threatloom.infer.stated import Stated
from threatloom.ontology.wording import counted

MOST_CANDIDATES = 600
LIKELY, UNLIKELY = 0.5, 0.05
Relation = Literal["enables", "enabled by"]


class Finder:
    def __init__(self, reader: ConditionReader, *, evidence: bool = True) -> None:
        """Without `evidence`, nothing counts that could come from a known chain: no exploits, lists or named ids."""
        self._reader = reader
        self._db = reader.db
        self._evidence = evidence
        self._links: dict[str, Link] = {}

    def link(self, flaw: str) -> Link:
        if flaw not in self._links:
            self._links[flaw] = link_of(self._reader.scored[flaw], self._reader.conditions(flaw))
        return self._links[flaw]

    def chance(self, one: str, other: str) -> float:
        """That the two chain, and are not alternatives."""
        return chain_chance(self.link(one), self.link(other), self._reader.model.pairs)

    def is_chain(self, flaws: Sequence[str]) -> bool:
        """Whether likely pairs tie them all together. Two flaws may each give a part of what a third needs."""
        tied = list(flaws[:1])
        for flaw in tied:
            tied += [other for other in flaws if other not in tied and self.chance(flaw, other) >= LIKELY]
        return len(tied) == len(flaws)

    def partners(self, name: str, top: int) -> Partners:
        node, notes = resolve(self._db, name)
        if node.kind not in ("vulnerability", "advisory"):
            raise InputError(f"{node.id} is no flaw, but of the kind {node.kind}; give a CVE, or use `threatloom show`")
        self._reader.read([node.id])
        title = read_flaws(self._db, [node.id])[node.id].title
        if node.id not in self._reader.scored:
            status = standing_status(self._db, node.id)
            why = (
                f"it has been {status}"
                if status
                else "no feed gives it a CVSS vector, or a description to infer one from"
            )
            return Partners(node.id, title, None, [], [], [*notes, f"Its conditions are unknown: {why}."])
        own = self._reader.scored[node.id].flaw
        near = candidates.same_product(self._reader, own)
        if len(near) > MOST_CANDIDATES:
            notes.append(f"Of its products' {len(near):,} flaws, the {MOST_CANDIDATES} nearest in time were weighed.")
        elif not (own.products or own.relayed):
            notes.append("No feed names its product, so its fellows were found by inference, name and number.")
        ranked = sorted(self._ranked(own, near), key=lambda partner: (-partner.score, partner.id))
        enables, enabled_by = ([p for p in ranked if p.relation == way][:top] for way in ("enables", "enabled by"))
        return Partners(node.id, title, self._reader.conditions(node.id), enables, enabled_by, notes)

    def _ranked(self, own: Stated, near: list[str]) -> Iterator[Partner]:
        exploited = perhaps_exploited(self._db) if self._evidence else set()
        together = candidates.named_together(self._reader, own) if self._evidence else {}
        kin, numbered = set(near), candidates.numbered_beside(own.id)
        beneath, named = self._beneath(own, exploited), candidates.same_name(self._reader, own)
        ids = [*together, *near[:MOST_CANDIDATES], *sorted(kin & exploited), *numbered, *named, *sorted(beneath)]
        self._reader.read(ids)
        others = [self._reader.scored[each].flaw for each in dict.fromkeys(ids) if each in self._reader.scored]
        known = read_flaws(self._db, [other.id for other in others])
        for other in others:
            likeness = overlap(self.link(own.id).words, self.link(other.id).words)
            if self._evidence and own.id in CVE.findall(other.text):
                together.setdefault(other.id, "its description names this one")
            if other.id in together and are_alike(self.link(own.id), self.link(other.id)):
                continue  # as with a flaw and the bypass of its fix
            if other.id in kin:
                weight, reasons = 1.0, ["same product"]
            elif other.id in named:
                weight, reasons = 0.7, ["names the same product"]
            elif other.id in beneath or other.id in together:
                weight, reasons = 0.3, ["the system beneath"] * (other.id in beneath)
            elif other.id in numbered and _found_together(own, other, likeness):
                weight, reasons = 0.2 if own.products and other.products else 0.6, ["numbered alike"]
            else:
                continue
            if own.published and other.published:
                days = days_apart(own.published, other.published)
                reasons.append(f"{counted(days, 'day')} apart" if days else "published the same day")
            else:
                days = 90 if own.id[:9] == other.id[:9] else 730
            weight *= _nearness(days, number_gap(own.id, other.id), likeness)
            is_exploited = bool(self._evidence and known[other.id].exploited)
            weight *= 3 if is_exploited else 1.5 if self._evidence and known[other.id].exploit else 1
            if other.id in together:
                weight, reasons = weight * 3 + 1, [together[other.id], *reasons]
            chance = max(self.chance(own.id, other.id), LIKELY * (other.id in together))
            for relation, found, share in self._joined(own.id, other.id) if chance >= UNLIKELY else ():
                score = round(share * (1 - exp(-weight * chance**0.5)), 3)
                yield Partner(relation, other.id, score, found.condition, reasons, is_exploited, known[other.id].title)

    def _joined(self, own: str, other: str) -> Iterator[tuple[Relation, Join, float]]:
        """Each direction in which the two join, and how its strength compares with the better one's."""
        first, then = self.link(own), self.link(other)
        ways: dict[Relation, Join | None] = {"enables": join(first, then), "enabled by": join(then, first)}
        if not any(ways.values()):
            ways = {"enables": faint_join(first, then), "enabled by": faint_join(then, first)}
        if all(ways.values()) and first.demands != then.demands:
            del ways["enabled by" if first.demands < then.demands else "enables"]
        best = max((found.strength for found in ways.values() if found), default=0)
        return ((way, found, found.strength / best) for way, found in ways.items() if found)

    def _beneath(self, own: Stated, exploited: Collection[str]) -> set[str]:
        """A foothold in a victim's program can go on with the system's own local flaws."""
        link = self.link(own.id)
        has_victim = link.conditions.user_action.name != "none"
        if not (has_victim and link.runs_code and own.published) or gains.ROOT in link.gives:
            return set()
        found = self._reader.all_of(candidates.systems_flaws(self._reader, own, exploited))
        return {flaw for flaw in found if self.link(flaw).is_local}


def _found_together(own: Stated, other: Stated, likeness: float) -> bool:
    """For two flaws with near numbers, and no product in common."""
    if not (own.products and other.products):
        return likeness > 0.15 or (number_gap(own.id, other.id) == 1 and not days_apart(own.published, other.published))
    vendors = ({product.partition(":")[0] for product in flaw.products} for flaw in (own, other))
    return number_gap(own.id, other.id) <= 2 and (likeness > 0.15 or overlap(*vendors) > 0)


def _nearness(days: int, gap: int, likeness: float) -> float:
    """Flaws of one chain tend to be found together, so they are published, numbered and worded alike."""
    return (0.05 + exp(-0.7 * log1p(days / 10))) * (0.3 + 1 / (1 + log1p(gap))) * (0.5 + likeness)
