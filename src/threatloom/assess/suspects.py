"""The flaws that only inference ties to a component. None is ever more than `possible`."""

from collections.abc import Collection, Iterator
from functools import cache

from msgspec import Struct

from threatloom.assess.described_versions import described_versions
from threatloom.assess.identity import Identity
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.mentions import role_in
from threatloom.assess.subject import INFERENCE, Exposure, Match, Subject
from threatloom.assess.systems import is_patched_in_place
from threatloom.assess.windows import is_windows
from threatloom.feeds.branches import numbers
from threatloom.infer.cache import tail_key
from threatloom.infer.guesses import THRESHOLD, Inference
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
_KNOWN_RELEASES = 20
_BY_NAME = "the product is only inferred from its name"


class Suspect(Struct):
    flaw: str
    year: int
    why: str
    doubt: str
    confidence: float
    exposure: Exposure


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
                esr = dict(subject.variant).get("sw_edition") == "esr" or subject.targets[0].endswith("_esr")
                if suspects := self._suspects(subject.keys, subject.targets, typed, esr):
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
        # The last year in which a flaw named this version or an earlier one shows about how new it is.
        dated = self._knowledge.dossier(subject.targets, "").dated
        in_use = next((year for year, named in dated if installed and named.key <= installed.key), 0)
        for each in suspects:
            if each.exposure.ranges and installed and not by_patch:
                if each.exposure.open_at(installed):
                    why = f"{each.why}; but {each.doubt}"
                    yield Match(each.flaw, "possible", why, (INFERENCE,), subject, each.exposure)
            elif each.confidence < THRESHOLD:
                continue  # only its versions could have borne out so faint a guess
            elif known[each.flaw].exploited or (
                each.confidence >= VERSIONLESS_CONFIDENCE and each.year + 1 >= in_use and (room := room - 1) >= 0
            ):
                why = f"no feed lists its products; but {each.doubt}, and nothing says which versions"
                yield Match(each.flaw, "possible", why, (INFERENCE,), subject, by_name=by_patch)
            else:
                self._versionless.add(each.flaw)

    def _suspects_of(self, keys: tuple[str, ...], targets: tuple[str, ...], typed: str, esr: bool) -> list[Suspect]:
        """Newest first. `typed` is the inventory's name for a product that no feed names."""
        phrases = ["firefox esr"] if esr else _phrases(targets, typed)
        distinctive = [phrase for phrase in phrases if typed or " " in phrase]
        mentioning = self._inferrer.cache.unlisted(phrases)
        named = self._inferrer.cache.unlisted(distinctive)[:ON_DEMAND_EACH] if mentioning else []
        answers = self._answers(keys, targets, mentioning, named)
        suspects = []
        for flaw in self._described({*answers, *named}):
            answer, role = answers.get(flaw.id), role_in(flaw.text, phrases)
            guess = next((each for each in (answer.products if answer else ()) if tail_key(each.id) in keys), None)
            if role == "aside" or not (guess or _is_named(flaw.text, keys[0], answer, distinctive)):
                continue
            near = role != "subject" and not (guess and guess.confidence >= THRESHOLD)
            spans = described_versions(flaw.text, list(map(fold, phrases)), only_named=near)
            if spans and (role == "absent" or not self._are_plausible(spans, targets)):
                continue  # they are another product's, and so is the flaw
            ranges = Ranges(scheme_for(targets[0]), spans)
            suspects.append(
                Suspect(
                    flaw.id,
                    int(flaw.published[:4] or 0),
                    f"its description says {scope_text(Scope(spans), 3)}",
                    f"the product is only inferred, {min(guess.confidence, 0.99):.0%} sure" if guess else _BY_NAME,
                    guess.confidence if guess else 0,
                    Exposure([ranges], ranges.fixes) if ranges.has_bounds else Exposure(),
                )
            )
        return suspects

    def _answers(
        self, keys: tuple[str, ...], targets: tuple[str, ...], mentioning: list[str], named: list[str]
    ) -> dict[str, Inference]:
        """Of the flaws that may be the product's, and that no feed says are."""
        store = self._inferrer.cache
        cached = store.holds(mentioning) if mentioning else set()
        unseen = [flaw for flaw in mentioning if flaw not in cached]
        now = unseen[: min(self._left, ON_DEMAND_EACH)]
        self._left -= len(now)
        self._waiting.update(unseen)
        self._waiting.difference_update(now)
        if not (flaws := {*now, *cached.intersection(named), *store.flaws_of(keys, faint=True)}):
            return {}
        return self._inferrer.answers(flaws - self._knowledge.dossier(targets, "").flaws, faint=True)

    def _are_plausible(self, spans: list[Span], targets: tuple[str, ...]) -> bool:
        """Go has no version 9.5.5."""
        releases = self._knowledge.dossier(targets, "").releases
        majors = sorted(release.numbers[0] for release in releases if release.numbers)
        lowest = min((numbers(span.version or span.before or span.through)[:1] for span in spans), default=())
        return len(majors) < _KNOWN_RELEASES or lowest <= (int(majors[len(majors) * 49 // 50] * 1.5) + 2,)

    def _described(self, flaws: Collection[str]) -> list[Stated]:
        db = self._inferrer.db
        described = read_stated(db, keys_of(db, flaws)).values() if flaws else ()
        return sorted(described, key=lambda flaw: (flaw.published, flaw.id), reverse=True)


def _is_named(text: str, key: str, answer: Inference | None, phrases: list[str]) -> bool:
    """How NVD will spell a product is hard to guess, and does not matter where the text has the user's name for it."""
    if role_in(text, phrases) not in ("subject", "named"):
        return False
    if key.partition(":")[0] in fold(text):
        return True
    unclaimed = answer is not None and all(each.low_confidence for each in answer.products)
    return unclaimed and all(" " in phrase for phrase in phrases)


def _phrases(targets: tuple[str, ...], typed: str) -> list[str]:
    """How descriptions would name it."""
    names = [words(target.partition(":")[2].removesuffix("_firmware")) for target in targets[:6]]
    if "apple:iphone_os" in targets:
        names.append(["ios"])
    if typed:
        names = [words(typed)]
    return list(dict.fromkeys(" ".join(name) for name in names if name))
