"""Setting vendors' word against what the other feeds and the scanner found. A conflict leaves a finding open."""

from collections.abc import Iterable, Iterator
from functools import cache

from msgspec.structs import replace

from threatloom.assess.knowledge import Knowledge
from threatloom.assess.notices import Notices
from threatloom.assess.report import UncheckedKind
from threatloom.assess.subject import Answers, Exposure, Match, Subject
from threatloom.assess.surroundings import Surroundings
from threatloom.assess.systems import is_patched_in_place
from threatloom.assess.vendor_words import Word, weigh
from threatloom.assess.windows import is_windows
from threatloom.ontology.names import key_of_product


class Vendors:
    def __init__(self, knowledge: Knowledge, notices: Notices) -> None:
        self._knowledge = knowledge
        self._notices = notices
        self._words_on_asset = cache(self._words)

    def platforms(self, subjects: Iterable[Subject]) -> frozenset[str]:
        """The keys of the products that the subjects are said to be part of, or to run on."""
        scopes = (s.scope for each in _asked(subjects) for said in self._notices.about(each).values() for s in said)
        return frozenset(key_of_product(p.product) for scope in scopes for choices in scope.requires for p in choices)

    def gap(self, subjects: Iterable[Subject]) -> tuple[UncheckedKind, str] | None:
        """A word on a few CVEs is no check of a product that nothing else knows."""
        asked = list(_asked(subjects))
        if any(each.is_package or self._knowledge.dossier(each.targets, "").cases for each in asked):
            return None
        said = [s for each in asked for statements in self._notices.about(each).values() for s in statements]
        if not said or any(s.advisory and not s.spares for s in said):
            return None
        return "uncovered", f"only {said[0].notice.publisher}'s word on single flaws is loaded for it"

    def apply(self, found: Answers, subjects: Iterable[Subject], around: Surroundings) -> None:
        words: dict[str, Word] = {}
        for subject in _asked(subjects):
            for flaw, word in self._words(subject, around).items():
                words[flaw] = _together(words[flaw], word) if flaw in words else word
        for itself in around.itself:  # a product that is clear of a flaw is so in all its parts
            whole = self._words_on_asset(itself, Surroundings())
            for flaw in whole.keys() & {*found.matches, *words}:
                if not whole[flaw].match:
                    words[flaw] = _together(words.get(flaw, Word()), Word(spared=whole[flaw].spared))
        if not words:
            return
        known = self._knowledge.flaws([flaw for flaw, word in words.items() if word.match])
        found.matches, found.cleared = dict(found.matches), dict(found.cleared)
        for flaw, word in words.items():
            if not word.match:
                _clear(found, flaw, word)
            elif not known[flaw].status and (known[flaw].exploited or not word.match.if_exploited):
                _raise(found, word.match, word.spared)

    def _words(self, subject: Subject, around: Surroundings) -> dict[str, Word]:
        return {flaw: weigh(flaw, said, subject, around) for flaw, said in self._notices.about(subject).items()}


def _asked(subjects: Iterable[Subject]) -> Iterator[Subject]:
    """A guess, an upstream project or a system's bare name is not the thing that a vendor names."""
    for subject in subjects:
        is_system = is_windows(subject) or is_patched_in_place(subject)
        if not (subject.guessed or subject.upstream or subject.only_clears or is_system):
            yield subject if subject.is_package else replace(subject, equipment=True)


def _together(first: Word, second: Word) -> Word:
    matches = (match for match in (first.match, second.match) if match)
    best = min(matches, key=lambda match: (match.verdict != "affected", not match.exposure.fixes), default=None)
    return Word(best, first.spared or second.spared, first.past_fix or second.past_fix)


def _clear(found: Answers, flaw: str, word: Word) -> None:
    held, reason = found.matches.get(flaw), word.spared or word.past_fix
    if not held or not reason:
        return
    by_distribution = held.subject.is_package and bool(held.subject.release)
    if held.reported or by_distribution or (held.verdict == "affected" and not word.spared):
        found.matches[flaw] = replace(held, why=f"{held.why}, although {reason}")
    else:
        del found.matches[flaw]
        found.cleared[flaw] = reason


def _raise(found: Answers, match: Match, spared: str) -> None:
    flaw = match.flaw
    if match.verdict == "possible" and flaw in found.cleared:
        return
    held = found.matches.get(flaw)
    if held and (held.verdict == "affected" or match.verdict == "possible"):
        match = _joined(held, match)
    elif held:
        match = replace(match, reported=held.reported, records=held.records)
    objections = " and ".join(filter(None, (spared, found.cleared.pop(flaw, ""))))
    found.matches[flaw] = replace(match, why=f"{match.why}, although {objections}") if objections else match


def _joined(held: Match, vendor: Match) -> Match:
    joined = replace(held, sources=tuple(dict.fromkeys(held.sources + vendor.sources)), remedy=vendor.remedy)
    if vendor.verdict != held.verdict:
        return joined
    joined.why = f"{vendor.why.partition('; but ')[0]}; {held.why}"
    ours, theirs = held.exposure, vendor.exposure
    if theirs.fixes:
        # A product's upgrade must satisfy both. A rebuilt package takes the vendor's next build, not upstream's.
        both = ours.fixes and not vendor.subject.is_package
        joined.subject = vendor.subject
        joined.exposure = Exposure([*theirs.ranges, *ours.ranges], [*theirs.fixes, *ours.fixes]) if both else theirs
    return joined
