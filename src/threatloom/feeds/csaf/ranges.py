"""The name of a version branch: vers, something like vers, or prose. And the fix that a remediation names."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from threatloom.feeds.branches import numbers
from threatloom.feeds.version_prose import between, read_prose, unreadable
from threatloom.ontology.facts import Span

_MAX_TEXT = 2000
_VERS = re.compile(r"vers:([\w.+-]+)/")
_REMARK = re.compile(r"(?: -)? \(([^()]*)\)")
_CONDITION = re.compile(r"(?:if|when|using|with|without|that|only|on|running)\b", re.IGNORECASE)
_EXCLUDING = re.compile(r"(?:excluding|except(?: for)?) (.*)", re.IGNORECASE)
_EVERY_BUT = re.compile(r"^(?:all(?: versions?)?|0) ?(?=[<>])", re.IGNORECASE)
_CONSTRAINT = re.compile(r"(<=|>=|!=|<|>|=)?([^<>=!|]+)")
_LEVEL = r"service pack|sp|update|upd|patch|build|bn|hotfix(?: ?rev)?|hf|mp|rev|[pr]"
_BOUND = re.compile(rf"(?:[a-z]{{1,2}}\.?|fw )?\d[\w.+~:()-]*+(?: (?:{_LEVEL}) ?\d[\w.]*+)*+", re.IGNORECASE)
_FIRMWARE_NAME = re.compile(r"^[A-Z]{3,}\d+ (?=V\d)")
_MAJORS = re.compile(r"(\d\d?)-(\d\d?)")
_BRANCH_FIXES = re.compile(r"<=?(?: ?v\d[\d.]*+){2,}")
_OFFERED = re.compile(
    r"(?:\bv|\b(?:versions?|ver\.|to|in|firmware|patch) v?)"
    rf"(r?\d{{1,9}}(?:\.\w+)*+(?: (?:{_LEVEL}) ?\d\w*+)*+)(?![\w-]| (?:and|or) (?:prior|earlier|below|older))",
    re.IGNORECASE,
)
_OR_LATER = re.compile(r"Update to (?:version )?(V?\d[^,;]{0,40}?) or (?:any )?later\b", re.IGNORECASE)


class Versions(NamedTuple):
    spans: Sequence[Span] = (Span(),)
    excepted: Sequence[Span] = ()
    condition: str = ""


@lru_cache(maxsize=20_000)
def read_range(text: str, product: str = "") -> Versions:
    """The result is cached, so it must not be changed."""
    rest = " ".join(text.split())
    if len(rest) > _MAX_TEXT:
        return Versions([unreadable(text)])
    scheme = _VERS.match(rest)
    rest = unquote(rest[scheme.end() :]) if scheme else rest
    if not scheme or scheme[1] == "all":  # CISA writes spaces as underscores
        rest = rest.replace("_", " ")
    excepted: list[Span] = []
    condition = ""
    for remark in _REMARK.findall(rest):
        if named := _EXCLUDING.match(remark):
            excepted += read_prose(named[1])
        elif _CONDITION.match(remark):
            condition = remark
    rest = _REMARK.sub("", rest)
    if _BRANCH_FIXES.fullmatch(rest):  # "<v36.011 v35.013"
        rest = ", ".join(rest.split())
    spans = _constraints(_EVERY_BUT.sub("", rest), product, excepted) or read_prose(rest.replace("|", ","), product)
    return Versions(spans or [unreadable(_VERS.sub("", text))], excepted, condition)


def _constraints(text: str, product: str, excepted: list[Span]) -> list[Span]:
    """Pair each lower bound with the upper one that follows it. Nothing, if any part is not understood."""
    spans: list[Span | None] = []
    lower: dict[str, str] = {}
    for operator, written in _CONSTRAINT.findall(text):
        if not written.strip():
            continue
        if not (bound := _bound(written, product)):
            return []
        if operator == "!=":
            excepted.append(Span(version=bound))
        elif operator in (">", ">="):
            spans += [between(**lower)] if lower else []
            lower = {"after" if operator == ">" else "start": bound}
        elif operator in ("<", "<="):
            spans.append(between(**lower, **{"before" if operator == "<" else "through": bound}))
            lower = {}
        elif (majors := _MAJORS.fullmatch(bound)) and int(majors[1]) < int(majors[2]):
            spans.append(between(majors[1], through=majors[2]))
        else:
            spans += read_prose(bound) or [Span(version=bound)]
    spans += [between(**lower)] if lower else []
    if not spans and excepted and "!=" in text:
        return [Span()]
    return list(filter(None, spans)) if all(spans) else []


def _bound(text: str, product: str) -> str:
    """The version in "WinCC 7.2 Upd 15", where the first word repeats the product's name."""
    words = text.strip(" ,-").removesuffix(" and").split()
    known = {"version", "versions", *product.lower().split()}
    while len(words) > 1 and words[0].lower() in known and not _BOUND.fullmatch(words[0]):
        del words[0]
    bound = _FIRMWARE_NAME.sub("", " ".join(words))
    return re.sub(r"(?i)(?:\.x+)+$", ".*", bound) if _BOUND.fullmatch(bound) else ""


def fixed_from(remedy: str) -> str:
    """The version in "Update to V2.1 or later", which Siemens also says of products listed with all their versions."""
    found = _OR_LATER.match(remedy)
    return _bound(found[1], "") if found else ""


def offered_after(last: str, remedies: Sequence[str]) -> str:
    """The one version that the remedies name which could follow `last`. Several may be those of several products."""
    end = numbers(last)
    named = (version for remedy in remedies for version in _OFFERED.findall(remedy[:_MAX_TEXT]))
    offered = {numbers(version): version for version in sorted(named, key=len, reverse=True)}
    later = [
        version
        for key, version in offered.items()
        if end and key > end and key[0] <= end[0] + 2 and (len(key) > 1 or len(end) == 1)
    ]
    return later[0] if len(later) == 1 else ""
