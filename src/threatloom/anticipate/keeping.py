"""Adding, listing and removing the user's flows."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from threatloom.anticipate.flows import Flow
from threatloom.anticipate.results import Change, Listed
from threatloom.anticipate.shelf import changing, own_library, shipped_library
from threatloom.errors import InputError
from threatloom.ontology.wording import some


def listed(flow: Flow, own: bool = True) -> Listed:
    techniques = [step for step in flow.steps if step]
    return Listed(flow.name, flow.kind, own, flow.kind == "template", flow.written_by, len(flow.moves()), techniques)


def list_flows(graph: Path, shipped: bool) -> list[Listed]:
    own = own_library(graph)
    flows = shipped_library().joined(own).flows if shipped else own.flows
    return [listed(flow, place >= len(flows) - len(own.flows)) for place, flow in enumerate(flows)]


def add_flows(db: sqlite3.Connection, graph: Path, paths: Sequence[Path]) -> Change:
    from threatloom.anticipate.matrix import Matrix
    from threatloom.anticipate.sources import read_sources

    if not paths:
        raise InputError("name at least one file or folder of flows")
    added, skipped = read_sources(paths)
    warnings = [f"skipped {line}" for line in skipped]
    with suppress(InputError):  # flows may be added before the first sync
        matrix = Matrix(db)
        for flow in added.of("flow", "plan"):
            if unknown := [step for step in flow.steps if step and matrix.place(step) is None]:
                warnings.append(f"{flow.name}: ATT&CK has no current {some(unknown, 5)}, so those steps do not count")
    with changing(graph) as library:
        whole = library.joined(added)
        library.flows, library.reports = whole.flows, whole.reports
    return Change([listed(flow) for flow in added.flows], len(added.reports), warnings)


def remove_flows(graph: Path, names: Sequence[str], templates: bool, reports: bool) -> Change:
    if not (names or templates or reports):
        raise InputError("name at least one flow to remove")
    wanted = {_key(name): name for name in names}
    with changing(graph) as library:
        # Templates bear their group's name, as the user's own flow of that group may.
        pool = library.of("template") if templates else library.of("flow", "plan", "story")
        if missing := wanted.keys() - {_key(flow.name) for flow in pool}:
            kind, hint = ("template", "") if templates else ("flow", ", and --templates removes templates")
            name = wanted[min(missing)][:100]
            raise InputError(f"you have no {kind} named {name!r}; `threatloom flows` lists yours{hint}")
        removed = [flow for flow in pool if _key(flow.name) in wanted or (templates and not wanted)]
        library.flows = [flow for flow in library.flows if flow not in removed]
        sets = len(library.reports) if reports else 0
        del library.reports[:sets]
    return Change([listed(flow) for flow in removed], sets)


def _key(name: str) -> str:
    return " ".join(name.casefold().split())
