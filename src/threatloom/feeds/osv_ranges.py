"""The `ranges` and `versions` of one OSV package, as spans."""

import operator
import re

from msgspec import Struct

from threatloom.feeds.version_prose import is_commit, unreadable
from threatloom.ontology.facts import Span
from threatloom.ontology.purl import DISTRIBUTION_TYPES, type_of
from threatloom.ontology.versions import Scheme, scheme_for

_LAST_KNOWN = re.compile(r"\s*+<(=?)\s*+([^\s,]++)\s*")
# At one version, the range that it ends closes before the next one opens.
_KINDS = ("fixed", "introduced", "last_affected")


class Event(Struct, gc=False):
    introduced: str | None = None
    fixed: str | None = None
    last_affected: str | None = None
    limit: str | None = None


class Range(Struct, gc=False):
    type: str | None = None
    events: list[Event] | None = None


def spans_of(package: str, ranges: list[Range], versions: list[str], last_known: str) -> list[Span]:
    """`last_known` is GitHub's bound, such as "<= 1.4", for a range that no published fix ends."""
    spans = [
        span
        for given in ranges
        if given.type in ("SEMVER", "ECOSYSTEM")
        for span in _spans(given.events or [], package)
    ]
    if bound := _LAST_KNOWN.fullmatch(last_known):
        for span in spans:
            if not (span.before or span.through or span.text):
                span.before, span.through = ("", bound[2]) if bound[1] else (bound[2], "")
    listed = [version for version in dict.fromkeys(versions) if version]
    usable = [span for span in spans if not span.text]
    if usable and type_of(package) in DISTRIBUTION_TYPES:  # their long lists only spell the ranges out
        listed = []
    elif usable and listed:
        listed = _outside(listed, usable, scheme_for(package))
    spans += map(Span, listed)
    return spans or [unreadable("commits only" if any(given.type == "GIT" for given in ranges) else "")]


def _spans(events: list[Event], package: str) -> list[Span]:
    steps = [(kind, version) for event in events for kind in _KINDS if (version := getattr(event, kind))]
    limits = [event.limit for event in events if event.limit]
    ordered = steps if _alternates(steps) else _sorted(steps, scheme_for(package))
    if ordered is None or Event() in events or any(len(version) == 40 and is_commit(version) for _, version in steps):
        return [unreadable(", ".join(f"{kind} {version}" for kind, version in steps))]
    spans: list[Span] = []
    open_span = None
    for kind, version in ordered:
        if kind == "introduced":
            if open_span is None:
                spans.append(open_span := Span(since="" if version == "0" else version))
        elif open_span is not None:
            open_span.before, open_span.through = (version, "") if kind == "fixed" else ("", version)
            open_span = None
        elif not spans:  # an end with no start
            spans.append(Span(before=version) if kind == "fixed" else Span(through=version))
    return _limited(spans, limits, scheme_for(package)) if limits and "*" not in limits else spans


def _alternates(steps: list[tuple[str, str]]) -> bool:
    return all((kind == "introduced") == (index % 2 == 0) for index, (kind, _) in enumerate(steps))


def _sorted(steps: list[tuple[str, str]], scheme: Scheme) -> list[tuple[str, str]] | None:
    first = [step for step in steps if step == ("introduced", "0")]
    keyed = []
    for kind, version in steps:
        if (kind, version) not in first:
            if (parsed := scheme.parse(version)) is None:
                return None
            keyed.append((parsed.key, _KINDS.index(kind), version))
    return [*first, *((_KINDS[kind], version) for _, kind, version in sorted(keyed))]


def _limited(spans: list[Span], limits: list[str], scheme: Scheme) -> list[Span]:
    """Nothing at or past the highest limit is affected."""
    keyed = [(parsed.key, limit) for limit in limits if (parsed := scheme.parse(limit))]
    if len(keyed) < len(limits):
        return spans
    key, limit = max(keyed)

    def below(version: str) -> bool:
        return (parsed := scheme.parse(version)) is None or bool(parsed.key < key)

    return [
        span if (end := span.before or span.through) and below(end) else Span(since=span.since, before=limit)
        for span in spans
        if not span.since or below(span.since)
    ]


def _outside(versions: list[str], spans: list[Span], scheme: Scheme) -> list[str]:
    """The versions that no span can be shown to hold."""
    tests = []
    for span in spans:
        bounds = ((operator.ge, span.since), (operator.lt, span.before), (operator.le, span.through))
        test = [(compare, parsed.key) for compare, bound in bounds if bound and (parsed := scheme.parse(bound))]
        if len(test) == sum(bool(bound) for _, bound in bounds):
            tests.append(test)
    if [] in tests:
        return []
    return [
        version
        for version in versions
        if (parsed := scheme.parse(version)) is None
        or not any(all(compare(parsed.key, key) for compare, key in test) for test in tests)
    ]
