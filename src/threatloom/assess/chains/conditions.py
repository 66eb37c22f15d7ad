"""A flaw's pre- and post-conditions. The vector decides what it needs, and bounds what the words say that it gives."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from threatloom.assess.chains import gains, phrases
from threatloom.assess.chains.catalogue import BY_WEAKNESS, DEFINED
from threatloom.assess.chains.results import Condition, Conditions
from threatloom.assess.chains.settings import read_settings
from threatloom.assess.chains.vectors import ACCESS, PRIVILEGE, Vector
from threatloom.infer.stated import Stated

SAID, TOTAL_LOSS, BESIDES = 0.95, 0.7, 0.3
"""The confidence in what a description says; in code execution where CVSS gives a total loss and nothing says how; and
in that where something else would explain the loss."""

_GENERAL = (gains.LEAK, gains.CRASH, gains.PROTECTION)
_READS = (gains.FILE_READ, gains.CREDENTIALS, gains.LEAK)
_ORDER = {gain: place for place, gain in enumerate(gains.WORDS)}


class Scored(NamedTuple):
    flaw: Stated
    vector: Vector
    confidence: float | None = None
    """Set only where the vector is inferred."""


def derive(scored: Scored, guess: Callable[[Stated, str], Iterable[Condition]]) -> Conditions:
    """`guess` is asked for gains only where neither the description nor the weakness names a particular one."""
    flaw, vector, _ = scored
    text = phrases.prepared(flaw.text)
    found = [_quoted(gain, words) for gain, words in phrases.said_gains(text)]
    found += [Condition(BY_WEAKNESS[cwe], "inferred", cwe, DEFINED) for cwe in flaw.weaknesses if cwe in BY_WEAKNESS]
    found += _escalation(text, vector, found)
    found += [replace(gain, name=gains.FILE_WRITE, confidence=TOTAL_LOSS) for gain in found if _writes(gain, text)]
    # A vector that is only inferred does not stand over what the description says.
    said = [gain for gain in found if gain.basis == "extracted" and scored.confidence is not None]
    found = said + [_bounded(gain, vector) for gain in found if _is_possible(gain, vector)]
    explained = any(gain.name not in _GENERAL for gain in found)
    if not explained and vector.losses[:2] != "NN":
        found += [gain for gain in guess(flaw, text) if _is_possible(gain, vector)]
    found += _from_losses(scored, explained or (bool(found) and not phrases.CORRUPTS.find(text) and _all_said(found)))
    surest = {gain.name: gain for gain in sorted(found, key=lambda gain: gain.confidence)}
    if (code := surest.get(gains.CODE)) and (root := _as_root(scored, text, code)):
        del surest[gains.CODE]
        surest[gains.ROOT] = max(root, surest.get(gains.ROOT, root), key=lambda gain: gain.confidence)
    return Conditions(
        _metric(scored, ACCESS[vector.access], f"AV:{vector.access}"),
        _privilege(scored, text),
        _user_action(scored, text),
        tuple(sorted(surest.values(), key=lambda gain: _ORDER[gain.name])),
        read_settings(flaw.text),
    )


def _quoted(name: str, words: re.Match[str]) -> Condition:
    """A cue may end within a word."""
    rest = "".join(takewhile(str.isalpha, words.string[words.end() :])) if words[0][-1].isalpha() else ""
    return Condition(name, "extracted", f'"{words[0].strip()}{rest}"', SAID)


def _all_said(found: list[Condition]) -> bool:
    return all(gain.basis == "extracted" for gain in found)


def _metric(scored: Scored, name: str, metric: str) -> Condition:
    if scored.confidence is None:
        return Condition(name, "stated", f"CVSS {metric}")
    return Condition(name, "inferred", f"inferred CVSS {metric}", scored.confidence)


def _privilege(scored: Scored, text: str) -> Condition:
    vector = scored.vector
    if vector.version == "2" or scored.confidence is not None:  # neither tells an admin from a user as well as words do
        if vector.privilege != "N" and (words := phrases.NEEDS_ADMIN.find(text)):
            return _quoted("admin", words)
        if words := phrases.NEEDS_NOTHING.find(text):
            return _quoted("none", words) if scored.confidence else _stated_privilege(scored)
        if vector.privilege == "N" and (words := phrases.NEEDS_USER.find(text)):
            return _quoted("user", words) if scored.confidence or vector.access == "L" else _stated_privilege(scored)
    return _stated_privilege(scored)


def _stated_privilege(scored: Scored) -> Condition:
    letter = scored.vector.privilege
    metric = f"Au:{'N' if letter == 'N' else 'S'}" if scored.vector.version == "2" else f"PR:{letter}"
    return _metric(scored, PRIVILEGE[letter], metric)


def _user_action(scored: Scored, text: str) -> Condition:
    if scored.vector.version != "2":
        needed = scored.vector.user_action
        return _metric(scored, "required" if needed else "none", f"UI:{'R' if needed else 'N'}")
    if words := phrases.NEEDS_VICTIM.find(text):
        return _quoted("required", words)
    return Condition("none", "inferred", "CVSS 2 does not say, and the description names no victim", DEFINED)


def _escalation(text: str, vector: Vector, found: list[Condition]) -> Iterator[Condition]:
    """Higher privileges are root's on the host itself, and an admin's in a service."""
    if words := phrases.ESCALATES.find(text):
        if vector.access == "L" or phrases.AS_ROOT.find(text):
            yield _quoted(gains.ROOT, words)
        elif not any(gain.name == gains.ADMIN for gain in found):
            yield _quoted(gains.ADMIN, words)


def _is_possible(gain: Condition, vector: Vector) -> bool:
    """A description's "may run code" does not stand over a score that says only availability is lost."""
    secrecy, integrity, availability = list(vector.losses)
    if gain.name == gains.CRASH:
        return availability != "N"
    if gain.name in _READS:
        return secrecy != "N"
    if gain.name == gains.FILE_WRITE:
        return integrity == "H" or (integrity == "L" and gain.confidence > TOTAL_LOSS)
    if gain.name in (gains.CODE, gains.ROOT, gains.ADMIN):
        said = gain.basis == "extracted"
        return (secrecy == "H" and integrity == "H") or (said and (integrity != "N" or secrecy == "H"))
    if gain.name == gains.LOGIN and gain.confidence < DEFINED:
        return "H" in (secrecy, integrity)
    return (secrecy, integrity) != ("N", "N")


def _writes(gain: Condition, text: str) -> bool:
    """A traversal may go either way. Unless the words say that it reads, the vector decides."""
    is_traversal = gain.name == gains.FILE_READ and ("traversal" in gain.source or gain.source == "CWE-22")
    return is_traversal and not re.search(r"\b(?:read|download|disclos|view|delet)", text)


def _bounded(gain: Condition, vector: Vector) -> Condition:
    """Whoever scored no loss of integrity did not expect code to be run."""
    return replace(gain, confidence=BESIDES) if gain.name in gains.RUNS_CODE and vector.losses[1] == "N" else gain


def _from_losses(scored: Scored, explained: bool) -> Iterator[Condition]:
    secrecy, integrity, availability = list(scored.vector.losses)
    if scored.vector.losses == "HHH":
        loss = _metric(scored, gains.CODE, "gives a total loss")
        yield replace(loss, basis="inferred", confidence=BESIDES if explained else TOTAL_LOSS)
    elif not explained:
        if secrecy != "N":
            yield _metric(scored, gains.LEAK, f"C:{secrecy}")
        if integrity != "N":
            yield _metric(scored, gains.TAMPERING, f"I:{integrity}")
        if availability != "N":
            yield _metric(scored, gains.CRASH, f"A:{availability}")


def _as_root(scored: Scored, text: str, code: Condition) -> Condition | None:
    vector = scored.vector
    if words := phrases.AS_ROOT.find(text):
        return replace(_quoted(gains.ROOT, words), confidence=SAID if code.confidence > BESIDES else BESIDES)
    if vector.user_action or (vector.version == "2" and phrases.NEEDS_VICTIM.find(text)):
        return None
    if vector.access == "L" and (vector.privilege != "N" or vector.version == "2"):
        # Whoever can use it already runs code as a user.
        return Condition(gains.ROOT, "inferred", "a local user takes control", code.confidence)
    if vector.complete:  # beside a newer vector it is left aside: NVD gave it to Log4Shell
        return Condition(gains.ROOT, "inferred", "CVSS 2 gives the loss of the whole host", code.confidence)
    return None
