"""Cutting Markdown, AsciiDoc or plain text into sentences, each of which knows its headings and its list's lead-in."""

import re
from collections.abc import Iterator
from itertools import pairwise

from threatloom.extract.document import Document, Role, Sentence

MAX_SENTENCE = 2000
"""Longer runs are cut at a space, which bounds the work of the patterns."""

_FENCE = re.compile(r"\s*(```|~~~|----\s*$|\.\.\.\.\s*$)")
_HEADING = re.compile(r"(#{1,9}|={1,6}) +(?=\S)")
_BOLD_LINE = re.compile(r"\*\*[^*.:]{3,80}\*\*\s*")
_LOWEST = 10
_ITEM = re.compile(r"([ \t]*)(?:[-*+•]+|\d{1,2}[.)]) +(?=\S)")
_RULE = re.compile(r"[\s|:=*_-]*$|\[[^\]]*\]\s*$|:[\w-]+:")
_MARKUP = re.compile(
    r"!?\[(?=[^\[\]]{0,300}\]\((?:https?:|[/#]|\w+[/.]))|\]\((?:https?:|[/#]|\w+[/.])[^)\s]{0,500}\)"
    r"|[`*\r\n\t]|\\(?=http)|(?<!\w)_+|_+(?!\w)|^>"
)
_END = re.compile(r"[.!?][\"'”)\]]?(?:\d{1,2}(?<=[a-z\]]\.\d))?\s+(?=[\"“(\[]?[A-Z0-9]|\w+_\w)|\u3002")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|e\.g|i\.e|a\.k\.a|vs|Mr|Ms|Dr|Inc|No|Fig|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)|^\W*Table \d+)$"
)
_ANNOUNCES = re.compile(r"(?i)^table \d|\b(?:following|below)\b|:\s*$")
_CAPTION = re.compile(r"Table \d")


def split_sentences(document: Document) -> Document:
    headings: list[tuple[int, Sentence]] = []
    parents: list[tuple[int, Sentence]] = []
    leads: tuple[Sentence, ...] = ()
    for start, end, role, level in _blocks(document.text):
        text = _MARKUP.sub(lambda found: " " * len(found[0]), document.text[start:end])
        if role == "heading":
            headings = [each for each in headings if each[0] < level]
        if role != "prose":  # a page's footnotes may interrupt a nested list
            parents = [each for each in parents if each[0] < level and role == "item"]
        above = tuple(each for _, each in reversed(headings))
        own = [Sentence(start + at, piece, role, above) for at, piece in _pieces(text, role)]
        if not own:
            continue
        for previous, sentence in pairwise(own):
            sentence.previous = previous
        if role == "row" and document.sentences and document.sentences[-1].role == "item":
            leads = ()  # what introduced a list does not introduce the table after it
        document.sentences += own
        # A PDF's tables and bare lists come as paragraphs. A caption then holds until the next one, or a heading.
        is_listed = role != "prose" or not text.rstrip().endswith((".", ":"))
        is_caption = bool(_CAPTION.match(text))
        if role == "heading":
            headings.append((level, own[0]))
            leads = ()
        elif not is_caption and (
            is_listed or (leads and _CAPTION.match(leads[0].text) and not _ANNOUNCES.search(text))
        ):
            for sentence in own:
                sentence.leads = (*(each for _, each in reversed(parents) if role == "item"), *leads)
            parents += [(level, own[0])] * (role == "item")
        else:
            leads = (next((each for each in reversed(own) if _ANNOUNCES.search(each.text)), own[-1]),)
    document.title = _title(document)
    return document


def _title(document: Document) -> Sentence | None:
    """One from the file's properties is not in the text, and so has no place in it."""
    first = next((each for each in document.sentences[:1] if len(each.text) < 200 and each.text[-1] not in ".:"), None)
    named = " ".join(document.source.title.split())[:300]
    return Sentence(0, named, "heading") if named else first


def _blocks(text: str) -> Iterator[tuple[int, int, Role, int]]:
    """Start, end, role, and the depth of a heading or item."""
    block: tuple[int, int, Role, int] | None = None
    is_code, line = False, ""
    for found in re.finditer(r"[^\n]*\n|[^\n]+", text):
        previous, line, (start, end) = line, found[0], found.span()
        new: tuple[int, int, Role, int] | None
        if block and block[2] == "prose" and not is_code and re.fullmatch(r"(={3,}|-{3}|-{5,})\s*", line):
            block, new = (block[0], block[1], "heading", 1 + (line[0] == "-")), None
        elif _FENCE.match(line):
            is_code, new = not is_code, None
        elif is_code:
            new = (start, end, "code", 0)
        elif _RULE.match(line):
            new = None
        elif mark := _HEADING.match(line):
            new = (start + mark.end(), end, "heading", len(mark[1]))
        elif _BOLD_LINE.fullmatch(line):
            new = (start, end, "heading", _LOWEST)
        elif mark := _ITEM.match(line):
            new = (start + mark.end(), end, "item", len(mark[1]))
        elif line.lstrip().startswith("|") or line.count(" | ") > 1:
            new = (start, end, "row", 0)
        elif block and block[2] in ("prose", "item") and _runs_on(previous, line):
            block = (block[0], end, block[2], block[3])
            continue
        else:
            new = (start, end, "prose", 0)
        if block:
            yield block
        block = new
    if block:
        yield block


def _runs_on(previous: str, line: str) -> bool:
    """Whether a line break only wraps a paragraph. Some files have one paragraph, or one address, on each line."""
    before, first = previous.split(), line.split()[0]
    if before[-1].endswith(":") or len(before) == 1:
        return first.isalpha() and first.islower()
    is_wrapped = 55 < len(previous) < 125 and len(before) > 6
    is_unfinished = before[-1].rstrip(",").isalpha() and before[-1].islower() and not re.search(r"\w[.\[]\W?\w", first)
    return (
        is_wrapped or is_unfinished or before[-1] in ("at", "from", "on", "to") or (first.isalpha() and first.islower())
    )


def _pieces(text: str, role: Role) -> Iterator[tuple[int, str]]:
    ends = [
        found.end()
        for found in (_END.finditer(text) if role in ("prose", "item") else ())
        if not _ABBREVIATION.search(text[max(found.start() - 12, 0) : found.start()])
    ]
    start = 0
    for end in (*ends, len(text)):
        while start < end:
            cut = end if end - start <= MAX_SENTENCE else text.rfind(" ", start + 1, start + MAX_SENTENCE) + 1
            piece = text[start : cut or start + MAX_SENTENCE]
            if piece.strip():
                yield start + len(piece) - len(piece.lstrip()), piece.strip()
            start += len(piece)
