"""The words of a description that bear on its CVSS vector."""

import re

_WORD = re.compile(r"[^\W\d_]{3,}")
# Some vendors end a description with its score, vector and impacts. That is the answer, not evidence for it.
_QUOTED_SCORE = re.compile(r"cvss|\bav:[nalp]/")

_COMMON = frozenset(
    re.findall(
        r"\w+",
        """the and this that with for was via can could may has have had been from not which are when all there some
        does its into such also will would but any other these their they than then due before prior through including
        earlier vulnerability vulnerabilities vulnerable issue issues attacker attackers attack attacks allow allows
        allowed allowing affect affects affected version versions use used using exploit found discovered possible lead
        leads contain contains user users cve unspecified unknown""",
    )
)

_SYNONYMS = """
    xss scripting
    csrf forgery forged nonce
    sql sqli
    denial dos crash hang panic exhaustion consumption
    execute execution rce
    command commands
    overflow corruption
    escalation elevation escalate elevate
    disclosure disclose exposure leak sensitive
    local locally
    physical physically
    adjacent bluetooth
    remote remotely
    authenticated auth
    unauthenticated unauth
    admin administrator administrative
    contributor author
    subscriber
    victim trick convince click clicking visit
    interaction
    stored
    reflected
    read
    write
    null dereference
    race
    free
    traversal
    upload
    redirect
    ssrf
    deserialization
    authorization capability
    authentication
    bypass
    kernel
"""
CUES = {word: line.split()[0] for line in _SYNONYMS.splitlines() for word in line.split()}
"""Words that say who can attack, or to what effect, each with the first of its synonyms. They outweigh rare names."""
CUE_TERMS = frozenset(CUES.values())


def read_terms(description: str) -> frozenset[str]:
    words = set(_WORD.findall(_QUOTED_SCORE.split(description.lower(), maxsplit=1)[0])) - _COMMON
    cues = words & CUES.keys()
    return frozenset(words - cues | {CUES[word] for word in cues})


def match_query(term: str) -> str:
    """The full-text query that finds a term."""
    words = [word for word, cue in CUES.items() if cue == term] if term in CUE_TERMS else [term]
    return " OR ".join(f'"{word}"' for word in words)
