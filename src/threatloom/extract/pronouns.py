"""What "the group", "the malware", "this flaw" and "it" stand for, where only one thing can be meant."""

import re
from collections import deque

from threatloom.extract.document import ACTORS, ADVERSARIES, SOFTWARE, Document, Mention, Sentence
from threatloom.extract.names import MALWARE_WORDS

PRONOUN_DOUBT = 0.9
_PRONOUN = re.compile(
    r"(?P<actor>\b(?:[Tt]he|[Tt]his|[Tt]hese) (?:threat )?(?:group|actors?|gang)\b(?! (?:behind|of|policy))|^They\b)"
    rf"|(?P<software>\b(?:[Tt]he|[Tt]his) {MALWARE_WORDS}\b)"
    r"|(?P<flaw>\b(?:[Tt]he|[Tt]his) (?:vulnerability|flaw|bug|issue)\b)|(?P<it>^It\b|(?<=\bthat )it\b)"
)
_CREW = re.compile(r" +(?:actors|operators|affiliates|gang|group)\b")
_NAMING = re.compile(r",? (?:known as|tracked as|called|named|dubbed)\b")
_MEANT = (*ADVERSARIES, "vulnerability")
_REACH = 4
"""In sentences. Nothing reaches past a heading, except to the heading itself."""


def resolve_pronouns(document: Document) -> Document:
    recent: deque[Sentence] = deque(maxlen=_REACH)
    for sentence in document.sentences:
        if sentence.role == "heading":
            recent.clear()
        elif sentence.role != "code":
            for found in _PRONOUN.finditer(sentence.text):
                start, end = sentence.start + found.start(), sentence.start + found.end()
                if not _is_named(sentence, end) and (meant := _antecedent(found, sentence, list(recent))):
                    sentence.add(Mention(start, end, meant.kind, meant.name, meant.id, is_pronoun=True))
        if sentence.role in ("heading", "prose") or any(each.kind in _MEANT for each in sentence.mentions):
            recent.append(sentence)
    return document


def _is_named(sentence: Sentence, end: int) -> bool:
    """As in "the group known as Red", which points back at nothing."""
    following = next((each for each in sentence.mentions if each.start >= end), None)
    between = sentence.text[end - sentence.start : following.start - sentence.start] if following else None
    return bool(_NAMING.match(sentence.text, end - sentence.start)) or (
        between is not None and not between.strip(" ,(")
    )


def _antecedent(found: re.Match[str], sentence: Sentence, recent: list[Sentence]) -> Mention | None:
    own = [each for each in sentence.mentions if each.start < sentence.start + found.start()]
    if found["it"] or found[0] == "They":  # the subject of the sentence before, which is what it starts with
        last = recent[-1] if recent and not own else None
        first = last.mentions[0] if last and last.mentions else None
        kinds = _MEANT if found["it"] else ACTORS
        is_subject = (
            last and first and last.before(first).strip() in ("", "The") and not last.after(first).startswith("'")
        )
        return first if is_subject and first and first.kind in kinds and first.id else None
    for earlier, mentions in ((sentence, own), *((each, each.mentions) for each in reversed(recent))):
        if fitting := [each for each in mentions if _fits(str(found.lastgroup), earlier, each)]:
            return fitting[0] if len({each.id for each in fitting}) == 1 and fitting[0].id else None
    return None


def _fits(wanted: str, sentence: Sentence, mention: Mention) -> bool:
    if wanted == "actor":  # "Ryuk actors" are a group too
        is_crew = mention.kind in SOFTWARE and bool(_CREW.match(sentence.after(mention)))
        written = sentence.text[mention.start - sentence.start : mention.end - sentence.start]
        was_crew = mention.is_pronoun and re.search("group|actor|gang", written)
        return mention.kind == "actor" or is_crew or bool(was_crew)
    return mention.kind in (SOFTWARE if wanted == "software" else ("vulnerability",))
