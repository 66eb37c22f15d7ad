"""The flaws that only inference ties to a component. None is ever more than `possible`."""

from collections.abc import Collection, Iterator
from functools import cache

from msgspec import Struct

from threatloom.assess.described_versions import described_versions
from threatloom.assess.identity import Identity
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.subject import INFERENCE, Exposure, Match, Subject
from threatloom.assess.systems import is_patched_in_place
from threatloom.assess.windows import is_windows
from threatloom.infer.cache import tail_key
from threatloom.infer.guesses import THRESHOLD, Guess
from threatloom.infer.stated import Stated, keys_of, read_stated
from threatloom.ontology.facts import Scope, Span
from threatloom.ontology.names import fold, words
from threatloom.ontology.ranges import Ranges
from threatloom.ontology.versions import scheme_for
from threatloom.ontology.wording import counted, scope_text

ON_DEMAND, ON_DEMAND_EACH = 600, 200
"""How many flaws one assessment infers that are not in the cache: in all, and for one product."""
MAX_VERSIONLESS, VERSIONLESS_CONFIDENCE = 5, 0.6
"""Of a product's flaws that give no versions, the exploited ones are listed, and the newest few that are this sure."""
_UNKNOWN = (":",)
"""The targets of a product that no feed names."""
_UNSTATED = "but no feed says that it affects this product"


class Suspect(Struct):
    flaw: str
    why: str
    confidence: float
    exposure: Exposure
    versions: str


class Suspects:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._inferrer = knowledge.inferrer
        self._inferrer.index_unlisted()
        self._left = ON_DEMAND
        self._waiting: set[str] = set()
        self._versionless: set[str] = set()
        self._suspects = cache(self._suspects_of)

    def matches(self, identity: Identity, name: str, version: str) -> Iterator[Match]:
        own = [each for each in identity.subjects if not (each.guessed or each.upstream or each.equipment)]
        for subject in own if identity.id and identity.subjects else [Subject(_UNKNOWN, version, keys=identity.keys)]:
            if subject.keys and subject.version:
                typed = name if subject.targets == _UNKNOWN else ""
                if suspects := self._suspects(subject.keys, subject.targets, typed):
                    yield from self._matches(subject, suspects)

    def notes(self) -> Iterator[str]:
        if self._waiting:
            yield (
                f"{counted(len(self._waiting), 'CVE')} that no feed ties to a product may be about yours, and were not "
                "weighed; run `threatloom infer --all` once"
            )
        if self._versionless:
            yield (
                f"{counted(len(self._versionless), 'CVE')} that only inference ties to your products give no versions, "
                "and are not listed; `threatloom show PRODUCT` has them"
            )

    def _matches(self, subject: Subject, suspects: list[Suspect]) -> Iterator[Match]:
        known = self._knowledge.flaws([suspect.flaw for suspect in suspects])
        installed, by_patch = subject.installed, is_windows(subject) or is_patched_in_place(subject)
        room = 0 if by_patch else MAX_VERSIONLESS
        for each in suspects:
            if each.exposure.ranges and installed and not by_patch:
                if each.exposure.open_at(installed):
                    why = f"{each.why}, and its description says {each.versions}; {_UNSTATED}"
                    yield Match(each.flaw, "possible", why, (INFERENCE,), subject, each.exposure)
            elif each.confidence < THRESHOLD:
                continue  # only its versions could have borne out so faint a guess
            elif known[each.flaw].exploited or (each.confidence >= VERSIONLESS_CONFIDENCE and (room := room - 1) >= 0):
                why = f"{each.why}; {_UNSTATED}, or which versions"
                yield Match(each.flaw, "possible", why, (INFERENCE,), subject, by_name=by_patch)
            else:
                self._versionless.add(each.flaw)

    def _suspects_of(self, keys: tuple[str, ...], targets: tuple[str, ...], typed: str) -> list[Suspect]:
        """Newest first. `typed` is the inventory's name for a product that no feed names."""
        phrases = _phrases(targets, typed)
        mentioning, names = self._inferrer.cache.unlisted(phrases), list(map(fold, phrases))
        guesses = self._guesses(keys, targets, mentioning)
        suspects = []
        for flaw in self._described({*guesses, *(mentioning[:ON_DEMAND_EACH] if typed else ())}):
            if guess := guesses.get(flaw.id):
                why = f"inference ties it to {guess.id}, {min(guess.confidence, 0.99):.0%} sure"
                suspects.append(_suspect(flaw.id, why, guess.confidence, described_versions(flaw.text, names), targets))
            # How NVD will spell a new product is hard to guess, and does not matter where the text has the user's name.
            elif any(key.partition(":")[0] in fold(flaw.text) for key in keys) and (
                spans := described_versions(flaw.text, names, only_named=True)
            ):
                suspects.append(_suspect(flaw.id, f"it names {typed}", 0, spans, targets))
        return suspects

    def _guesses(self, keys: tuple[str, ...], targets: tuple[str, ...], mentioning: list[str]) -> dict[str, Guess]:
        cached = self._inferrer.cache.holds(mentioning) if mentioning else ()
        unseen = [flaw for flaw in mentioning if flaw not in cached]
        now = unseen[: min(self._left, ON_DEMAND_EACH)]
        self._left -= len(now)
        self._waiting.update(unseen)
        self._waiting.difference_update(now)
        if not (flaws := [*now, *self._inferrer.cache.flaws_of(keys, faint=True)]):
            return {}
        stated = self._knowledge.dossier(targets, "").flaws
        answers = self._inferrer.answers([flaw for flaw in flaws if flaw not in stated or flaw in now], faint=True)
        pairs = ((flaw, each) for flaw, answer in answers.items() for each in reversed(answer.products))
        return {flaw: each for flaw, each in pairs if tail_key(each.id) in keys and flaw not in stated}

    def _described(self, flaws: Collection[str]) -> list[Stated]:
        db = self._inferrer.db
        described = read_stated(db, keys_of(db, flaws)).values() if flaws else ()
        return sorted(described, key=lambda flaw: (flaw.published, flaw.id), reverse=True)


def _suspect(flaw: str, why: str, confidence: float, spans: list[Span], targets: tuple[str, ...]) -> Suspect:
    ranges = Ranges(scheme_for(targets[0]), spans)
    exposure = Exposure([ranges], ranges.fixes) if ranges.has_bounds else Exposure()
    return Suspect(flaw, why, confidence, exposure, scope_text(Scope(spans), 3))


def _phrases(targets: tuple[str, ...], typed: str) -> list[str]:
    """How descriptions would name it. A typed name may start with its vendor's."""
    names = [words(target.partition(":")[2].removesuffix("_firmware")) for target in targets[:6]]
    if typed:
        names = [words(typed)[1:] or words(typed)]
    return list(dict.fromkeys(" ".join(name) for name in names if name))
