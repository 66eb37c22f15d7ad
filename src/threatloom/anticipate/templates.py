"""Asking a language model for multi-step attack templates, group by group, and checking them against ATT&CK."""

import sqlite3
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, defstruct

from threatloom.anticipate.attack_flow import technique_in
from threatloom.anticipate.flows import Flow, chain
from threatloom.anticipate.keeping import listed
from threatloom.anticipate.matrix import Matrix
from threatloom.anticipate.results import Change
from threatloom.anticipate.shelf import changing
from threatloom.errors import InputError, ThreatloomError
from threatloom.graph.lookup import names_of, resolve
from threatloom.llm import connect
from threatloom.ontology.wording import counted, some

MIN_STEPS, MAX_STEPS = 3, 24
MIN_TECHNIQUES = 5
MAX_COUNT = 10

_INSTRUCTIONS = (
    "You help defenders to anticipate intrusions. The message names a threat group and the MITRE ATT&CK techniques "
    "that it is known for. Write {templates} for this group. A template is one plausible intrusion: technique ids in "
    "the order of use, from getting in to the goal, each step made possible by the one before. Use only the listed ids."
)

# Servers that enforce the schema keep to these bounds. An answer that does not is mended here, not thrown away.
_Id = Annotated[str, Meta(extra_json_schema={"pattern": "^T[0-9]{4}$"})]


class Template(Struct):
    steps: Annotated[list[_Id], Meta(extra_json_schema={"minItems": MIN_STEPS, "maxItems": MAX_STEPS})]


def _answer_of(count: int) -> Any:
    """A small model writes until the schema stops it."""
    bounds = Meta(extra_json_schema={"minItems": 1, "maxItems": count})
    return defstruct("Answer", [("templates", Annotated[list[Template], bounds])])


def write_templates(
    db: sqlite3.Connection, graph: Path, names: Sequence[str], count: int, progress: Callable[[str, int, int], None]
) -> Change:
    """For the groups named, or for all. They replace what the same model wrote for a group before."""
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"count must be from 1 to {MAX_COUNT}, not {count}")
    matrix = Matrix(db)
    groups = _groups(db, matrix, names)
    titles = names_of(db, groups)
    instructions = _INSTRUCTIONS.format(templates=counted(count, "attack template"))
    shape = _answer_of(count)
    written, strays, refused = [], [], 0
    with connect(graph) as client:
        for done, group in enumerate(groups):
            progress("Writing templates", done, len(groups))
            question = _question(matrix, group, titles[group])
            answer = client.ask(instructions, question, shape, max_tokens=500 + 300 * count)
            kept: list[Flow] = []
            for template in answer.templates[:count] if answer else []:
                steps, dropped = checked(matrix, group, template.steps)
                strays += dropped
                if steps and all(steps != other.steps for other in kept):
                    kept.append(chain(titles[group], "template", steps, f"{group}-{len(kept)}", client.settings.model))
                else:
                    refused += 1
            if kept:
                _replace(graph, kept)
                written += kept
    warnings = client.usage.warnings()
    if strays:
        warnings.append(f"Dropped {counted(len(strays), 'step')} that ATT&CK does not give the group: {some(strays)}.")
    if refused:
        warnings.append(f"Rejected {counted(refused, 'template')}: too short, mostly invented, or copied.")
    if not written:
        raise ThreatloomError(" ".join(["the LLM wrote no usable template.", *warnings]))
    return Change([listed(flow) for flow in written], warnings=warnings)


def checked(matrix: Matrix, group: str, written: Sequence[str]) -> tuple[list[str], list[str]]:
    """The steps under their current ids, or none if too few hold up; and those that were dropped."""
    known = set(matrix.places(matrix.uses[group]))
    ids = [technique_in(step) for step in written[:MAX_STEPS]]
    dropped = [each or "(no id)" for each in ids if matrix.place(each) not in known]
    sound = [now for each in ids if matrix.place(each) in known and (now := matrix.current(each))]
    steps = [step for step, _ in groupby(sound)]
    is_copy = len(steps) >= MIN_TECHNIQUES and steps == sorted(steps)  # of the question's list, which is no attack
    return (steps if len(set(steps)) >= MIN_STEPS and len(dropped) <= len(sound) and not is_copy else []), dropped


def _groups(db: sqlite3.Connection, matrix: Matrix, names: Sequence[str]) -> list[str]:
    known = [user for user, used in matrix.uses.items() if user.startswith("G") and len(used) >= MIN_TECHNIQUES]
    groups = [resolve(db, name).node.id for name in names]
    if unknown := [group for group in groups if group not in known]:
        raise InputError(f"{unknown[0]} is not a group for which ATT&CK lists {MIN_TECHNIQUES} techniques or more")
    if not known:
        raise InputError("the graph holds no ATT&CK group with its techniques; run `threatloom sync` first")
    return list(dict.fromkeys(groups)) or sorted(known)


def _question(matrix: Matrix, group: str, title: str) -> str:
    parents = [matrix.parents[place] for place in sorted(set(matrix.places(matrix.uses[group])))]
    return "\n".join([f"Group: {title}", *(f"{parent} {matrix.known[parent].name}" for parent in parents)])


def _replace(graph: Path, templates: list[Flow]) -> None:
    source = "template", templates[0].name, templates[0].written_by
    with changing(graph) as library:
        library.flows = [
            flow for flow in library.flows if (flow.kind, flow.name, flow.written_by) != source
        ] + templates
