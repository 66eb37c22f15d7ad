"""A dictionary of the domain's terms, and finding them by bidirectional maximum match."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import log

from threatloom.extract.model.passage import Passage
from threatloom.extract.model.words import Words

Match = tuple[int, int, str]
"""First word, last word, kind."""
_LONGEST, _MOST_TERMS = 12, 500


def term_of(words: Sequence[str]) -> str:
    return " ".join(words).lower()


def build_dictionary(passages: Sequence[Passage], texts: Sequence[Words]) -> dict[str, str]:
    """The marked terms with the highest TF-IDF, with their kinds, if they are marked in most of their places."""
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for passage, words in zip(passages, texts, strict=True):
        for span in passage.entities:
            first, last = words.place(span)
            kinds[term_of(words.texts[first : last + 1])][span.kind] += 1
    known = {term: own.most_common(1)[0][0] for term, own in kinds.items() if own.total() > 1}
    found = [[term_of(w.texts[first : last + 1]) for first, last, _ in maximum_match(w.texts, known)] for w in texts]
    times, places = Counter(term for own in found for term in own), Counter(term for own in found for term in set(own))
    weights = {t: n * log(1 + len(texts) / places[t]) for t, n in times.items() if kinds[t][known[t]] > 0.6 * n}
    return {term: known[term] for term in sorted(weights, key=lambda term: -weights[term])[:_MOST_TERMS]}


def maximum_match(words: Sequence[str], terms: Mapping[str, str]) -> list[Match]:
    """From the front and from the back. The reading that covers more words wins, and then the one with fewer terms."""
    readings = [sorted(_greedy(words, terms, step)) for step in (-1, 1)]
    return max(readings, key=lambda matches: (sum(last - first + 1 for first, last, _ in matches), -len(matches)))


def _greedy(words: Sequence[str], terms: Mapping[str, str], step: int) -> Iterator[Match]:
    at = 0 if step > 0 else len(words) - 1
    while terms and 0 <= at < len(words):
        for other in range(min(max(at + step * (_LONGEST - 1), 0), len(words) - 1), at - step, -step):
            first, last = sorted((at, other))
            if kind := terms.get(term_of(words[first : last + 1])):
                yield first, last, kind
                at = other
                break
        at += step
