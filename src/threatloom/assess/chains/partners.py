"""`chains CVE`: the flaws that one enables and is enabled by, among those that could be on the same system."""

import re
from collections.abc import Collection, Iterator, Sequence
from math import exp, log1p
from typing import Literal

from threatloom.assess.chains import gains
from threatloom.assess.chains.joins import Join, Link, faint_join, join, link_of
from threatloom.assess.chains.pairs import chain_chance, days_apart, overlap
from threatloom.assess.chains.reader import ConditionReader
from threatloom.assess.chains.results import Partner, Partners
from threatloom.errors import InputError
from threatloom.graph.flaws import perhaps_exploited, read_flaws, standing_status
from threatloom.graph.lookup import by_id, resolve, same_nodes, usual_nodes
from threatloom.graph.sql import EACH, listed
from threatloom.infer.stated import Stated
from threatloom.ontology.names import words
from threatloom.ontology.wording import counted

MOST_CANDIDATES, MOST_PRODUCTS, MOST_NUMBERED, MOST_NAMED = 600, 40, 12, 60
LIKELY, UNLIKELY = 0.5, 0.05
Relation = Literal["enables", "enabled by"]
_SHIPPERS = re.compile(
    r"debian:debian_linux|fedoraproject:|canonical:ubuntu|(?:open)?suse:|redhat:enterprise_l|netapp:"
)
_SYSTEMS = re.compile(r"microsoft:windows|linux:linux_kernel|apple:(?:macos|mac_os_x|iphone_os)|google:android")
_CVE = re.compile(r"CVE-\d{4}-\d{4,}")
_NAME = re.compile(r"\b[A-Z][A-Za-z]+ [A-Z][A-Za-z]+\b")
_NO_NAME = re.compile(
    r"(?i)\b(?:the|an?|in|vulnerability|injection|remote|code|execution|improper|sql|site|scripting)\b"
)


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
        near = self.same_product(own)
        if len(near) > MOST_CANDIDATES:
            notes.append(f"Of its products' {len(near):,} flaws, the {MOST_CANDIDATES} nearest in time were weighed.")
        elif not (own.products or own.relayed):
            notes.append("No feed names its product, so its fellows were found by inference, name and number.")
        ranked = sorted(self._ranked(own, near), key=lambda partner: (-partner.score, partner.id))
        enables, enabled_by = ([p for p in ranked if p.relation == way][:top] for way in ("enables", "enabled by"))
        return Partners(node.id, title, self._reader.conditions(node.id), enables, enabled_by, notes)

    def same_product(self, flaw: Stated) -> list[str]:
        """Nearest in time first, and then in number."""
        products = own_products([*flaw.products, *flaw.relayed]) or self._reader.inferred_products(flaw.id)
        nodes = filter(None, (by_id(self._db, product) for product in products[:MOST_PRODUCTS]))
        keys = {each.key for node in usual_nodes(self._db, list(nodes)) for each in same_nodes(self._db, node)}
        rows = self._db.execute(
            f"""SELECT key, (SELECT min(published) FROM record WHERE record.node = node.id AND published != '')
                FROM node WHERE kind = 'vulnerability' AND key != ? AND id IN (
                    SELECT head FROM claim WHERE tail IN {EACH} AND relation = 'affects' AND retired IS NULL)""",
            [flaw.id, listed(keys)],
        )
        return [
            key
            for key, _ in sorted(
                rows, key=lambda row: (days_apart(flaw.published, row[1]), _gap(flaw.id, row[0]), row[0])
            )
        ]

    def _ranked(self, own: Stated, near: list[str]) -> Iterator[Partner]:
        exploited = perhaps_exploited(self._db) if self._evidence else set()
        together = self._together(own) if self._evidence else {}
        kin, numbered = set(near), _numbered_beside(own.id)
        beneath, named = self._beneath(own, exploited), self._same_name(own)
        ids = [*together, *near[:MOST_CANDIDATES], *sorted(kin & exploited), *numbered, *named, *sorted(beneath)]
        self._reader.read(ids)
        others = [self._reader.scored[each].flaw for each in dict.fromkeys(ids) if each in self._reader.scored]
        known = read_flaws(self._db, [other.id for other in others])
        for other in others:
            likeness = overlap(self.link(own.id).words, self.link(other.id).words)
            if self._evidence and own.id in _CVE.findall(other.text):
                together.setdefault(other.id, "its description names this one")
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
            weight *= _nearness(days, _gap(own.id, other.id), likeness)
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
        best = max((found.strength for found in ways.values() if found), default=0)
        return ((way, found, found.strength / best) for way, found in ways.items() if found)

    def _same_name(self, own: Stated) -> dict[str, None]:
        """Feeds lack many products, and file others under two vendors. The descriptions still name them alike."""
        products = (words(product.partition(":")[2].replace("_", " ")) for product in own.products[:3])
        names = [" ".join(name) for name in products if name and " ".join(name) in own.text.casefold()]
        names = names or [name for name in _NAME.findall(own.text, 0, 300) if not _NO_NAME.search(name)][:2]
        if not names:
            return {}
        rows = self._db.execute(
            """SELECT key FROM record_text JOIN record ON record.id = record_text.rowid
               JOIN node ON node.id = record.node
               WHERE record_text MATCH ? AND retired IS NULL AND feed IN ('nvd', 'cve') AND key != ?
               GROUP BY key ORDER BY abs(julianday(min(published)) - julianday(?)), key LIMIT ?""",
            [" OR ".join(f'summary: "{name}"' for name in names), own.id, own.published, MOST_NAMED],
        )
        return {flaw: None for (flaw,) in rows}

    def _together(self, own: Stated) -> dict[str, str]:
        """The flaws that its description names, or that one exploit uses with it. Either may be mere alternatives."""
        rows = self._db.execute(
            """SELECT DISTINCT key FROM claim AS ours JOIN claim AS theirs ON theirs.head = ours.head
               JOIN node ON node.id = theirs.tail
               WHERE ours.tail = ? AND ours.relation = 'exploits' AND theirs.relation = 'exploits'
                 AND ours.retired IS NULL AND theirs.retired IS NULL AND node.kind = 'vulnerability'
                 AND (SELECT kind FROM node WHERE id = ours.head) = 'exploit' ORDER BY 1 LIMIT 50""",
            [own.key],
        )
        found = dict.fromkeys(_CVE.findall(own.text), "this one's description names it")
        found |= {flaw: "one exploit uses both" for (flaw,) in rows}
        return {flaw: why for flaw, why in found.items() if flaw != own.id}

    def _beneath(self, own: Stated, exploited: Collection[str]) -> set[str]:
        """A foothold in any program can go on with the system's own flaws: those exploited at about the same time."""
        link = self.link(own.id)
        if not link.runs_code or link.is_local or gains.ROOT in link.gives or not own.published:
            return set()
        rows = self._db.execute(
            f"""SELECT DISTINCT node.key, tails.key FROM node CROSS JOIN record ON record.node = node.id
                CROSS JOIN claim ON head = node.id AND relation = 'affects' AND claim.retired IS NULL
                JOIN node AS tails ON tails.id = tail
                WHERE node.key IN {EACH} AND abs(julianday(published) - julianday(?)) < 60""",
            [listed(exploited), own.published],
        )
        has_victim = link.conditions.user_action.name != "none"
        found = [flaw for flaw, product in rows if has_victim and _SYSTEMS.match(product) and flaw != own.id]
        return {flaw for flaw in self._reader.all_of(found) if self.link(flaw).is_local}


def own_products(products: Sequence[str]) -> list[str]:
    """NVD also lists the distributions that ship a flawed product. Their other flaws are no kin of its."""
    return [product for product in products if not _SHIPPERS.match(product)] or list(products)


def _found_together(own: Stated, other: Stated, likeness: float) -> bool:
    """For two flaws with near numbers, and no product in common."""
    if not (own.products and other.products):
        return likeness > 0.15 or (_gap(own.id, other.id) == 1 and not days_apart(own.published, other.published))
    vendors = ({product.partition(":")[0] for product in flaw.products} for flaw in (own, other))
    return _gap(own.id, other.id) <= 2 and (likeness > 0.15 or overlap(*vendors) > 0)


def _nearness(days: int, gap: int, likeness: float) -> float:
    """Flaws of one chain tend to be found together, so they are published, numbered and worded alike."""
    return (0.05 + exp(-0.7 * log1p(days / 10))) * (0.3 + 1 / (1 + log1p(gap))) * (0.5 + likeness)


def _gap(one: str, other: str) -> int:
    """How far apart their numbers are."""
    if one[:9] != other[:9] or not (_CVE.fullmatch(one) and _CVE.fullmatch(other)):
        return 100_000
    return abs(int(one[9:]) - int(other[9:]))


def _numbered_beside(flaw: str) -> list[str]:
    """Feeds often lack a new flaw's product, or spell it in two ways."""
    if not _CVE.fullmatch(flaw):
        return []
    steps = (step for step in range(-MOST_NUMBERED, MOST_NUMBERED + 1) if step)
    return [f"{flaw[:9]}{int(flaw[9:]) + step:04}" for step in steps]
