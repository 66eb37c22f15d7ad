"""Reading reports into the graph, and taking them out again."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct

from threatloom.errors import DownloadError, InputError
from threatloom.extract.formats import UnknownKindError
from threatloom.extract.inputs import inputs, is_url, place_of
from threatloom.extract.model.readers import own_model, readers_of
from threatloom.extract.pipeline import annotate, stages
from threatloom.extract.results import Reading, results_of
from threatloom.graph.reports import drop_report, keep_report
from threatloom.graph.user_reports import UserReports, user_reports
from threatloom.graph.writer import open_writer
from threatloom.llm import connect

METHODS = ("default", "shipped", "llm")


class Forgotten(Struct):
    id: str
    title: str
    facts: int


def read_reports(
    path: Path,
    graph: AbstractContextManager[Connection],
    names: Sequence[str],
    *,
    method: str,
    dry_run: bool,
    with_text: bool,
) -> Iterator[Reading]:
    """Each report is stored before it is yielded, and nothing of it is held after."""
    if method not in METHODS:
        raise InputError(
            f"read has no method {method!r}; choose from {', '.join(METHODS)}. What `train read` made is the default"
        )
    found, model = inputs(names), None if method == "shipped" else own_model(path)
    notes = [f"Read with your own model, {model}; `--method shipped` reads without it."] if model else []
    with ExitStack() as stack, suppress(GeneratorExit):  # a caller who stops early leaves the graph finished
        client = stack.enter_context(connect(path)) if method == "llm" else None
        if not dry_run:
            writer = stack.enter_context(open_writer(path, resolving=False))
            store = stack.enter_context(user_reports(path, changing=True))
        steps = stages(stack.enter_context(graph), readers_of(model), client)
        for name, place, load in found:
            try:
                document = annotate(load(), steps)
            except UnknownKindError as error:
                yield Reading(name, "unreadable" if name in names else "skipped", str(error))
            except (InputError, DownloadError) as error:
                yield Reading(name, "unreadable" if isinstance(error, InputError) else "unreachable", str(error))
            else:
                reading, kept = results_of(name, document)
                reading.warnings, notes = notes + reading.warnings, []
                if not dry_run:
                    reading.status = keep_report(writer, store, kept, place)
                reading.text = document.source.text if with_text else None
                yield reading


def forget_reports(path: Path, name: str) -> list[Forgotten]:
    """`name` is a report's id, or where reports were read from. That need not exist any more."""
    if not name.strip():
        raise InputError("name the report to take out")
    with open_writer(path, resolving=False) as writer, user_reports(path, changing=True) as store:
        reports = list(filter(None, map(store.get, _meant(store, name))))
        for report in reports:
            drop_report(writer, store, report.id)
    if not reports:
        raise InputError(f"no report was read from {name!r}; `threatloom search --kind report` lists their ids")
    return [Forgotten(report.id, report.title, len(report.facts) + len(report.exploited)) for report in reports]


def _meant(store: UserReports, name: str) -> list[str]:
    """A folder, an archive or a feed stands for all that is in it. A feed's entry is named FEED#ENTRY."""
    if store.get(report := "REPORT:" + name.strip().lower().removeprefix("report:")):
        return [report]
    feed, mark, entry = name.partition("#")
    if mark and ((entries := store.at(place_of(feed) + mark + entry)) or is_url(name)):
        return entries
    return store.at(place_of(name), below="#" if is_url(name) else f"{os.sep}!#")
