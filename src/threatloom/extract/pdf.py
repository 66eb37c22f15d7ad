"""A PDF's lines, put back into paragraphs, without the headers and footers that each page repeats."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from threatloom.errors import InputError
from threatloom.extract.document import Source
from threatloom.ontology.wording import some

MAX_PAGES = 2000
_BULLET = re.compile(r"([•●▪■◦\ue000-\uf8ff]|[o*\u2013] )\s*")
_PAGE_NUMBER = re.compile(r"(?i)(?<=page )\d+|^\d{1,4}$")
_HEADING_SIZE = 1.12
_NARROWEST_PAGE = 250
"""In points. A page of short lines is a list, and no narrow column."""


class _Line(NamedTuple):
    text: str
    page: int
    top: float
    height: float
    right: float
    is_bold: bool

    @property
    def place(self) -> tuple[str, int]:
        return _PAGE_NUMBER.sub("", self.text), round(self.top / 4)


def read_pdf(content: bytes) -> Source:
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(content)) as pdf:
            if (pages := len(pdf)) > MAX_PAGES:
                raise InputError(f"it has {pages:,} pages, and the limit is {MAX_PAGES:,}")
            lines = [line for number in range(pages) for line in _lines(pdf, number)]
            title = pdf.get_metadata_value("Title")
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower() or "security" in str(error).lower():
            raise InputError("it is encrypted; save a copy without the password") from error
        raise InputError("it is cut short or damaged, and cannot be opened as a PDF") from error
    repeats = Counter(place for place, _ in {(line.place, line.page) for line in lines})
    body = [line for line in lines if repeats[line.place] < max(3, pages / 2)]
    if not body:
        raise InputError("it has no text, so it may be a scan; run OCR on it first")
    margins = dict.fromkeys(line.text for line in lines if repeats[line.place] >= max(3, pages / 2))
    blank = sorted(set(range(pages)) - {line.page for line in lines})
    warnings = [f"there is no text on page {some((str(page + 1) for page in blank), 8)}; a scan needs OCR"] * bool(
        blank
    )
    return Source("".join(_paragraphs(body)).lstrip(), title, "", "\n".join(margins), warnings)


def _lines(pdf: Any, number: int) -> Iterator[_Line]:
    with closing(pdf[number]) as page, closing(page.get_textpage()) as characters:
        last = characters.count_chars() - 1
        # PDFium puts a mark of its own, and no line break, for a hyphen that ends a line.
        for found in re.finditer(r"[^\s\ufffe\x02](?:[^\r\n\ufffe\x02]*\S)?", characters.get_text_range()):
            at = 0
            for text in re.sub("[\ufffe\x02]", "-\n", found[0]).split("\n"):
                start = found.start() + at
                at += len(text)
                _, bottom, _, top = characters.get_charbox(min(start + len(text) // 2, last), loose=True)
                right = characters.get_charbox(min(start + max(len(text) - 1, 0), last), loose=True)[2]
                if text:
                    ends = (min(start, last), min(start + len(text) - 1, last))
                    is_bold = len(text) < 60 and all(_is_bold(characters, end) for end in ends)
                    yield _Line(text, number, top, top - bottom, right, is_bold)


def _is_bold(characters: Any, place: int) -> bool:
    from pypdfium2.raw import FPDFText_GetFontInfo

    name = ctypes.create_string_buffer(128)
    FPDFText_GetFontInfo(characters, place, name, len(name), None)
    return bool(re.search(rb"(?i)bold|italic", name.value))


def _paragraphs(lines: list[_Line]) -> Iterator[str]:
    prose = [line for line in lines if len(re.findall(r" [a-z]{2,}\b", line.text)) > 6] or lines
    size = median(line.height for line in prose) or 1
    steps = [a.top - b.top for a, b in pairwise(lines) if 0.7 < (a.top - b.top) / size < 3]
    step = sorted(steps)[len(steps) // 4] if steps else size
    margin = max(median(line.right for line in prose), _NARROWEST_PAGE)
    sizes = sorted({round(line.height) for line in lines if _is_heading(line, size)}, reverse=True)
    bullets: list[str] = []
    for previous, line in pairwise([lines[0], *lines]):
        if bullet := _BULLET.match(line.text):
            bullets = (
                [*bullets[: bullets.index(bullet[1])], bullet[1]] if bullet[1] in bullets else [*bullets, bullet[1]]
            )
            yield f"\n{'  ' * (len(bullets) - 1)}- {line.text[bullet.end() :]}"
        elif _is_heading(line, size):
            runs_on = (
                line is not previous and abs(line.height - previous.height) < 0.1 and previous.right > 0.7 * margin
            )
            level = min(sizes.index(round(line.height)) + 1, 9)
            yield f" {line.text}" if runs_on and _is_heading(previous, size) else f"\n\n{'#' * level} {line.text}"
        elif not _is_heading(previous, size) and _runs_on(previous, line, step, margin):
            yield f"\n{line.text}" if previous.text.endswith("-") else f" {line.text}"
        else:
            yield f"\n\n{line.text}"


def _is_heading(line: _Line, size: float) -> bool:
    is_title = len(line.text) < 90 and not line.text[0].islower() and not line.text.endswith((".", ",", ":"))
    stands_out = line.height > size * _HEADING_SIZE or (line.is_bold and line.height > size * 0.95)
    return is_title and stands_out and not _BULLET.match(line.text) and not line.text.startswith(("Table ", "Figure "))


def _runs_on(previous: _Line, line: _Line, step: float, margin: float) -> bool:
    is_near = previous.page != line.page or previous.top - line.top < step * 1.3
    if previous.text.endswith("-") or (
        line.text[0].islower() and re.search(r" [a-z]+ *$" if " " not in line.text else " ", previous.text)
    ):
        return is_near or not previous.text.endswith((".", ":"))
    return is_near and previous.right > 0.8 * margin
