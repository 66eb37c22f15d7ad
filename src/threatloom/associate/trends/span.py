"""Which days to look at."""

import re

import numpy as np

from threatloom.associate.trends.chronicle import Chronicle
from threatloom.associate.trends.days import NEVER, YEAR, Ints, numbered, period_starts, written
from threatloom.errors import InputError
from threatloom.feeds.written_days import typed_day
from threatloom.graph.lookup import Node
from threatloom.ontology.wording import counted

DEFAULT_YEARS = 10


def typed_bound(text: str | None, *, last: bool) -> str | None:
    """A year or a month stands for its first day, or its `last`."""
    if text is None:
        return None
    try:
        if parts := re.fullmatch(r"(\d{4})(?:[-/](\d\d?))?", text := text.strip(), re.ASCII):
            period = np.datetime64("-".join(part.zfill(2) for part in parts.groups() if part))
            return str((period + 1).astype("datetime64[D]") - 1 if last else period.astype("datetime64[D]"))
        return typed_day(text)
    except (ValueError, InputError) as error:
        raise InputError(f"{text[:40]!r} is not a clear date; write it as 2024, 2024-03 or 2024-03-31") from error


def choose_days(
    chronicle: Chronicle, subject: Node | None, dates: list[Ints], since: str | None, until: str | None
) -> tuple[Ints, list[str]]:
    """Every day of the span, and notes. By default it starts ten years before the subject's last disclosure."""
    start, end = min(each[0] for each in chronicle.spans.values()), max(each[1] for each in chronicle.spans.values())
    if start == NEVER:
        raise InputError("the graph holds no dated flaw. Run `threatloom sync` first")
    if since and until and since > until:
        raise InputError(f"the span starts on {since}, after its end on {until}")
    first, last = (int(numbered([day])[0]) if day else None for day in (since, until))
    covered = f"the graph's flaws are dated from {written(start)} to {written(end)}"
    if (first is not None and first > end) or (last is not None and last < start):
        raise InputError(f"{since if first is not None and first > end else until} is outside the data: {covered}")
    notes = [f"The span was cut to the data: {covered}."] if (first or start) < start or (last or end) > end else []
    last = end if last is None else min(last, end)
    known = next((own for each in dates if len(own := each[each <= last])), None)
    if known is None:
        raise InputError(f"no flaw of {subject.id if subject else 'the graph'} has a date up to {written(last)}")
    if first is None:
        earliest = max(known.min(), known.max() - round(DEFAULT_YEARS * YEAR))
        first = int(period_starts(np.array([earliest]), "month")[0])
        if earlier := int((known < first).sum()):
            notes.append(f"Left out: {counted(earlier, 'flaw')} from before {written(first)}; see --since.")
        return np.arange(first, last + 1), notes
    return np.arange(max(first, start), last + 1), notes
