"""Steps that people list in a spreadsheet, one to a row."""

import re
from collections import defaultdict
from itertools import product

from threatloom.anticipate.attack_flow import MAX_ACTIONS, techniques_in
from threatloom.anticipate.flows import Library, chain
from threatloom.errors import InputError
from threatloom.feeds.csv_rows import Header, find_header, holds_data, rows_below
from threatloom.files import Document

_TECHNIQUE = ("techniqueid", "attackid", "attckid", "technique")
_ORDER = ("order", "step", "sequence")
_PLAN, _SET = "plan", "campaignid"
_NAME = (_PLAN, _SET, "flow", "incident")
"""The last two do not say that the rows stand in order, so they need a column that does."""


def header_of(document: Document) -> Header | None:
    headers = (find_header(document.head, set(pair)) for pair in product(_TECHNIQUE, (_PLAN, _SET, *_ORDER)))
    return next(filter(None, headers), None)


def from_table(document: Document, header: Header, title: str) -> Library:
    """A table without a column of names is one plan, named `title`."""
    technique_column, order_column, name_column = (
        next((column for column in known if column in header.columns), "") for known in (_TECHNIQUE, _ORDER, _NAME)
    )
    found: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
    spellings: dict[str, str] = {}
    name = "" if name_column else title
    for number, cells in rows_below(header, document):
        try:
            if not holds_data(header, cells):
                continue
            row = {key: " ".join(cell.split()) for key, cell in zip(header.columns, cells, strict=False) if key}
            if not (name := row.get(name_column) or name):  # people write it once, above its steps
                raise ValueError(f"it names no {name_column}")
            steps = found[spellings.setdefault(name.casefold(), name)]
            order = _order(row.get(order_column, "")) if order_column else number
            if not name_column and any(order == earlier for earlier, *_ in steps):
                raise ValueError(f"step {order} comes twice; tell several attacks apart with a `plan` column")
            steps.append((order, number, _technique(row.get(technique_column, ""))))
            if len(steps) > MAX_ACTIONS:
                raise ValueError(f"{name[:40]!r} has more than the limit of {MAX_ACTIONS:,} steps")
        except ValueError as error:
            raise InputError(f"row {number}: {error}") from error
    listed = {name: [technique for *_, technique in sorted(steps)] for name, steps in found.items()}
    if name_column == _SET:
        return Library(reports=list(listed.values()))
    return Library([chain(name, "plan", steps) for name, steps in listed.items()])


def _order(cell: str) -> int:
    if not (whole := re.fullmatch(r"(\d+)(?:[.,]0+|\.)?", cell)):
        raise ValueError(f"its order, {cell[:40]!r}, is not a whole number")
    return int(whole[1])


def _technique(cell: str) -> str:
    """A parent beside its own sub-technique is one step."""
    ids = techniques_in(cell)
    if cell and not ids:
        raise ValueError(f"{cell[:40]!r} is not an ATT&CK id, such as T1566.001")
    finest = max(ids, key=len, default="")
    if not all(map(finest.startswith, ids)):
        raise ValueError(f"{cell[:40]!r} names several techniques; give each a row of its own")
    return finest
