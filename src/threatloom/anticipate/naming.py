"""From what a user typed to current ATT&CK techniques."""

import re
from collections import defaultdict
from collections.abc import Sequence

from threatloom.anticipate.flows import MAX_SEEN
from threatloom.anticipate.matrix import Matrix, parent_of
from threatloom.errors import InputError, NotFoundError
from threatloom.ontology.ids import kind_of
from threatloom.ontology.names import fold
from threatloom.ontology.wording import some

_ID = re.compile(r"(?<![\w.])T\d+(?:[./]\d+)*\b", re.IGNORECASE)
_SEPARATORS = re.compile(r"[,;\n→]|-?>")
_OTHER_KINDS = ("tactic", "campaign", "mitigation", "vulnerability", "weakness")
_GROUP_OR_SOFTWARE = re.compile(r"[GS]\d{4}", re.IGNORECASE)


def techniques_named(matrix: Matrix, typed: Sequence[str]) -> list[str]:
    """One argument may hold a list, as in "T1566, T1204" or "Phishing -> T1204 User Execution"."""
    parts = [part.strip() for text in typed for part in _SEPARATORS.split(text) if part.strip()]
    wanted = [each for part in parts for each in [_spelt(found) for found in _ID.findall(part)] or [part]]
    if not wanted:
        raise InputError("name at least one technique, such as T1566 or Phishing")
    if len(wanted) > MAX_SEEN:
        raise InputError(f"the limit is {MAX_SEEN} techniques, not {len(wanted):,}; give the latest ones")
    domains = {matrix.known[each].domain for each in wanted if each in matrix.known} or {"enterprise"}
    return [_in_force(matrix, each if _ID.fullmatch(each) else _by_name(matrix, each, domains)) for each in wanted]


def full_name(matrix: Matrix, technique: str) -> str:
    lineage = dict.fromkeys([parent_of(technique), technique])
    return ": ".join(matrix.known[each].name for each in lineage if each in matrix.known)


def _spelt(written: str) -> str:
    return written.upper().replace("/", ".")


def _in_force(matrix: Matrix, technique: str) -> str:
    now = matrix.current(technique)
    if now == technique:
        return technique
    if technique not in matrix.known:
        advice = f"Did you mean {_listing(matrix, [now])}?" if now else "If it is new, run `threatloom sync`"
        raise NotFoundError(f"the graph's ATT&CK has no technique {technique[:40]}. {advice}", [now] if now else [])
    known = matrix.known[technique]
    retired = f"{technique} ({known.name}) was {known.status or 'retired'} by ATT&CK"
    if now:
        raise NotFoundError(f"{retired}; use {_listing(matrix, [now])} instead", [now])
    raise NotFoundError(f"{retired}, and nothing replaces it; try `threatloom search`", [])


def _by_name(matrix: Matrix, text: str, domains: set[str]) -> str:
    names = defaultdict(list)
    for technique, known in matrix.known.items():
        for name in {fold(known.name), fold(full_name(matrix, technique))}:
            names[name].append(technique)

    def likeliest(named: list[str]) -> list[str]:
        # The domain first: Enterprise's retired "Scripting" must not pass for the ICS technique of that name.
        named = [each for each in named if matrix.known[each].domain in domains] or named
        return [each for each in named if not matrix.known[each].status] or named[:1]

    found = likeliest(names.get(fold(text), []))
    if len(found) == 1:
        return found[0]
    if found:
        raise NotFoundError(f"{text!r} could mean {_listing(matrix, found)}. Give one of these ids", found)
    tactics = {fold(tactic.name) for tactic in matrix.tactics.values()}
    if (kind := "tactic" if fold(text) in tactics else kind_of(text.upper())) in _OTHER_KINDS:
        raise InputError(f"{text[:100]!r} is a {kind}, not a technique; `threatloom show` lists what it is linked to")
    if _GROUP_OR_SOFTWARE.fullmatch(text):
        raise InputError(f"{text!r} is not a technique; `threatloom show {text}` lists those that it uses")
    from rapidfuzz import fuzz, process

    live = [name for name, named in names.items() if not matrix.known[likeliest(named)[0]].status]
    close = [name for name, *_ in process.extract(fold(text[:100]), live, scorer=fuzz.ratio, score_cutoff=75)]
    close += sorted((name for name in live if len(fold(text)) > 2 and fold(text) in name), key=len)
    near = list(dict.fromkeys(each for name in close for each in likeliest(names[name])))[:4]
    advice = f"Did you mean {_listing(matrix, near)}?" if near else "Give a technique's id, such as T1566."
    quotes = " Put quotes around a name with spaces." if near and " " not in text else ""
    raise NotFoundError(f"no technique is named {text[:100]!r}. {advice}{quotes}", near)


def _listing(matrix: Matrix, techniques: Sequence[str]) -> str:
    return some((f"{each} ({full_name(matrix, each)})" for each in techniques), 6)
