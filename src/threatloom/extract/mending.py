"""Undoing what typesetting does to words, while keeping the way back to the source's offsets."""

import re
import unicodedata

from threatloom.extract.document import Document, Source
from threatloom.extract.english import is_everyday

_HYPHENS = "\u2010\u2011\u2012\u2212"
_SAME_LENGTH = str.maketrans(dict.fromkeys(_HYPHENS, "-") | dict.fromkeys("\xa0\u2009\u202f", " ") | {"\u2019": "'"})
_DAMAGE = re.compile(
    r"(?P<ligature>[\ufb00-\ufb06])|(?P<lost>\x00)|(?P<unseen>\xad(?:\r?\n)?|[\u200b-\u200d\u2060\ufeff]|\x1b\[[\d;]*m)"
    r"|(?P<broken>(?<=\w)-[ \t]{0,2}\r?\n[ \t]{0,8}(?=\w))"
)
_LIGATURES = ("fi", "fl", "ff", "ffi", "ffl")


def mend(source: Source) -> Document:
    text = re.sub(r"\r(?!\n)", "\n", source.text.translate(_SAME_LENGTH))
    pieces, shifts, done, length = [], [(0, 0)], 0, 0
    for found in _DAMAGE.finditer(text):
        mended = _mended(found)
        length += found.start() - done
        shifts += [(length + place, found.start()) for place in range(1, len(mended))]
        length += len(mended)
        shifts.append((length, found.end()))
        pieces += [text[done : found.start()], mended]
        done = found.end()
    return Document(source, "".join(pieces) + text[done:], shifts)


def _mended(found: re.Match[str]) -> str:
    if found["ligature"] or found["unseen"]:
        return unicodedata.normalize("NFKC", found["ligature"] or "")
    left = re.split(r"\s", found.string[max(found.start() - 40, 0) : found.start()])[-1].lstrip("(\"'“")
    right = re.split(r"\s", found.string[found.end() : found.end() + 40])[0].rstrip(".,;:!?)\"'”")
    if found["lost"]:  # a PDF's font may give no character for a ligature
        return next((each for each in _LIGATURES if (left or right) and is_everyday(left + each + right)), " ")
    # The hyphen belongs to an id, an address, or a compound of two words that make no third.
    is_word = (left + right).isalpha() and right.islower()
    is_compound = is_everyday(left) and is_everyday(right) and not is_everyday(left + right)
    return "" if is_word and not is_compound else "-"
