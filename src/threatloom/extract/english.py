"""Which words are everyday English, and whether a text is English at all."""

import re
from collections.abc import Container
from functools import cache

_SAMPLE = 200_000
_WORDS_TO_JUDGE = 8
# The dictionary comes from film subtitles, and lacks these.
_OF_THE_TRADE = "backdoor botnet cyber downloader infostealer keylogger malware phishing ransomware rootkit webshell"


@cache
def dictionary() -> Container[str]:
    from spellchecker import SpellChecker

    return {*SpellChecker().word_frequency.dictionary, *_OF_THE_TRADE.split()}


def is_everyday(word: str) -> bool:
    return word.lower() in dictionary()


def is_english(text: str) -> bool:
    """Names are capitalised and addresses hold dots, so neither counts. A bare list of indicators passes."""
    sample = text[:_SAMPLE]
    letters = re.findall(r"[^\W\d_]", re.sub(r"[0-9A-Fa-f]{32,}", "", sample))
    if sum(letter > "\u036f" for letter in letters) > 0.3 * len(letters):
        return False
    words = [word for word in re.findall(r"(?<!\S)[^\W\d_]{3,}(?=[,.;:]?(?!\S))", sample) if word.islower()]
    return len(words) < _WORDS_TO_JUDGE or sum(map(is_everyday, words)) > 0.55 * len(words)
