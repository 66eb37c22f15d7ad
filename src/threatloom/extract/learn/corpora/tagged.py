"""Text with a tag for each token, as in CoNLL's files."""

import re
from collections.abc import Iterable, Mapping, Sequence

from threatloom.extract.model.passage import Passage, Span

_CLOSES = re.compile(r"[.,;:!?)\]]$|['\u2019]s$|=")


def read_conll(text: str, kinds: Mapping[str, str], joint: str = " ") -> list[Passage]:
    """A line has a token and its tag, and an empty line ends a sentence. `kinds` gives our name for each of theirs."""
    passages = []
    for block in re.split(r"\n\s*\n", text):
        if rows := [cells for line in block.splitlines() if len(cells := line.split()) == 2]:
            written, places = "", []
            for token, _ in rows:
                written += joint if written and not _CLOSES.match(token) and written[-1] not in "([" else ""
                places.append((len(written), len(written) + len(token)))
                written += token
            spans = tagged_spans(places, [tag for _, tag in rows], kinds)
            passages.append(Passage(written, spans, complete=frozenset(kinds.values())))
    return passages


def tagged_spans(places: Iterable[tuple[int, int]], tags: Sequence[str], kinds: Mapping[str, str]) -> list[Span]:
    """Tags may be BIO, or bare kinds."""
    spans: list[Span] = []
    before = None
    for (start, end), tag in zip(places, tags, strict=True):
        kind = kinds.get(re.sub("^[BI]-", "", tag))
        if kind and kind == before and not tag.startswith("B-"):
            spans[-1] = spans[-1]._replace(end=end)
        elif kind:
            spans.append(Span(start, end, kind))
        before = kind
    return spans
