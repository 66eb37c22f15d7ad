"""The corpora that methods are compared on, which each have a shape of their own. ACTI is plain brat."""

import ast
import csv
import io
import re
from collections import defaultdict

import msgspec

from threatloom.extract.learn.corpora.labelled import Files, named, passage_of
from threatloom.extract.model.passage import Link, Passage, Span, nearest_link, places_of

_LADDER = [
    "N/A",
    "isA",
    "targets",
    "uses",
    "hasAuthor",
    "has",
    "variantOf",
    "hasAlias",
    "indicates",
    "discoveredIn",
    "exploits",
]
_MARKER = re.compile(r"(</?e[12]>)")


def read_hacker(files: Files) -> list[Passage]:
    """Rows with an undefined code, or with an end that is not in their sentence, are left out."""
    codes = {code: rest for code, *rest in csv.reader(io.StringIO(named(files, "relation_list")))}
    codes["R8"][2] = "vulnerability used"  # the list repeats R3's name
    links: dict[str, list[Link]] = defaultdict(list)
    for _, head, tail, sentence, code in csv.reader(io.StringIO(named(files, "hacker_dataset.csv"))):
        text = sentence.strip()
        if (declared := codes.get(code.strip().upper())) and head.strip() in text and tail.strip() in text:
            head_kind, tail_kind, relation = declared
            if link := nearest_link(places_of(text, head, head_kind), relation, places_of(text, tail, tail_kind)):
                links[text].append(link)
    return [passage_of(text, own) for text, own in links.items()]


def read_ladder(files: Files) -> list[Passage]:
    """Only the N/A rows are wrapped in [CLS] and [SEP], so those go with the markers."""
    links: dict[str, list[Link]] = defaultdict(list)
    for part in ("train", "test"):
        rows = msgspec.json.decode(named(files, f"{part}_sentence.json"), type=list[str])
        for row, label in zip(rows, msgspec.json.decode(named(files, f"{part}_label_id.json")), strict=True):
            text, marks = "", {}
            for piece in _MARKER.split(re.sub(r"\[CLS\]|\[SEP\]", "", row).strip()):
                if _MARKER.fullmatch(piece):
                    marks[piece] = len(text)
                else:
                    text += piece
            own, relation = links[text], _LADDER[label]
            if label and len(marks) == 4:
                head = _trimmed(
                    text, Span(marks["<e1>"], marks["</e1>"], "indicator" if relation == "indicates" else "subject")
                )
                own.append(
                    Link(head, relation, _trimmed(text, Span(marks["<e2>"], marks["</e2>"], f"object of {relation}")))
                )
    return [passage_of(text, own) for text, own in links.items()]


def read_cdtier(files: Files) -> list[Passage]:
    """Its relations. A tenth of the positions do not spell their names, so the names are looked for."""
    links: dict[str, list[Link]] = defaultdict(list)
    for line in (line for part in ("train", "val") for line in named(files, f"relation_{part}.txt").splitlines()):
        row = ast.literal_eval(line)
        text, relation = "".join(row["token"]), row["relation"]
        heads, tails = places_of(text, row["h"]["name"], "subject"), places_of(text, row["t"]["name"], "object")
        if link := nearest_link(heads, relation, tails):
            links[text].append(link)
    return [passage_of(text, own) for text, own in links.items()]


def _trimmed(text: str, span: Span) -> Span:
    words = text[span.start : span.end]
    return span._replace(start=span.end - len(words.lstrip()), end=span.start + len(words.rstrip()))
