"""The `versions` and `defaultStatus` of one affected item, read as CNAs use them, which is often not as specified."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from threatloom.feeds.branches import backported, next_branch, numbers
from threatloom.feeds.version_prose import between, is_commit, read_prose, unreadable
from threatloom.ontology.facts import Span
from threatloom.ontology.ids import is_placeholder

EVERY = Span()

_REMARK = re.compile(r" \((?:[^()0-9]*|[ 0-9]*/[ 0-9/]*)\)$")
_DOTTED = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9})+")
_NETSCALER = re.compile(r"netscaler|citrix (?:adc|gateway)")
_NETSCALER_RELEASE = re.compile(r"(1[0-9]\.[0-9])(?:[- ](FIPS|NDcPP))?", re.IGNORECASE)
_WINDOWS_BUILD = re.compile(r"((?:6\.[0-3]|10\.0)\.[0-9]{4,5})\.[0-9]+")


class Change(Struct, frozen=True, gc=False):
    at: str | None = None
    status: str | None = None


class Entry(Struct, frozen=True, gc=False, rename="camel"):
    # A bound written as a JSON number is kept apart from an absent one: 1.10 has become 1.1 and cannot be trusted.
    version: str | float | None = None
    less_than: str | float | None = None
    less_than_or_equal: str | float | None = None
    status: str | None = None
    version_type: str | None = None
    changes: tuple[Change, ...] | None = None


class Stated(NamedTuple):
    affected: Sequence[Span] = ()
    unaffected: Sequence[Span] = ()


def is_range(span: Span) -> bool:
    return bool(span.since or span.after or span.before or span.through)


def names_commits(entry: Entry) -> bool:
    bound = entry.less_than or entry.less_than_or_equal or entry.version
    return (
        isinstance(bound, str)
        and len(bound) >= 7
        and bound.isalnum()
        and (entry.version_type == "git" or is_commit(bound))
    )


def read_versions(entries: Sequence[Entry], default: str | None, names: str, by: str) -> Stated:
    """What the entries state together. `names` are the vendor's and the product's, which versions may repeat."""
    affected: list[Span] = []
    unaffected: list[Span] = []
    for entry in entries:
        stated = _read_entry(entry, names, by)
        affected += stated.affected
        unaffected += stated.unaffected
    if len(affected) > 1 and any(_is_converted(entry.less_than) for entry in entries):
        affected = _rejoined(affected)
    if default == "affected":
        affected = _with_default(affected, unaffected)
    if unaffected:
        unaffected = [span for span in unaffected if not span.text and not _swallows(span, affected)]
        unaffected = backported(unaffected, affected)
    return Stated(affected, unaffected)


def _swallows(spared: Span, affected: list[Span]) -> bool:
    """Whether an unaffected range with no start covers the whole of an affected one, and so is a slip."""
    if spared.since or not (end := spared.before or spared.through):
        return False
    return any(numbers(high) <= numbers(end) for span in affected if (high := span.before or span.through))


def _is_converted(end: str | float | None) -> bool:
    """Whether this is how the conversion of older records wrote "no end": "unspecified", or a name and a star."""
    return isinstance(end, str) and (end == "unspecified" or (end.endswith("*") and end[-2:-1].isalpha()))


def _with_default(affected: list[Span], unaffected: list[Span]) -> list[Span]:
    """Many CNAs set the default to affected while they mean only what they list, or only what precedes a fix."""
    if any(map(is_range, affected)) or EVERY in affected or EVERY in unaffected:
        return affected
    if unread := [span.text for span in unaffected if span.text]:
        return [*affected, unreadable("all but " + ", ".join(unread))]
    if any(span.since and not span.before for span in unaffected):  # the Linux kernel, Jenkins: fixes are spelt out
        return [EVERY]
    if fixes := [span.version for span in unaffected if span.version]:
        exact = [span for span in affected if span.version and not span.version.endswith("*")]
        return [*exact, *(Span(before=fix.removesuffix(".*")) for fix in fixes)]
    if any(span.text for span in affected):
        return affected
    return [*affected, unreadable("other versions, by default")] if affected or unaffected else [EVERY]


def _rejoined(spans: list[Span]) -> list[Span]:
    """Converting older records split "from A, before B" into two half-open entries, which together are everything."""
    starts = [span for span in spans if (span.since or span.after) and not (span.before or span.through)]
    ends = [span for span in spans if (span.before or span.through) and not (span.since or span.after)]
    joined = [span for span in spans if span not in starts and span not in ends]
    ends.sort(key=lambda span: numbers(span.before or span.through))
    unused = list(ends)
    for start in starts:
        low = numbers(start.since or start.after)
        end = next((end for end in ends if low < numbers(end.before) or low <= numbers(end.through)), None)
        joined.append(replace(start, before=end.before, through=end.through) if end else start)
        if end in unused:
            unused.remove(end)
    return [*unused, *joined]


@lru_cache(maxsize=20_000)
def _read_entry(entry: Entry, names: str, by: str) -> Stated:
    start, end = entry.version or "", entry.less_than or entry.less_than_or_equal or ""
    inclusive = not entry.less_than
    spans: Sequence[Span] = ()
    if isinstance(start, str) and isinstance(end, str) and not names_commits(entry):
        start, end = start.strip(), end.strip()
        spans = _ranges(start, end, inclusive, names, by) if end else () if start == "0" else read_prose(start, names)
    if not spans or entry.status not in ("affected", "unaffected", None):
        wording = "" if is_placeholder(str(start)) or start == "0" else start
        if end:
            wording = f"{wording} {'through' if inclusive else 'before'} {end}"
        if entry.status == "unaffected":
            return Stated((), [unreadable(str(wording))])
        return Stated([unreadable(f"status unknown: {wording}" if spans else str(wording))])
    if entry.changes and len(spans) == 1:
        return _with_changes(spans[0], entry, names)
    return Stated((), spans) if entry.status == "unaffected" else Stated(spans)


def _ranges(start: str, end: str, inclusive: bool, names: str, by: str) -> Sequence[Span]:
    if special := _vendor_range(start, end, names.lower()):
        return [special]
    written = read_prose(start, names)
    if _is_converted(end):
        return _open_ended(start, end, written, by)
    ends = read_prose(_REMARK.sub("", end[:200]), names)
    if any(span.since or span.after for span in ends):
        return ()
    spans = []
    for span in ends:
        bound = span.version or span.before or span.through
        if span == EVERY:
            return _open_ended(start, end, written, by)
        low = _lower_bound(start, written, bound)
        if low is None or not bound.strip("0."):
            return ()
        included = bool(span.through) or bound.endswith("*") or (inclusive and not span.before)
        if included and low.since == bound and not bound.endswith("*"):
            spans.append(Span(version=bound))
        elif found := between(
            low.since, after=low.after, before="" if included else bound, through=bound if included else ""
        ):
            spans.append(found)
        else:
            return ()
    return spans


def _lower_bound(start: str, written: Sequence[Span], end: str) -> Span | None:
    if len(written) == 1:
        return Span(since=written[0].version) if written[0].version else written[0]
    if not numbers(start[:200]):  # "unspecified", "n/a", or the product's name
        return EVERY
    dotted = _DOTTED.findall(start[:200])  # "2019 (14.0)", "22.3 LTSR"
    return Span(since=dotted[0]) if len(dotted) == 1 and numbers(dotted[0])[:1] == numbers(end)[:1] else None


def _open_ended(start: str, end: str, written: Sequence[Span], by: str) -> Sequence[Span]:
    if start == "0" or is_placeholder(start):
        return () if end == "unspecified" else [EVERY]
    if len(written) != 1 or not written[0].version:
        return written
    if by == "cisa":  # its analysts end a single known version with "*" when they know of no fix
        return [written[0], unreadable(f"{start}, and perhaps later")]
    return [between(written[0].version) or EVERY]


def _vendor_range(start: str, end: str, names: str) -> Span | None:
    if names.startswith("microsoft") and "windows" in names and (build := _WINDOWS_BUILD.fullmatch(end)):
        # The stated start is 10.0.0 or another release's build, and would take in every older release.
        return Span(since=f"{build[1]}.0", before=end)
    if _NETSCALER.search(names):  # release 13.1, lessThan 49.15: the build 13.1-49.15
        release = _NETSCALER_RELEASE.fullmatch(start)
        if release and _DOTTED.fullmatch(end) and end.count(".") == 1 and not end.startswith(release[1]):
            edition = {"sw_edition": release[2].lower()} if release[2] else None
            return Span(since=release[1], before=f"{release[1]}-{end}", variant=edition)
    if "freebsd" in names and start.endswith("-RELEASE") and re.fullmatch("p[0-9]+", end):
        release_number = start.removesuffix("-RELEASE")
        return Span(since=release_number, before=f"{release_number}-{end}")
    return None


def _with_changes(span: Span, entry: Entry, names: str) -> Stated:
    points = {}
    for change in entry.changes or ():
        written = read_prose(change.at or "", names)
        if len(written) == 1 and written[0].version and written[0].version != span.before:
            points[written[0].version.removesuffix(".*")] = change.status == "unaffected"
    end = span.before or span.through
    ordered = sorted(points, key=numbers)
    inside = [at for at in ordered if not end or end.endswith("*") or numbers(at) <= numbers(end)]
    if span.version:  # with no range for them to lie in, the changes only name fixes
        inside = []
    unaffected = [Span(version=at) for at in ordered if points[at] and at not in inside]
    if entry.status == "unaffected":
        affected = []
        unaffected.append(replace(span, before=inside[0], through="") if inside else span)
    else:
        affected = [span]
    for at, following in zip(inside, [*inside[1:], ""], strict=False):
        rest = Span(since=at, before=following) if following else replace(span, since=at, after="")
        if not points[at]:
            affected += [rest] if entry.status == "unaffected" else []
        elif points.get(following, True) and (branch := next_branch(at, following or end)):
            # Two fixes in a row are backports, each of which holds on its own branch only.
            unaffected.append(Span(since=at, before=branch))
        elif rest.through and not rest.through.endswith("*"):  # the range's own last version is surely affected
            unaffected.append(Span(version=at))
        else:
            unaffected.append(rest)
    return Stated(affected, unaffected)
