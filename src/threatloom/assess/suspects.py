"""The flaws that only inference ties to a component. None is ever more than `possible`."""

from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from threatloom.assess.described_versions import described_versions
from threatloom.assess.identity import Identity
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.subject import INFERENCE, Exposure, Match, Subject
from threatloom.assess.systems import is_patched_in_place
from threatloom.assess.windows import is_windows
from threatloom.infer.cache import tail_key
from threatloom.infer.guesses import Guess
from threatloom.infer.stated import keys_of, read_stated
from threatloom.ontology.facts import Scope
from threatloom.ontology.names import fold, words
from threatloom.ontology.ranges import Ranges
from threatloom.ontology.wording import counted, scope_text

VERSIONLESS_CONFIDENCE = 0.6
"""Where no version bears a guess out, it must be surer than guesses otherwise are."""
ON_DEMAND, ON_DEMAND_EACH = 600, 200
"""How many flaws one assessment infers that are not in the cache: in all, and for one product."""
MAX_VERSIONLESS = 5
"""Of one product's flaws whose descriptions give no versions, the newest so many are listed, and all exploited ones."""


class Suspect(Struct):
    flaw: str
    guess: Guess
    text: str


class Suspects:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._inferrer = knowledge.inferrer
        self._inferrer.index_unlisted()
        self._left = ON_DEMAND
        self._waiting: set[str] = set()
        self._versionless: set[str] = set()
        self._exposures = cache(self._exposures_of)

    def matches(self, identity: Identity, name: str, version: str) -> Iterator[Match]:
        own = [
            each for each in identity.subjects if each.keys and not (each.guessed or each.upstream or each.equipment)
        ]
        # A product that no feed names yet may be one whose name the model read from a description.
        for subject in own if identity.id and identity.subjects else [Subject((":",), version, keys=identity.keys)]:
            if subject.keys and subject.version:
                yield from self._matches(subject, self._phrases(subject, name))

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

    def _matches(self, subject: Subject, phrases: tuple[str, ...]) -> Iterator[Match]:
        suspects = self._exposures(subject.keys, subject.targets, phrases)
        installed = subject.installed if suspects else None
        known = self._knowledge.flaws([suspect.flaw for suspect, _, _ in suspects])
        by_patch = is_windows(subject) or is_patched_in_place(subject)
        room = 0 if by_patch else MAX_VERSIONLESS
        for suspect, exposure, said in suspects:
            why = f"inference ties it to {suspect.guess.id}, {suspect.guess.confidence:.0%} sure"
            if exposure.ranges and installed and not by_patch:
                if exposure.open_at(installed):
                    doubt = f"{why}, and its description says {said}; but no feed says that it affects this product"
                    yield Match(suspect.flaw, "possible", doubt, (INFERENCE,), subject, exposure)
            elif known[suspect.flaw].exploited or (
                suspect.guess.confidence >= VERSIONLESS_CONFIDENCE and (room := room - 1) >= 0
            ):
                doubt = f"{why}; but no feed says that it affects this product, or which versions"
                yield Match(suspect.flaw, "possible", doubt, (INFERENCE,), subject, by_name=by_patch)
            else:
                self._versionless.add(suspect.flaw)

    def _exposures_of(
        self, keys: tuple[str, ...], targets: tuple[str, ...], phrases: tuple[str, ...]
    ) -> list[tuple[Suspect, Exposure, str]]:
        scheme, found = Subject(targets, "").scheme, []
        for suspect in self._suspects_of(keys, targets, phrases):
            spans = described_versions(suspect.text, [fold(phrase) for phrase in phrases])
            ranges = Ranges(scheme, spans)
            exposure = Exposure([ranges], ranges.fixes) if ranges.has_bounds else Exposure()
            found.append((suspect, exposure, scope_text(Scope(spans), 3)))
        return found

    def _suspects_of(self, keys: tuple[str, ...], targets: tuple[str, ...], phrases: tuple[str, ...]) -> list[Suspect]:
        """Newest first."""
        store, db = self._inferrer.cache, self._inferrer.db
        mentioning = store.unlisted(phrases)
        cached = store.holds(mentioning) if mentioning else ()
        unseen = [flaw for flaw in mentioning if flaw not in cached]
        now = unseen[: min(self._left, ON_DEMAND_EACH)]
        self._left -= len(now)
        self._waiting = self._waiting.union(unseen).difference(now) if unseen else self._waiting
        if not (flaws := [*now, *store.flaws_of(keys)]):
            return []
        stated = self._knowledge.dossier(targets, "").flaws
        guesses = {
            flaw: each
            for flaw, answer in self._inferrer.answers(flaws).items()
            for each in reversed(answer.products)
            if tail_key(each.id) in keys and flaw not in stated
        }
        described = sorted(read_stated(db, keys_of(db, guesses)).values(), key=lambda f: (f.published, f.id))
        return [Suspect(flaw.id, guesses[flaw.id], flaw.text) for flaw in reversed(described)]

    @staticmethod
    def _phrases(subject: Subject, name: str) -> tuple[str, ...]:
        """How descriptions would name it. A typed name may start with its vendor's."""
        typed = words(name)
        names = [words(target.partition(":")[2].removesuffix("_firmware")) for target in subject.targets[:3]]
        return tuple(dict.fromkeys(" ".join(each) for each in (names if any(names) else [typed[1:] or typed]) if each))
