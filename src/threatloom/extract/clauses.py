"""A sentence as patterns see it: clauses in which each mention is one token, and which either assert or do not."""

import re

from threatloom.extract.document import Mention, Sentence

_LETTERS = {
    **dict.fromkeys(("actor", "campaign"), "A"),
    **dict.fromkeys(("malware", "tool"), "S"),
    **dict.fromkeys(("location", "sector"), "L"),
    "vulnerability": "V",
    "technique": "T",
    "indicator": "I",
}
_MERE_WORDS = ("organization", "product", "version")
_TOKEN = re.compile(r"§([A-Z])(\d+)")
_DOUBT = re.compile(
    r"(?i)\b(?:no(?! (?:fewer|less|later|patch|fix|workaround))|not(?! only)|never|neither|nor|none|cannot|unaware|"
    r"without (?:any )?(?:evidence|proof)|lacks?|fail(?:s|ed) to|yet to|(?:little|insufficient) evidence|rather than|"
    r"instead of|could|(?-i:[Mm]ay(?! \d))(?<!in may)|might|would|should|if|unless|whether|possibl[ey]|"
    r"potential(?:ly)?|perhaps|alleged(?:ly)?|rumou?r\w*|speculat\w+|hypothetical\w*|expect\w*|likely to|imagine|"
    r"suppose|simulat\w+|emulat\w+|stopped (?:using|targeting|exploiting)|ceased|"
    r"tabletop|exercise|drill|fictional|fictitious)\b|n't\b"
)
_RETRACTED = re.compile(
    r"(?i)\b(?:false(?:ly)?|unfounded|untrue|(?:incorrect|wrong|mistaken|erroneous)(?:ly)?|misattribut\w+|unlikely|"
    r"unclear|den(?:y|ies|ied)|rul(?:ed?|es) out|unconfirmed|unverified|debunked|disputed?|retract\w+|refut\w+|doubts?|"
    r"(?:not|\w+n't) (?:be |been |yet )?(?:confirm|verif|corroborat|substantiat|true|the case)\w*)\b|\?\W*$"
)
_BREAK = re.compile(r";|,? \b(?:but|whereas|although|though|however)\b,?|, (?:while|so)\b")
PURPOSE = re.compile(r" (?:to|because|so|in order) |$")
_CONCESSION = re.compile(r"(?i)^(?:although|though|while|whereas)\b[^,]*,")
_ASIDE = re.compile(
    r"(§[A-Z]\d+)(?: ?\((?![^()]*§[VT])[^()]*\)"
    r"|, (?:also (?:known as|called|tracked as)|aka|a\.k\.a\.|an?|which is (?:an?|also)) [^,]{0,100},)"
)


def clauses(sentence: Sentence) -> list[str]:
    """Each mention is written as §, a letter for its kind, and its place. A question or a retraction has none."""
    if sentence.role == "code" or _RETRACTED.search(sentence.text):
        return []
    written, pieces, done = sentence.text.replace("§", " "), [], 0
    for place, mention in enumerate(sentence.mentions):
        if mention.kind in _MERE_WORDS:
            continue
        pieces += [written[done : mention.start - sentence.start], f"§{_LETTERS.get(mention.kind, 'X')}{place}"]
        done = mention.end - sentence.start
    text = " ".join(re.sub('["“”]', "", "".join(pieces) + written[done:]).split())
    text = re.sub(r" ?[\u2014\u2013] ?", ", ", text).replace(" ,", ",")
    return [_ASIDE.sub(_unless_telling, each.strip()) for each in _BREAK.split(_CONCESSION.sub(r"\g<0>;", text))]


def _unless_telling(aside: re.Match[str]) -> str:
    return aside[0] if "variant of" in aside[0] else aside[1]


def is_asserted(text: str) -> bool:
    """A denial, a guess and a condition are not."""
    return not _DOUBT.search(text)


def asserts(sentence: Sentence, *ends: Mention) -> bool:
    """Whether the clauses that hold these mentions do."""
    text = sentence.text
    first, last = min(each.start for each in ends) - sentence.start, max(each.end for each in ends) - sentence.start
    start = max(
        (found.end() for pattern in (_BREAK, _CONCESSION) for found in pattern.finditer(text[:first])), default=0
    )
    rest = PURPOSE.split(_BREAK.split(text[last:])[0])[0]
    return not _RETRACTED.search(text) and is_asserted(text[start:last] + rest)


def is_doubted(sentence: Sentence) -> bool:
    """A row may hold several sentences, of which the first is the one about it."""
    text = re.split(r"(?<=[a-z])\. [A-Z]", sentence.text)[0] if sentence.role == "row" else sentence.text
    return bool(_DOUBT.search(text) or _RETRACTED.search(text))


def mentions_in(text: str, sentence: Sentence, letters: str) -> list[Mention]:
    """Those of these kinds that are linked, among the tokens in part of a clause."""
    found = (sentence.mentions[int(place)] for letter, place in _TOKEN.findall(text) if letter in letters)
    return [mention for mention in found if mention.id]
