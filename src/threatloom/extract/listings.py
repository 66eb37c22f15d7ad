"""Facts that a list or table states by where it stands: whose indicators and techniques these are."""

import re

from threatloom.extract.clauses import is_doubted
from threatloom.extract.document import ADVERSARIES, Document, Fact, Mention, Sentence

_CONFIDENCES = {"own": 0.8, "lead": 0.75, "heading": 0.7, "title": 0.6}
_RELATIONS = {"indicator": "indicates", "technique": "uses"}
# A rule's hashes, a mitigation's techniques and a target's files are not what the attacker did or had.
_OTHER_MATTER = re.compile(
    r"(?i)\b(?:mitigat\w+|recommend\w+|references?|resources|yara|sigma|snort|signatures?|unrelated|other)\b"
)
_NOT_A_DEED = re.compile(
    r"(?i)\b(?:unlike|similar|compared|resembl\w+|overlaps?|also seen|hash\d* =)(?!\w)"
    r"|\b(?:detect|mitigate|prevent|monitor|hunt|block)s?\b.{0,200}\bT\d{4}"
)


def find_listed_facts(document: Document) -> Document:
    stated = {id(end) for fact in document.facts for end in (fact.head, fact.tail)}
    used = {id(fact.tail) for fact in document.facts if fact.relation == "uses"}
    for sentence in document.sentences:
        listed = [each for each in sentence.mentions if each.kind in _RELATIONS and id(each) not in stated]
        if listed and (found := _owner(document, sentence, used)):
            owner, confidence = found
            for each in listed:
                head, tail = (each, owner) if each.kind == "indicator" else (owner, each)
                document.facts.append(Fact(head, _RELATIONS[each.kind], tail, confidence, sentence))
    return document


def is_other_matter(sentence: Sentence) -> bool:
    """Whether it is advice, a rule or a comparison."""
    return bool(_NOT_A_DEED.search(sentence.text)) or any(_OTHER_MATTER.search(h.text) for h in sentence.headings[:2])


def _owner(document: Document, sentence: Sentence, used: set[int]) -> tuple[Mention, float] | None:
    """The nearest text that names any actor or malware decides. It must name only one, besides what is `used`."""
    if sentence.role == "code" or is_doubted(sentence) or is_other_matter(sentence):
        return None
    leads = [each for lead in sentence.leads for each in (lead, lead.previous) if each]
    scopes = [("own", sentence), *(("lead", each) for each in leads), *(("heading", h) for h in sentence.headings)]
    for scope, each in scopes + ([("title", document.title)] if document.title else []):
        named = [mention for mention in each.mentions if mention.kind in ADVERSARIES]
        named = [mention for mention in named if id(mention) not in used and not mention.name.endswith(".exe")]
        if each in sentence.leads and is_doubted(each) and not each.text.startswith("Disclaimer"):
            return None
        if not named or (each.role == "row" and not any(mention.id for mention in named)):
            continue
        if scope == "title" or each is document.title:  # "Red's new Heron backdoor" is a report on Red
            scope, named = "title", [mention for mention in named if mention.kind == "actor"] or named
        is_clear = len({mention.id for mention in named}) == 1 and named[0].id
        return (named[0], _CONFIDENCES[scope]) if is_clear else None
    return None
