"""Facts that one clause states in so many words. A pattern would rather miss a fact than make a false one."""

import re
from itertools import filterfalse
from typing import NamedTuple

from threatloom.extract.clauses import PURPOSE, clauses, is_asserted, mentions_in
from threatloom.extract.document import Document, Fact, Mention
from threatloom.extract.grammar import (
    DEEDS,
    EXAMPLES,
    HELPING,
    NOUN,
    PASSIVE,
    PLAIN,
    VICTIMS,
    listed,
    object_of,
    subject,
)
from threatloom.extract.pronouns import PRONOUN_DOUBT
from threatloom.extract.traps import is_paired

_USE = (
    r"(?:(?:us|leverag|utiliz|utilis|execut|distribut)(?:e|es|ed|ing)|(?:deploy|employ|deliver|install|download|load)"
    r"(?:s|ed|ing)?|drop(?:s|ped|ping)?|rel(?:y|ies|ied|ying) on|embedded|ran|runs)(?! by)"
)
_USED = r"(?:used|deployed|employed|leveraged|utili[sz]ed|delivered|dropped|installed|downloaded|distributed|operated)"
_EXPLOIT = r"(?:exploit(?:s|ed|ing)?|(?:weaponi[sz]|abus|leverag|us)(?:es?|ed|ing)|(?:takes?|took) advantage of)(?! by)"
_TARGET = r"(?:target(?:s|ed|ing)?|attack(?:s|ed|ing)|compromis(?:es|ed|ing)|breach(?:es|ed)|infect(?:s|ed))(?! by)"
_CALL = r"(?:(?:connect|beacon|communicat|call)\w* (?:back |out )?(?:to|with)|contact(?:s|ed)?)"
_WORDS = r"(?:(?!that|which|who|§[AS]|infected)\S+ )"
_WHO = subject("head")
_ACTIVE = r"(?<! is)(?<! are)(?<! was)(?<! were)(?<! been)(?<! being)"
_DOES = rf"{_WHO}{DEEDS}(?:{_ACTIVE}|(?= \w+ing))"
_DOER = rf"(?:the )?(?P<head>{listed('AS')})"
_SOFTWARE = rf"(?P<tail>{listed('S')}){PASSIVE}"
_FLAW_IN = rf"(?:{PLAIN}{{1,5}}(?:in {PLAIN}{{0,3}}[\w-]+,? )?\(?)??"
_CAME = r"(?: (?:is|was|(?:\w+ )?(?:appeared|emerged)(?: in [\w ]{4,16})? as))?"
_KIN = rf"(?:an?|another) {PLAIN}{{0,2}}(?:variant|derivative|descendant|fork|successor) of {PLAIN}{{0,2}}"
_RUN_BY = r"(?:attributed to|(?:conducted|run|carried out) by|a subgroup of)"
_ADDRESSES = rf"(?P<head>{listed('I')})"


class _Pattern(NamedTuple):
    relation: str
    tails: str
    confidence: float
    """A judgement of how often such wording means the fact, and no measured rate."""
    regex: re.Pattern[str]


_PATTERNS = [
    _Pattern(relation, tails, confidence, re.compile(regex))
    for relation, tails, confidence, regex in (
        ("uses", "ST", 0.85, rf"{_WHO}(?:{_ACTIVE}|(?= \w+ing)) (?:\w+ or )?{_USE} {object_of('ST')}"),
        ("uses", "ST", 0.75, rf"{_DOES} {_USE} {object_of('ST')}"),
        ("uses", "S", 0.75, rf"{_DOES} {_TARGET} {_WORDS}{{1,12}}?(?:with|using) {object_of('S')}"),
        ("uses", "S", 0.75, rf"(?P<head>§S\d+){PASSIVE} used to (?:deliver|drop|load|install) {object_of('S')}"),
        ("uses", "S", 0.85, rf"{_SOFTWARE} {_USED}(?: \w+ly)?(?: as an? \w+)? (?:by|from) {EXAMPLES}?{_DOER}"),
        ("uses", "S", 0.75, rf"{_SOFTWARE} attributed to (?:the )?(?P<head>§A\d+)"),
        ("uses", "S", 0.75, r"(?P<head>§A\d+)'s (?:(?:new|custom|own|latest|signature) )*(?P<tail>§S\d+)"),
        ("exploits", "V", 0.85, rf"{_DOES} {_EXPLOIT} {_FLAW_IN}{object_of('V')}"),
        ("exploits", "V", 0.85, rf"(?P<tail>{listed('V')}){PASSIVE} exploited(?: in the wild)? by {_DOER}"),
        ("targets", "L", 0.8, rf"{_DOES} {_TARGET} {VICTIMS}"),
        ("targets", "L", 0.8, rf"{_DOES} {_USE} (?:(?!that|which|who|§A)\S+ ){{1,8}}?against {VICTIMS}"),
        ("targets", "L", 0.75, rf"{_DOES} \w+ed {PLAIN}{{0,5}}(?:campaign|attack)s? (?:targeting|against) {VICTIMS}"),
        ("variant_of", "S", 0.85, rf"(?:^|(?<=, )|The )(?P<head>§S\d+){NOUN}?,?{_CAME} {_KIN}(?P<tail>§S\d+)"),
        ("attributed_to", "A", 0.8, rf"(?P<head>§A\d+){PASSIVE} {_RUN_BY} (?:the )?(?P<tail>§A\d+)"),
        ("located_in", "L", 0.8, rf"{_WHO} (?:based in|operat(?:es|ing) (?:from|out of)) (?:the )?(?P<tail>§L\d+)"),
        ("indicates", "AS", 0.8, rf"{_ADDRESSES}{HELPING} (?:an? |the )?(?P<tail>§[AS]\d+) (?:C2|C&C|domain|server)"),
        ("indicates", "AS", 0.8, rf"{subject('tail')}{DEEDS} (?:{_CALL}|{_USE}) (?:[\w&-]+ ){{0,5}}?{_ADDRESSES}"),
    )
]


def find_stated_facts(document: Document) -> Document:
    for sentence in filterfalse(is_paired, document.sentences):
        for clause in clauses(sentence) if sum(bool(mention.id) for mention in sentence.mentions) > 1 else ():
            for pattern in _PATTERNS:
                for found in pattern.regex.finditer(clause) if re.search(f"§[{pattern.tails}]", clause) else ():
                    # The denial in "used X so that victims could not recover" is not of the use.
                    if is_asserted(clause[: found.end()] + PURPOSE.split(clause[found.end() :])[0]):
                        document.facts += [
                            Fact(head, pattern.relation, tail, _confidence(pattern, head, tail), sentence)
                            for head in mentions_in(found["head"], sentence, "ASI")
                            for tail in mentions_in(found["tail"], sentence, pattern.tails)
                            if head.id != tail.id
                        ]
    return document


def _confidence(pattern: _Pattern, head: Mention, tail: Mention) -> float:
    return round(pattern.confidence * (PRONOUN_DOUBT if head.is_pronoun or tail.is_pronoun else 1), 2)
