"""Wording that makes a model see a fact where there is none."""

import re

from threatloom.extract.document import Mention, Sentence

_NO_TAIL = re.compile(
    r"(?i)\b(?:(?:purport|pretend|impersonat|masquerad|spoof|mimic|avoid|exclud|except|spare|skip)\w*|"
    r"(?:pos|disguis)\w+ as|unlike|similar to|"
    r"from (?:servers?|addresses|infrastructure)|hosted (?:in|on)|registered in|"
    r"(?:researchers|analysts|defenders|testers|we) (?:\w+ )?(?:used?|ran))"
    r"(?: (?!(?:and|against|to target|targeting)\b)[\w.-]+){0,6} $"
)
_NO_HEAD = re.compile(
    r"(?i)\b(?:(?:victims?|targets?) of|against|unlike) (?:the )?§|"
    r"§ (?:was|were|has been) (?:compromised|hacked|breached|arrested|dismantled|disrupted|sanctioned|taken down)\b"
)
_AN_ATTACK = re.compile(
    r"(?i)\b(?:(?:target|attack|compromis|victim|breach|infect|infiltrat|intru|campaign|focus|impact|affect|"
    r"espionage|exploit|ransom|phish|hack|disrupt(?:ing|ive)|distribut|spread|surveil|penetrat|steal|stole)\w*|"
    r"against|hits?|struck|strikes?|spy|"
    r"spie[sd]|aim(?:s|ed|ing)|(?:went|go|goes|going|gone) after|(?:broke|got|breaks?) into)\b"
)


def is_a_trap(sentence: Sentence, head: Mention, tail: Mention) -> bool:
    """A disguise, an origin, a defender's deed, or two lists that go together in order."""
    around_head = f"{sentence.before(head)}§{sentence.after(head)}"
    return bool(_NO_TAIL.search(sentence.before(tail)) or _NO_HEAD.search(around_head) or is_paired(sentence))


def is_paired(sentence: Sentence) -> bool:
    return "respectively" in sentence.text


def tells_of_an_attack(sentence: Sentence, head: Mention, tail: Mention) -> bool:
    """The model takes a threat and a country in one sentence for an attack, even in news of an arrest."""
    start, end = min(head.start, tail.start) - sentence.start, max(head.end, tail.end) - sentence.start
    return bool(_AN_ATTACK.search(sentence.text, max(start - 60, 0), end + 60))
