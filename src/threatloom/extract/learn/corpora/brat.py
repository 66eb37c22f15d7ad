"""brat's standoff format: NAME.ann beside NAME.txt."""

import re
from pathlib import PurePath

from threatloom.errors import InputError
from threatloom.extract.learn.corpora.labelled import Files, passage_of
from threatloom.extract.model.passage import Link, Passage, Span

_ENTITY = re.compile(r"(?m)^(T\d+)\t(\S+) (\d+) (?:\d+;\d+ )*(\d+)\t")
_RELATION = re.compile(r"(?m)^R\d+\t(\S+) Arg1:(T\d+) Arg2:(T\d+)")


def read_brat(files: Files) -> list[Passage]:
    """A text may also be in another folder, if no other has its name."""
    texts = {PurePath(name).stem: text for name, text in files.items() if name.endswith(".txt")}
    passages = []
    for name, marks in sorted(files.items()):
        if not name.endswith(".ann"):
            continue
        text = files.get(name.removesuffix(".ann") + ".txt", texts.get(PurePath(name).stem))
        if text is None:
            raise InputError(f"{name} has no .txt file of the same name")
        spans = {key: Span(int(start), int(end), kind) for key, kind, start, end in _ENTITY.findall(marks)}
        if any(not text[span.start : span.end].strip() or span.end > len(text) for span in spans.values()):
            raise InputError(f"{name} marks words that its text does not have")
        links = [
            Link(spans[a], relation, spans[b]) for relation, a, b in _RELATION.findall(marks) if {a, b} <= spans.keys()
        ]
        passages.append(passage_of(text, links, spans.values()))
    return passages
