"""Whether a description is one that the model can read."""

import re

from threatloom.infer.reasons import FILLERS
from threatloom.infer.tokens import Lexicon

MAX_LENGTH = 20_000
"""Characters. Feeds' descriptions stay under 4,000."""
_OPENING = 400
"""What follows may be a stack trace."""
_TELLING = 1500
"""How far down the lexicon the words reach that any flaw is described with."""
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_LATIN = re.compile(r"[a-zA-Z]")
_FOREIGN = frozenset("con da de del der des die du el em en est la le les na para per por que un una und".split())  # noqa: SIM905
_EMPTY = FILLERS | frozenset(
    "available description details flaw given issue made none provided unknown vulnerability yet".split()  # noqa: SIM905
)
_OF_SECURITY = re.compile(
    r"vulnerab|attack|exploit|secur|malicious|crafted|arbitrary|overflow|inject|bypass|privileg|escalat|disclos|"
    r"authent|authori[sz]|permission|denial|crash|leak|corrupt|expos|improper|execut|remote|flaw|validat|encrypt|"
    r"password|credential|memory|spoof|unsafe",
    re.IGNORECASE,
)


def speaks_of_security(text: str) -> bool:
    return bool(_OF_SECURITY.search(text))


def objection(text: str, lexicon: Lexicon) -> str:
    """Why nothing can be inferred from it; empty if something can."""
    if len(text) > MAX_LENGTH:
        return f"the description has {len(text):,} characters, and the limit is {MAX_LENGTH:,}"
    text = text.strip()
    if not text:
        return "there is no description"
    if text.lstrip("* ").upper().startswith(("RESERVED **", "REJECT **", "REJECTED REASON:")):
        return "the description only says that the id is reserved or rejected"
    if _is_foreign(text[:_OPENING], lexicon):
        return "the description does not read as English"
    said = (word[0].lower() for word in _LETTERS.finditer(text))
    if not any(lexicon.numbers.get(word, _TELLING) < _TELLING and word not in _EMPTY for word in said):
        return "the description says nothing of a flaw"
    return ""


def _is_foreign(text: str, lexicon: Lexicon) -> bool:
    """In English, words that the lexicon lacks are names and code, which seldom stand alone in lower case."""
    if not text.isascii() and len(_LATIN.findall(text)) < 0.8 * sum(map(str.isalpha, text)):
        return True
    plain = [word for word in (each.rstrip(".,;") for each in text.split()) if word.isalpha() and word.islower()]
    strange = sum(word not in lexicon.numbers or word in _FOREIGN for word in plain)
    return strange >= max(2, 0.4 * len(plain))
