"""The likely next techniques, and lists of flows, on a terminal or as rows."""

from collections.abc import Sequence

from msgspec import Struct

from threatloom.anticipate.results import Listed, NextStep, Reason
from threatloom.cli.terminal import columns, dim, heading, labelled, wrapped
from threatloom.ontology.wording import counted, percent, some

_SPELT_OUT = 5
_LINES_IN_FULL = 8


class Row(Struct):
    id: str
    name: str
    probability: float
    tactics: list[str]
    reasons: list[str]
    sub_techniques: list[str]
    detections: list[str]
    mitigations: list[str]


def row_of(step: NextStep) -> Row:
    return Row(
        step.id,
        step.name,
        step.probability,
        step.tactics,
        [_reason(reason) for reason in step.reasons],
        [f"{each.id} {each.name}" for each in step.sub_techniques],
        [f"{each.id} {each.name}".strip() for each in step.detections],
        [f"{each.id} {each.name}" for each in step.mitigations],
    )


def next_screen(steps: Sequence[NextStep], ordered: bool, details: bool) -> list[str]:
    after = steps[0].after
    latest = " → ".join(["…"] * (len(after) > 4) + after[-4:])
    lines = [heading(f"Likely next, after {latest}" if ordered else f"Likely also, with {some(after, 4)}", "inferred")]
    titles = columns(
        [(percent(s.probability), (s.id, "cyan"), s.name, (", ".join(s.tactics), "dim")) for s in steps],
        indent="",
    )
    for place, (step, title) in enumerate(zip(steps, titles, strict=True)):
        lines.append(title)
        if details:
            lines += [*labelled(_in_full(step), "dim", _LINES_IN_FULL), ""]
        elif place < _SPELT_OUT:
            lines += columns([((label, "dim"), text) for label, text in _in_short(step)], indent=" " * 4)
    footer = f"Together {percent(sum(step.probability for step in steps))}. x2 doubles the odds."
    more = "" if details else " --details shows more."
    return lines + [dim(line) for line in wrapped(footer + more)]


def flows_screen(title: str, flows: Sequence[Listed]) -> list[str]:
    rows = [
        (
            flow.name,
            ("model-written" + f" by {flow.written_by}" * flow.own, "yellow") if flow.model_written else flow.kind,
            ("" if flow.own else "shipped", "dim"),
            counted(flow.arrows, "arrow"),
            " ".join(flow.techniques),
        )
        for flow in flows
    ]
    return [heading(title), *columns(rows)]


def _reason(reason: Reason) -> str:
    return f"x{reason.factor:,.1f} {reason.text}"


def _in_short(step: NextStep) -> list[tuple[str, str]]:
    row = row_of(step)
    telling = [reason for reason in step.reasons if reason.source != "common"][:1]
    shown = [reason for reason in step.reasons if reason in (step.reasons[0], *telling)]
    return [
        *_under("why", [_reason(reason) for reason in shown]),
        *_under("detect", [some(row.detections, 1)] if row.detections else []),
        *_under("mitigate", [some(row.mitigations, 2)] if row.mitigations else []),
    ]


def _in_full(step: NextStep) -> list[tuple[str, str]]:
    row = row_of(step)
    logs = (some((log.partition(": ")[0] for log in each.log_sources), 4) for each in step.detections)
    detections = [f"{text}. Logs: {own}" if own else text for text, own in zip(row.detections, logs, strict=True)]
    return [
        *_under("why", row.reasons),
        *([("mostly as", ", ".join(row.sub_techniques))] if row.sub_techniques else []),
        *_under("detect", detections),
        *_under("mitigate", [f"{each.id} {each.name}: {each.how}".rstrip(": ") for each in step.mitigations]),
    ]


def _under(label: str, texts: Sequence[str]) -> list[tuple[str, str]]:
    return [("" if place else label, text) for place, text in enumerate(texts or ["ATT&CK lists none"])]
