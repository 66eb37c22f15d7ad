"""Attack Flow files: what its Builder saves (.afb, of versions 2 and 3) and publishes (a STIX bundle)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from threatloom.anticipate.flows import Flow
from threatloom.errors import InputError

MAX_ACTIONS = 1000
MAX_ARROWS = 5000

# Not ATLAS's AML.T0051. The standard's own example leaves out a T.
_TECHNIQUE = re.compile(r"(?:(?<![\w.])T|^(?=\d{4}(?:\.\d{3})?$))(\d{4})(?:[./](\d{3}))?(?!\d)", re.IGNORECASE)
_JOINTS = {"condition", "and", "or", "and_operator", "or_operator", "attack-condition", "attack-operator"}
"""An arrow leads on through these, but not through an asset or a tool."""


class Piece(Struct):
    """An object of a Builder's drawing. A line ends in latches, which anchors hold, which blocks hold."""

    id: str = ""
    instance: str = ""
    properties: list[tuple[str, Any]] = []
    anchors: dict[str, str] = {}
    latches: list[str] = []
    source: str | None = None
    target: str | None = None
    template: str = ""
    """In version 2, where `id` is the instance and `children` stands for all the other links."""
    children: list[str] = []


class _Reference(Struct):
    external_id: str = ""


class Stix(Struct):
    type: str = ""
    id: str = ""
    name: str | None = None
    technique_id: str | None = None
    technique_ref: str | None = None
    external_references: list[_Reference] = []
    start_refs: list[str] = []
    effect_refs: list[str] = []
    on_true_refs: list[str] = []
    on_false_refs: list[str] = []


class _Drawing(NamedTuple):
    actions: dict[str, str]
    joints: set[str]
    lines: Mapping[str, list[str]]

    def flow(self, name: str, id: str) -> Flow:
        if len(self.actions) > MAX_ACTIONS:
            raise InputError(f"it has more than the limit of {MAX_ACTIONS:,} actions")
        numbers = {action: number for number, action in enumerate(self.actions)}
        arrows = []
        for action, number in numbers.items():
            arrows += [(number, numbers[end]) for end in self.reached([action], self.joints) if end in numbers]
            if len(arrows) > MAX_ARROWS:
                raise InputError(f"it has more than the limit of {MAX_ARROWS:,} arrows")
        return Flow(name.strip(), "flow", list(self.actions.values()), sorted(arrows), id)

    def reached(self, starts: Iterable[str], through: set[str]) -> set[str]:
        found: set[str] = set()
        waiting = list(starts)
        while waiting:
            new = set(self.lines.get(waiting.pop(), ())) - found
            found |= new
            waiting += new & through
        return found


def techniques_in(text: str) -> list[str]:
    return ["T" + ".".join(filter(None, numbers)) for numbers in _TECHNIQUE.findall(text.strip())]


def technique_in(*written: object) -> str:
    """The first ATT&CK id in any of these, or ""."""
    return next((found for text in written if isinstance(text, str) for found in techniques_in(text)), "")


def from_builder(objects: object, fallback_name: str) -> Flow:
    pieces = msgspec.convert(objects, list[Piece])
    kinds = {(p.id if p.template else p.instance): (p.template or p.id).lower() for p in pieces}
    holders: dict[str, str] = {}
    ends, actions, about = [], {}, {}
    for piece in pieces:
        key = piece.id if piece.template else piece.instance
        values = dict(piece.properties)
        if kinds[key] == "flow":
            about = values | {"id": key}
        elif piece.source and piece.target:
            ends.append((piece.source, piece.target))
        elif kinds[key].endswith("_elbow"):
            parts = {kinds.get(child, "").rpartition("_")[2]: child for child in piece.children}
            ends.append((parts.get("source", ""), parts.get("target", "")))
        else:
            holders |= dict.fromkeys([*piece.anchors.values(), *piece.latches, *piece.children], key)
        if kinds[key] == "action":
            chosen = dict(msgspec.convert(values.get("ttp") or [], list[tuple[str, Any]]))
            named = chosen.get("subtechnique"), chosen.get("technique"), values.get("technique_id"), values.get("name")
            actions[key] = technique_in(*named)
    lines = defaultdict(list)
    for latches in ends:
        start, end = (holders.get(holders.get(latch, ""), "") for latch in latches)
        lines[start].append(end)
    joints = {key for key, kind in kinds.items() if kind in _JOINTS}
    return _Drawing(actions, joints, lines).flow(str(about.get("name") or fallback_name), about.get("id", ""))


def from_bundle(objects: object, fallback_name: str) -> list[Flow]:
    wanted = [
        each for each in msgspec.convert(objects, list[dict[str, Any]]) if str(each.get("type")).startswith("attack-")
    ]
    entries = {entry.id: entry for entry in msgspec.convert(wanted, list[Stix])}
    actions = {}
    for key, entry in entries.items():
        if entry.type == "attack-action":
            cited = entries.get(entry.technique_ref or "", entry).external_references
            actions[key] = technique_in(entry.technique_id, *(each.external_id for each in cited), entry.name)
    lines = {key: [*e.start_refs, *e.effect_refs, *e.on_true_refs, *e.on_false_refs] for key, e in entries.items()}
    whole = _Drawing(actions, {key for key, entry in entries.items() if entry.type in _JOINTS}, lines)
    heads = [entry for entry in entries.values() if entry.type == "attack-flow"]
    flows = []
    for head in heads or [Stix()] * bool(actions):
        own = whole.reached([head.id], set(entries)) if len(heads) > 1 else set(actions)
        drawing = whole._replace(actions={key: technique for key, technique in actions.items() if key in own})
        flows.append(drawing.flow(head.name or fallback_name, head.id.removeprefix("attack-flow--")))
    return flows
