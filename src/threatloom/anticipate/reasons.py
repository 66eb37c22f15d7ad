"""Each group of evidence in words, with the counts behind it."""

from collections.abc import Sequence

import numpy as np

from threatloom.anticipate.completion import Completion
from threatloom.anticipate.evidence import Evidence
from threatloom.anticipate.flows import Library
from threatloom.anticipate.matrix import Array, Matrix, parent_of
from threatloom.ontology.wording import counted, some


def in_words(evidence: Evidence, library: Library, seen: Sequence[str], place: int) -> dict[str, str]:
    back, matrix = evidence.background, evidence.background.matrix
    last, *earlier = dict.fromkeys(reversed(matrix.places(seen)))
    latest = matrix.parents[last]
    names = [flow.name for flow in library.leading(matrix.place, last, place)]
    holding = sum(place in matrix.places(flow.steps) for flow in library.of("flow", "plan"))
    reports, groups, _ = (int(counts[place]) for counts in back.counts)
    having = back.held[:, last] > 0
    stories, written = (int(each.follows[last, place]) for each in (back.stories, back.templates))
    tactics = [own[0].name if own else "no tactic" for own in (matrix.tactics_of[last], matrix.tactics_of[place])]
    texts = {
        "common": f"common: {counted(holding, 'flow')}, {counted(reports, 'report')}, {groups:,} groups and campaigns",
        "flows": f"follows {latest} in {counted(len(names), 'flow')}: {some(names, 2)}"
        if names
        else f"flows put such techniques near ones like {latest}",
        "stories": f"told right after {latest} in {counted(stories, 'report')}"
        if stories
        else f"reports tell of such techniques soon after ones like {latest}",
        "together": f"listed with {latest} by {back.held[having, place].sum():,.0f} "
        f"of {having.sum():,} reports, groups and software",
        "alike": f"ATT&CK describes it in words like those of {latest}",
        "tactic": f"moves from {tactics[0]} to {tactics[1]}" if len(set(tactics)) > 1 else f"stays in {tactics[0]}",
    }
    if written:
        texts["templates"] = f"follows {latest} in {counted(written, 'model-written template')}"
    elif holding := int(back.templates.holds[place]):
        texts["templates"] = f"in {counted(holding, 'model-written template')}"
    elif library.of("template"):
        texts["templates"] = "like the steps that model-written templates put next"
    if place in earlier:
        texts["history"] = "was used before in this attack"
    elif earlier:
        texts["history"] = f"goes with the earlier {matrix.parents[max(earlier, key=lambda at: back.lift[at, place])]}"
    return texts


def in_reports(matrix: Matrix, reports: Completion, known: Array, number: int) -> dict[str, str]:
    seen = np.flatnonzero(known)
    closest = seen[reports.lift[seen, number].argmax()]
    shared = reports.held @ known
    having, nearest = reports.held[:, closest] > 0, shared == shared.max()
    texts = {
        "common": f"common: {counted(int(reports.counts[number]), 'report')}",
        "together": f"listed with {matrix.techniques[closest]} by {reports.held[having, number].sum():,.0f} "
        f"of its {counted(having.sum(), 'report')}",
        "reports": f"in {reports.held[nearest, number].sum():,.0f} of the {counted(nearest.sum(), 'report')} "
        f"with {shared.max():.0f} of the techniques seen",
    }
    if (parent := parent_of(matrix.techniques[number])) in {parent_of(matrix.techniques[each]) for each in seen}:
        texts["kin"] = f"another form of {parent}"
    return texts
