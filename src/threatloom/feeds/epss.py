"""FIRST's daily EPSS file: each CVE's probability of being exploited within 30 days."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from threatloom.errors import InputError
from threatloom.feeds.catalogue import require_entries
from threatloom.feeds.csv_rows import Header, find_header, holds_data, rows_below
from threatloom.files import Document
from threatloom.ontology.ids import cve_id, is_cve
from threatloom.ontology.records import Broken, FeedItem, Scores
from threatloom.ontology.times import utc

FEED = "epss"

_COLUMNS = {"cve", "epss"}
_Row = tuple[str, float, float | None]


def recognises(head: bytes) -> bool:
    header = find_header(head, _COLUMNS)
    # Triage sheets often have these two columns among their own, and must not replace a day's scores.
    return header is not None and ("percentile" in header.columns or set(header.columns) <= {*_COLUMNS, ""})


def parse(document: Document) -> Iterator[FeedItem]:
    header = find_header(document.head, _COLUMNS)
    if header is None:
        raise InputError("it has no header row with the columns cve and epss")
    try:
        day = utc(_comment_field(header, "score_date")) or _day_in_name(document.name)
    except (ValueError, OverflowError) as error:
        raise InputError(f"its score_date is not a time: {error}") from error
    rows, broken = _read_rows(header, document)
    require_entries(rows, broken, "EPSS score")
    yield from broken
    yield Scores(FEED, day, rows, _comment_field(header, "model_version"))


def _comment_field(header: Header, name: str) -> str:
    found = re.search(rf"{name}: *([\w.:+-]+)", "\n".join(header.above), re.IGNORECASE)
    return found[1] if found else ""


def _day_in_name(name: str) -> str:
    """Files from before February 2022, and copies made from the API, are dated only by their name."""
    file = re.split(r"[/\\]", name)[-1]
    for parts in reversed(re.findall(r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)", file)):
        with suppress(ValueError):
            return utc("-".join(parts))
    return ""


def _read_rows(header: Header, document: Document) -> tuple[list[_Row], list[Broken]]:
    as_published = header.columns == ["cve", "epss", "percentile"]
    rows: dict[str, _Row] = {}
    broken = []
    for number, cells in rows_below(header, document):
        try:
            row = (as_published and _published_row(cells)) or _resaved_row(header, cells)
            if row and rows.setdefault(row[0], row) != row:
                raise ValueError(f"{row[0]} already has another score")
        except ValueError as error:
            broken.append(Broken(f"row {number}", str(error)))
    return list(rows.values()), broken


def _published_row(cells: list[str]) -> _Row | None:
    """The short way through 400,000 well-formed rows."""
    try:
        cve, probability, percentile = cells
        row = cve, float(probability), float(percentile)
    except ValueError:
        return None
    return row if 0 <= row[1] <= 1 and 0 <= row[2] <= 1 and is_cve(cve) else None


def _resaved_row(header: Header, cells: list[str]) -> _Row | None:
    if not holds_data(header, cells):
        return None
    given = dict(zip(header.columns, map(str.strip, cells), strict=False))
    cve, percentile = cve_id(given.get("cve", "")), given.get("percentile")
    return cve, _fraction(given.get("epss", ""), cve), _fraction(percentile, cve) if percentile else None


def _fraction(text: str, cve: str) -> float:
    with suppress(ValueError, ArithmeticError):
        number = Decimal(text.removesuffix("%").replace(",", "."))
        if 0 <= (value := float(number / 100 if text.endswith("%") else number)) <= 1:
            return value
    raise ValueError(f"{cve} has {text[:40]!r}, which is not a number from 0 to 1")
