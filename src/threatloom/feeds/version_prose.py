"""Versions as people write them: "< 1.2", "1.0 and prior", "2.x".

A wrong bound is worse than none, so one word that is not understood makes the whole text unreadable.
"""

import re
from functools import lru_cache

from threatloom.feeds.branches import is_inverted, numbers
from threatloom.ontology.facts import Span

MAX_TEXT = 100
_MAX_PROSE = 1000

_PATCH_LEVEL = r"sp|su|update|patch|build|hotfix|hf|cu|tcu|fp|mr|msr|sr|rev|rc|beta|alpha|[bpru]"
_VERSION = (
    r"(?:[0-9]|[a-z](?=[0-9]+\.[0-9x*])|r(?=[0-9]+p[0-9]))"  # also QNAP's h5.1.0 and Arm's r43p0
    r"(?:[\w.+~*-]|:(?=[0-9])|\([\w.]+\))*+"
    rf"(?: (?:{_PATCH_LEVEL}) ?[0-9][\w.]*+)*+"
)
_EARLIER = r"prior|earlier|below|before|lower|older|previous|under|less"
_LATER = r"later|above|after|newer|higher|greater|up(?! to)"
# Each kind of word is one letter, and the grammar below is written over those letters.
_WORDS = {
    "b": rf"(?:and|or|&) (?:all )?(?:{_EARLIER})\b(?! to| than| v?[0-9])",
    "a": rf"(?:and|or|&) (?:all )?(?:{_LATER})\b(?! to| than| v?[0-9])",
    "l": r"<=|=<|≤|(?:up to|prior to|before) (?:and including|or equal to)|(?:prior|less than) or equal to",
    "L": r"<|up to(?:,? but not including| excluding)|"
    r"(?:prior(?: to)?|before|below|(?:earlier|lower|less|older) than)\b",
    "u": r"(?:up to|upto|through|thru)\b",
    "g": r">=|=>|≥|(?:from|since|starting (?:from|with|at))\b",
    "G": r">|(?:after|next of|(?:later|greater) than)\b",
    "T": r"to\b|(?<= )[-\u2013~](?= )",
    "c": r"[,;&]|(?:and|or)\b",
    "_": r"[=:]|(?:all|any|versions?|ver|releases?|firmware)(?![a-z])\.?|v\.?(?= ?[0-9])|\.(?= |$)",
    "V": _VERSION,
    "w": r"[^ ,;:<>=]+",
}
_WORD = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _WORDS.items()), re.IGNORECASE | re.ASCII)
_CLAUSE = re.compile(r"(?:(?:[gG]V|Va)c*[Llu]V|[gG]?V[LluT]V|VVb|[Llu]V|[gG]V(?!c+V)|V[ab]?)(?:c+|$)")
_SHARED_BOUND = re.compile(r"[Llu]V(?:c+V)+|(?:Vc+)+Vb")
_EVERY = re.compile(r"\*|(?:all|any)(?: (?:firmware |software )?(?:versions?|releases?))?\.?", re.IGNORECASE)
_WILDCARD = re.compile(r"(?:\.(?:x{1,4}|\*)){1,4}$|(?<=[0-9])\*$", re.IGNORECASE)
_COMMIT = re.compile(r"(?=[0-9]*[a-f][0-9]*[a-f])[0-9a-f]{7,64}|(?=[0-9]*[a-f])[0-9a-f]{12,64}")
_HYPHENATED = re.compile(r"([0-9]+(?:\.[0-9]+)+)-[vV]?([0-9]+(?:\.[0-9]+)+)")


def unreadable(text: str) -> Span:
    words = " ".join(text[: 4 * MAX_TEXT].split()) or "versions not stated"
    return Span(text=words if len(words) <= MAX_TEXT else words[: MAX_TEXT - 3] + "...")


def is_commit(text: str) -> bool:
    return len(text) >= 7 and text.isalnum() and _COMMIT.fullmatch(text) is not None


def read_prose(text: str, names: str = "") -> tuple[Span, ...]:
    """The spans that `text` states, or none if it cannot be read. It may repeat words of the product's `names`.

    The result is cached, so it must not be changed.
    """
    return _read(text, "") or (_read(text, names) if names else ())


def between(start: str = "", *, after: str = "", before: str = "", through: str = "") -> Span | None:
    """A range whose bounds may be wildcards. One that ends below its start is a misreading, and gives None."""
    since = start.removesuffix(".*")
    if after.endswith("*") or ((since or after) and is_inverted(since or after, before or through)):
        return None
    if not since.strip("0.") or since == before:
        since = ""
    return Span(since=since, after=after, before=before.removesuffix(".*"), through=through)


@lru_cache(maxsize=50_000)
def _read(text: str, names: str) -> tuple[Span, ...]:
    if len(text) > _MAX_PROSE:
        return ()
    text = " ".join(text.replace("\\", "").split()).removeprefix("- ")
    if _EVERY.fullmatch(text):
        return (Span(),)
    kinds, versions = _words(text, names)
    if _SHARED_BOUND.fullmatch(kinds):  # "before 1.2.5, 1.3.2 and 2.0.1"
        spans = [_clause("LV" if kinds[0] == "L" else "lV", [version]) for version in versions]
    else:
        spans, position = [], 0
        while position < len(kinds):
            if not (clause := _CLAUSE.match(kinds, position)):
                return ()
            count = clause[0].count("V")
            spans.append(_clause(clause[0].replace("c", ""), versions[:count]))
            versions, position = versions[count:], clause.end()
    return tuple(filter(None, spans)) if all(spans) else ()


def _words(text: str, names: str) -> tuple[str, list[str]]:
    known = names.lower().replace("_", " ").split()
    kinds, versions = "", []
    for word in _WORD.finditer(text):
        kind = word.lastgroup
        if word[0].isdigit() and word[0] in known:  # a model number
            continue
        if kind == "V":
            version = word[0].rstrip(".")
            if is_commit(version) or "*" in (version := _WILDCARD.sub(".*", version))[:-1] or ".." in version:
                return "w", []
            versions.append(version)
        elif kind == "w" and word[0].lower() not in known:
            return "w", []
        if kind not in ("_", "w"):
            kinds += str(kind)
    return kinds, versions


def _clause(kinds: str, versions: list[str]) -> Span | None:
    first, last = versions[0], versions[-1]
    if kinds == "V":
        return _single(first)
    if kinds == "VVb" and not first.endswith("*"):  # only a branch may label a bound: "8.6.x: 8.6.4 and below"
        return None
    bounded_below = len(versions) == 2 or kinds in ("gV", "GV", "Va")
    bounded_above = len(versions) == 2 or not bounded_below
    return between(
        first if bounded_below and kinds[0] != "G" else "",
        after=first if kinds[0] == "G" else "",
        before=last if "L" in kinds else "",
        through=last if bounded_above and "L" not in kinds else "",
    )


def _single(version: str) -> Span:
    """1.0.2-1.4.0 is a range, while 13.1-49.15 is one build."""
    if pair := _HYPHENATED.fullmatch(version):
        low, high = numbers(pair[1]), numbers(pair[2])
        if low < high and (low[0] == high[0] or len(low) == len(high) > 2):
            return Span(since=pair[1], through=pair[2])
    return Span(version=version)
