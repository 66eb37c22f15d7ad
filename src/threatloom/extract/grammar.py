"""The pieces that patterns are made of. They match clauses, in which each mention is a token such as §A0."""

from threatloom.extract.names import MALWARE_WORDS

_LINKING = (
    r"(?:of|in|on|at|by|to|for|from|with|against|as|than|and|or|that|which|who|when|while|after|before|because|via|"
    r"is|are|was|were|has|have|had|like|unlike|similar|fake|resembling|impersonating|used|using|targeting|anti)"
)
PLAIN = rf"(?:(?!{_LINKING}\b)[\w'/-]+ )"
"""A word that stays within a noun phrase."""

NOUN = (
    rf"(?:(?:'s)? (?:{MALWARE_WORDS}s?|(?:threat )?(?:actors?|group)|operators|affiliates|gang|samples?|family|"
    r"variants?|payloads?|beacons?|stagers?|campaigns?))"
)
"""What may follow a name and still mean the same thing."""

HELPING = (
    r"(?:,? (?:which|who|that)(?= )| (?:has|have|had|is|are|was|were|been|being|also|then|now|often|still|later|first|"
    r"again|will|all|either|both|began|started|since|we \w+|\w+ly|(?:known|continues?|continued) (?:to|for)|"
    r"observed|seen))*"
)
PASSIVE = rf"{NOUN}{{0,2}},?(?: (?:is|was|are))?(?: an? (?:[\w-]+ ){{0,3}}?[\w-]+)?{HELPING}"
"""What stands between a name and "used by"."""

# The subject's own further verbs: "X exploited Y to deploy Z", "X broke in and deployed Z".
DEEDS = (
    r"(?:(?<! is)(?<! are)(?<! was)(?<! were)(?<! been) (?:[a-z]+(?:ed|s|ing)|sent|stole|broke|got|ran|took)\b"
    r"(?: (?!(?:that|which|who|when|while|because|by|is|are|was|were|allow\w*|enabl\w*|forc\w*|caus\w*|lets?|"
    r"similar|analysts?|researchers?|defenders?|victims? to|users? to)\b|§A)[^\s,]+){0,12}?"
    r",? (?:to|and|and then|then|before|by))?"
)
VICTIMS = (
    r"(?P<tail>(?:(?!(?:with|using|by|from|via|to|for|that|which|who|after|before|while|on|as|linked|behalf|is|was|"
    r"were|are|has|have|outside|except|excluding|other than|speaking|\w+-\w+ed)\b|§[AS])\S+(?: |$)){1,20})"
)
EXAMPLES = rf"(?:{PLAIN}{{0,4}}[\w-]+,? (?:such as|including|like|notably|called|named|known as|tracked as) )"


def subject(group: str) -> str:
    """A name that starts its clause. One after a preposition, as in "victims of X used", is no subject."""
    return (
        r"(?:^|(?<=[,:|\]] )|\b(?:that|when|observed|saw|seen|found|assess(?:es)?|how|where|after|\d{4}) )"
        rf"(?:(?:All )?[Tt]he (?:\d+ )?)?(?:{PLAIN}{{0,3}}(?:actor|group) )?"
        rf"(?P<{group}>§[AS]\d+(?: and §[AS]\d+)?){NOUN}{{0,2}}(?: is an? {PLAIN}{{1,4}}(?:that|which))?{HELPING}"
    )


def listed(letters: str) -> str:
    """One mention of these kinds or several. One that has a verb of its own starts another clause."""
    one = rf"§[{letters}]\d+(?!\d|-|'s| (?:detect|signature|rule|decrypt|infection|victim|patch|mitigation|scann))"
    no_verb = r"(?! (?:is|are|was|were|has|have|had|[a-z]+ed)\b)"
    return rf"{one}(?:{NOUN}?(?:,? (?:and|or|as well as) |, |/){PLAIN}{{0,2}}?{one}{no_verb})*"


def object_of(letters: str) -> str:
    kind_of = r"(?:(?:version|variant|copy|copies)s? of (?:the )?)?"
    return rf"{EXAMPLES}?{PLAIN}{{0,4}}?{kind_of}(?P<tail>{listed(letters)})"
