"""Weighing the statements about one flaw against one installed version."""

from typing import NamedTuple

from threatloom.assess.knowledge import Dossier, Statement
from threatloom.assess.subject import Answers, Match, Subject
from threatloom.assess.surroundings import Surroundings
from threatloom.assess.systems import is_patched_in_place
from threatloom.ontology.facts import Span
from threatloom.ontology.ranges import Place
from threatloom.ontology.versions import Version
from threatloom.ontology.wording import scope_text, span_text

_THOROUGH_LIST = 10
"""A list of this many versions was compiled with care, so a later version than all of them is taken to be fixed."""


class _Reading(NamedTuple):
    """What one speaker's statements come to."""

    place: Place
    span: Span | None
    statement: Statement
    condition: str
    """One that the inventory neither shows nor rules out."""
    peers: list[Statement]


def match(subject: Subject, dossier: Dossier, surroundings: Surroundings) -> Answers:
    return _Matcher(subject, surroundings).match(dossier)


class _Matcher:
    def __init__(self, subject: Subject, surroundings: Surroundings) -> None:
        self._subject = subject
        self._surroundings = surroundings
        self._scheme = subject.scheme
        self._version = subject.installed
        self._variant = dict(subject.variant)
        self._is_package = subject.targets[0].startswith("pkg:")
        self._patched_in_place = is_patched_in_place(subject)
        self._answers = Answers()

    def match(self, dossier: Dossier) -> Answers:
        for flaw, statements in dossier.statements.items():
            self._weigh(flaw, statements)
        return self._answers

    def _weigh(self, flaw: str, statements: list[Statement]) -> None:
        """NVD's analysts, or an advisory's author, decide. The CNA and then CISA do where those give no range."""
        speakers: dict[str, list[Statement]] = {}
        for statement in statements:
            speakers.setdefault(statement.scope.by, []).append(statement)
        own = self._read(speakers[""]) if "" in speakers else None
        if "" in speakers and not own:
            return  # only on another platform, or in another edition
        if own and own.place is Place.OUTSIDE:
            if self._subject.release and (fixes := own.statement.ranges.fixes()):
                self._answers.cleared[flaw] = (
                    f"{own.statement.record} says {self._subject.release} fixed it in {fixes[0].text}"
                )
            return
        readings = [reading for by in ("cna", "cisa") if by in speakers and (reading := self._read(speakers[by]))]
        relayed = next((r for r in readings if r.place is not Place.UNKNOWN and r.statement.ranges.has_bounds), None)
        if not own:
            if chosen := relayed or max(readings, key=lambda reading: reading.place, default=None):
                self._conclude(flaw, chosen, statements)
        elif not relayed or (self._is_package and own.place is not Place.UNKNOWN):
            self._conclude(flaw, own, statements)
        elif own.place is Place.INSIDE:
            self._against_exception(flaw, own, relayed, statements)
        elif relayed.place is Place.UNLISTED:
            doubt = f"{relayed.statement.speaker} lists only other versions" if own.place is Place.UNBOUNDED else ""
            self._conclude(flaw, own._replace(peers=own.peers + relayed.peers), statements, doubt)
        else:
            doubt = "NVD's list of its updates leaves this one out" if self._list_spares(own) else ""
            self._conclude(flaw, relayed._replace(condition=own.condition or relayed.condition), statements, doubt)

    def _against_exception(self, flaw: str, own: _Reading, relayed: _Reading, statements: list[Statement]) -> None:
        """NVD's ranges are coarser than a vendor's list of the hotfixes and backports that it shipped."""
        assert self._version
        fix = self._scheme.parse(relayed.span.since or relayed.span.version) if relayed.span else None
        if relayed.place > Place.EXCEPTED or not fix or self._scheme.branch(fix) != self._scheme.branch(self._version):
            self._conclude(flaw, own, statements)
        elif self._scheme.appliance:
            self._answers.cleared[flaw] = f"{relayed.statement.speaker} says {fix.text} has the fix"
        else:
            self._conclude(flaw, own, statements, f"{relayed.statement.speaker} says {fix.text} has the fix")

    def _list_spares(self, own: _Reading) -> bool:
        """Whether NVD lists this release's updates one by one, and stops before the installed one."""
        version = self._version
        siblings = [v for s in own.peers for v, _ in s.ranges.listed if version and v.base == version.base]
        return bool(
            version and siblings and self._scheme.hotfix_base(version) and all(v.key < version.key for v in siblings)
        )

    def _read(self, statements: list[Statement]) -> _Reading | None:
        if len(statements) > 1 or statements[0].variant:
            statements = self._of_this_variant(statements)
        best = None
        peers = []
        for statement in statements:
            scope = statement.scope
            allowed = (
                self._surroundings.allows(statement) if scope.requires or scope.platforms or statement.variant else True
            )
            if allowed is False:
                continue
            peers.append(statement)
            place, span = self._place(statement)
            condition = "" if allowed is True else allowed
            if not best or (place, not condition) > (best.place, not best.condition):
                best = _Reading(place, span, statement, condition, peers)
        if best and len(peers) > 1:
            return self._among_peers(best)
        return best

    def _among_peers(self, best: _Reading) -> _Reading:
        if not self._version or best.place < Place.UNKNOWN or not best.span:
            return best
        if better := self._of_own_stream(best, best.span) if best.place is Place.INSIDE else self._more_exact(best):
            return self._read(better) or best
        edition = _edition(best.statement)
        if edition not in (None, "-") and "sw_edition" not in self._variant and not best.condition:
            open_in = {_edition(s) for s in best.peers if self._place(s)[0] >= Place.UNKNOWN}
            if None not in open_in and set(map(_edition, best.peers)) - open_in:
                return best._replace(condition=f"the {edition} edition")
        return best

    def _of_own_stream(self, best: _Reading, span: Span) -> list[Statement]:
        """Distributions and CNAs state parallel streams apart, each with no start: the installed one's fix decides."""
        scheme = self._scheme
        if span.since or span.after or not (self._subject.release or best.statement.scope.by):
            return []
        assert self._version
        branch, end = scheme.branch(self._version), scheme.parse(span.before)
        if not end or scheme.branch(end) == branch:
            return []
        return [s for s in best.peers if s is not best.statement and branch in map(scheme.branch, s.ranges.fixes())]

    def _more_exact(self, best: _Reading) -> list[Statement]:
        """A statement that names the product with no usable version adds nothing to one that has ranges."""
        if best.place is Place.UNKNOWN and best.span and (best.span.version == "-" or best.statement.scope.by):
            return [s for s in best.peers if s.ranges.intervals and self._place(s)[0] < Place.UNKNOWN]
        return []

    def _of_this_variant(self, statements: list[Statement]) -> list[Statement]:
        """Where a product has a plain edition beside special ones, an inventory that names none means the plain."""
        editions = set(map(_edition, statements))
        wanted = {"sw_edition": "-"} | self._variant if "-" in editions else self._variant
        if not wanted:
            return statements
        if wanted.get("sw_edition") in editions - {None, "-"}:
            statements = [s for s in statements if s.variant and "sw_edition" in s.variant]
        return [s for s in statements if all(_agrees(name, value, wanted) for name, value in (s.variant or {}).items())]

    def _place(self, statement: Statement) -> tuple[Place, Span | None]:
        ranges = statement.ranges
        if ranges.unreadable:
            text = self._subject.version.lower()
            for span in ranges.unreadable:
                if text and text == (span.version or span.text).lower():
                    return Place.INSIDE, span
        if self._version:
            return ranges.place(self._version)
        if ranges.unbounded and not ranges.has_bounds:
            return Place.UNBOUNDED, ranges.unbounded
        return Place.UNKNOWN, None

    def _conclude(self, flaw: str, reading: _Reading, statements: list[Statement], doubt: str = "") -> None:
        place, span, statement, condition, peers = reading
        if place in (Place.OUTSIDE, Place.EXCEPTED) or (place is Place.UNLISTED and not self._may_be_left_out(peers)):
            return
        subject = self._subject
        stated = span_text(span) if span else scope_text(statement.scope, 2)
        where = f" in {statement.scope.release}" if statement.scope.release and span else ""
        why = f"{statement.speaker} says {statement.target} is affected: {stated}{where}"
        doubts = [doubt, subject.doubt, condition and f"only with {condition}, which the inventory does not show"]
        by_name = self._patched_in_place or (statement.scope.part == "o" and place is Place.UNBOUNDED)
        thin = place is Place.UNLISTED or (place is Place.UNKNOWN and not self._version)
        if self._patched_in_place:
            doubts.append("nothing shows which patches are installed")
            thin = False
        elif place is Place.UNLISTED:
            doubts.append(f"{subject.version} is not on that list, which may be incomplete")
        elif place is Place.UNKNOWN:
            doubts.append(f"{subject.version} cannot be placed in that" if subject.version else "no version is given")
        elif by_name:
            doubts.append("no feed says which versions have the fix")
        doubts = [text for text in doubts if text]

        applying = [s for s in peers if s.ranges.has_bounds or place is Place.UNBOUNDED or s is statement]
        fixes = [fix for s in applying for fix in s.ranges.fixes()]
        if not statement.scope.by:  # a CNA often states the fix where NVD lists the affected versions
            fixes += [fix for s in statements if s.scope.by for fix in s.ranges.fixes()]
        self._answers.matches[flaw] = Match(
            flaw,
            "possible" if doubts else "affected",
            f"{why}; but {'; and '.join(doubts)}" if doubts else why,
            statement.sources,
            tuple(dict.fromkeys(s.record for s in peers if s.record != flaw)),
            tuple(s.ranges for s in applying),
            tuple(fixes) if place is Place.INSIDE else (),
            subject,
            by_name,
            thin,
        )

    def _may_be_left_out(self, statements: list[Statement]) -> bool:
        """Whether a list of affected versions could well have missed the installed one."""
        version, scheme = self._version, self._scheme
        if not version or self._is_package or self._patched_in_place:
            return False
        branch = scheme.branch(version)
        listed = [entry for s in statements for entry, _ in s.ranges.listed]
        near = [entry for entry in listed if scheme.branch(entry) == branch]
        if not near and any(s.ranges.intervals for s in statements):
            return False
        if scheme.appliance:
            if any(
                scheme.branch(fix) == branch and fix.key <= version.key for s in statements for fix in s.ranges.fixes()
            ):
                return False
            return len(listed) < _THOROUGH_LIST or _any_later(near or listed, version)
        if statements[0].scope.part in ("o", "h"):
            return _any_later(near or listed, version)
        return _any_later(near, version) and any(entry.key < version.key for entry in near)


def _edition(statement: Statement) -> str | None:
    return statement.variant.get("sw_edition") if statement.variant else None


def _any_later(entries: list[Version], version: Version) -> bool:
    return any(version.key < entry.key for entry in entries)


def _agrees(attribute: str, stated: str, installed: dict[str, str]) -> bool:
    """CPE's "-" sets the plain edition apart from special ones. In other attributes it says nothing."""
    if attribute != "sw_edition" and "-" in (stated, installed.get(attribute)):
        return True
    return installed.get(attribute, stated) == stated
