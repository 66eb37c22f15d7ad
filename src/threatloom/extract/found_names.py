"""Making mentions of the names that the model finds and the rules did not."""

import re
from collections import Counter, defaultdict

from threatloom.extract.document import ACTORS, ADVERSARIES, SOFTWARE, Document, Mention, Sentence
from threatloom.extract.english import is_everyday
from threatloom.extract.lexicon import Lexicon
from threatloom.extract.names import cue_of, is_misplaced
from threatloom.ontology.ids import named_id
from threatloom.ontology.names import fold

_LIKELY, _SURE = 0.5, 0.8
_OTHERS = ("organization", "location", "sector", "vulnerability")
NAMEABLE = (*ADVERSARIES, *_OTHERS, "product")
_NAME = re.compile(r"[^\W_][\w &.'@/-]{1,60}")
_FILE = re.compile(r"\w\.(?:[a-z0-9]{2,4}|EXE|DLL)\b")
_NO_THREAT = re.compile(
    r".{1,2}|(?:Sample|Stage|Variant|Version|Figure|Table) .*|Mach-O|"
    r"(?:Get|Set|Create|Write|Read|Open|Load|Virtual|Reg|Nt|Zw|Rtl|Se)(?:[A-Z][a-z]*){1,5}"  # Windows' functions
)
_ENOUGH = 4
"""Bare mentions, for one that is part of a fact, is called malware or a group, or is in the graph."""


def accept_names(lexicon: Lexicon, document: Document) -> Document:
    """A threat's name is judged by all its places in the report, and is of one kind throughout."""
    found = [
        (sentence, sentence.mention_of(span), span.confidence)
        for sentence in document.sentences
        for span in (sentence.answer.sure_entities(_LIKELY) if sentence.answer else ())
        if not sentence.mention_at(span)
    ]
    threats = _threats(lexicon, [each for each in found if each[1].kind in ADVERSARIES])
    for sentence, mention, _ in found:
        is_accepted = fold(mention.name) in threats or mention.kind in _OTHERS
        mention.kind = threats.get(fold(mention.name), mention.kind)
        if is_accepted and _NAME.fullmatch(mention.name) and link_name(lexicon, sentence, mention):
            sentence.add(mention)
    return document


def link_name(lexicon: Lexicon, sentence: Sentence, mention: Mention) -> bool:
    """Give it the graph's node, or a new one. False if it is no name."""
    name, key = mention.name, fold(mention.name)
    if not key or (name.islower() and mention.kind not in ("sector", "product")):
        return False
    if mention.kind == "product":
        mention.id = lexicon.product(name)
        return True
    if mention.kind in ADVERSARIES:
        if (
            is_misplaced(sentence, mention)
            or _FILE.search(name)
            or (key not in lexicon.spellings and lexicon.is_something_else(name))
        ):
            return False
        if (
            nodes := lexicon.meanings(key, ACTORS if mention.kind in ACTORS else SOFTWARE)
            if key in lexicon.spellings
            else []
        ):
            mention.take(nodes)
            return mention.kind in ADVERSARIES
    elif mention.kind == "vulnerability" and any(
        is_everyday(word) or word[:2].isupper() for word in re.split("[ -]", name)
    ):
        return False  # "Remote Code Execution" and "XSS" are kinds of flaw
    mention.id = named_id(mention.kind, key)
    return True


def _threats(lexicon: Lexicon, found: list[tuple[Sentence, Mention, float]]) -> dict[str, str]:
    """Their kinds, by their keys. Any odd word looks like malware to the model, so the report must bear a name out."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    support: Counter[str] = Counter()
    for sentence, mention, confidence in found:
        cue = cue_of(sentence, mention)
        votes[fold(mention.name)][cue[0] if cue and mention.kind not in cue else mention.kind] += _ENOUGH if cue else 1
        if confidence >= _SURE and not _NO_THREAT.fullmatch(mention.name):
            own, links = sentence.span_of(mention), sentence.answer.links if sentence.answer else []
            is_linked = any(own.overlap(link.head) or own.overlap(link.tail) for link in links)
            is_borne_out = is_linked or cue or fold(mention.name) in lexicon.spellings
            support[mention.name] += _ENOUGH if is_borne_out else 1
    names = (name for name, count in support.items() if count >= _ENOUGH * (1 + all(map(is_everyday, name.split()))))
    return {key: votes[key].most_common(1)[0][0] for key in map(fold, names)}
