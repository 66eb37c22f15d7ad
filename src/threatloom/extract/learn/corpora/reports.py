"""The corpora from threat reports that the default model learns from, in our kinds. Each is split by report."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath

import msgspec

from threatloom.extract.document import Document, Sentence, Source
from threatloom.extract.learn.corpora.labelled import Files, Split, letters, named, part_of
from threatloom.extract.learn.corpora.tagged import read_conll, tagged_spans
from threatloom.extract.model.passage import REFERENT, RELATIONS, TECHNIQUES, Link, Passage, Span
from threatloom.extract.sentences import split_sentences

FACTS = Path(__file__).with_name("facts.tsv")
_CYNER = {
    "Malware": "malware",
    "System": "product",
    "Organization": "organization",
    "Indicator": "indicator",
    "Vulnerability": "vulnerability",
}
_ANNOCTR = {
    "ne_tags": {"ORG": "organization", "LOC": "location", "SECTOR": "sector"},
    "ce_tags": {"GROUP": "actor", "MALWARE": "malware", "TOOL": "tool"},
}
_PARTS = {"train": 0, "ext": 0, "dev": 1, "test": 2}
_TECHNIQUE = re.compile(r"T1\d{3}(?:[./]\d{3})?")
_UNMARKED = frozenset({TECHNIQUES})


def read_cyner(files: Files) -> Split:
    return Split(*(read_conll(named(files, f"{part}.txt"), _CYNER) for part in ("train", "valid", "test")))


def read_annoctr(files: Files) -> Split:
    """Its `ext` reports have no labels of these kinds, and are left out."""
    split, complete = Split([], [], []), _UNMARKED.union(*(kinds.values() for kinds in _ANNOCTR.values()))
    for report, part in (line.split() for line in named(files, "splits.tsv").splitlines() if not line.endswith("ext")):
        techniques: dict[str, dict[str, float]] = defaultdict(dict)
        links = next((text for name, text in files.items() if name.endswith(f"only/{report}.json")), "")
        for link in msgspec.json.Decoder().decode_lines(links):
            if found := _TECHNIQUE.search(link["label_link"]):
                techniques[letters(link["context_left"] + link["mention"] + link["context_right"])][
                    found[0].replace("/", ".")
                ] = 1
        for row in msgspec.json.Decoder().decode_lines(named(files, f"ner_json/{report}.json")):
            text, places = row["text"], [(0, 0)]
            for token in row["tokens"]:
                start = max(text.find(token, places[-1][1]), places[-1][1])
                places.append((start, min(start + len(token), len(text))))
            spans = [span for layer, kinds in _ANNOCTR.items() for span in tagged_spans(places[1:], row[layer], kinds)]
            if text.strip():
                split[_PARTS[part]].append(Passage(text, spans, [], techniques[letters(text)], complete))
    return split


def read_tram(files: Files) -> Split:
    """The analysts' phrases, each with its techniques. Ids are taken out of the text, as they are the answer."""
    labels: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for row in msgspec.json.decode(named(files, "single_label.json")):
        labels[row["doc_title"], _TECHNIQUE.sub("", row["text"]).strip()][row["label"]] = 1
    return Split.by((title, Passage(text, [], [], own, _UNMARKED)) for (title, text), own in labels.items() if text)


def read_tram_sentences(files: Files) -> Split:
    """Every sentence of its reports, most of which have no technique."""
    split = Split([], [], [])
    for part, text, marks in _tram_reports(files):
        for sentence in prose_of(text):
            end = sentence.start + len(sentence.text)
            own = {technique: 1.0 for first, last, technique in marks if first < end and sentence.start < last}
            if words := " ".join(_TECHNIQUE.sub("", sentence.text).split()):
                split[part].append(Passage(words, [], [], own, _UNMARKED))
    return split


def read_facts(annoctr: Files, tram: Files) -> Split:
    """Our own labels on sentences of both corpora. The file has a sentence's digest, and none of its words."""
    rows = {key: rest for key, *rest in (line.split("\t") for line in FACTS.read_text().splitlines()[1:])}
    parts = (line.split() for line in named(annoctr, "splits.tsv").splitlines())
    reports = [(_PARTS[part], named(annoctr, f"text/{report}.txt")) for report, part in parts]
    split = Split([], [], [])
    for part, report in reports + [(part, text) for part, text, _ in _tram_reports(tram)]:
        for text in (" ".join(sentence.text.split()) for sentence in prose_of(report)):
            if row := rows.pop(digest(text), None):
                spans = [Span(int(a), int(b), kind) for a, b, kind in re.findall(r"(\d+)-(\d+):(\w+)", row[0])]
                links = [
                    Link(spans[int(a)], name, spans[int(b)]) for a, name, b in re.findall(r"(\d+):(\w+):(\d+)", row[1])
                ]
                split[part].append(Passage(text, spans, links, {}, frozenset({RELATIONS, REFERENT})))
    return split


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _tram_reports(files: Files) -> Iterator[tuple[int, str, list[tuple[int, int, str]]]]:
    for name in sorted(each for each in files if each.endswith(".mjson")):
        report = msgspec.json.decode(files[name])
        sets = [(found[0], each["annots"]) for each in report["asets"] if (found := _TECHNIQUE.search(each["type"]))]
        marks = [(mark[0], mark[1], technique) for technique, own in sets for mark in own]
        yield part_of(PurePath(name).stem), report["signal"], marks


def prose_of(text: str) -> list[Sentence]:
    document = split_sentences(Document(Source(text), text, [(0, 0)]))
    return [each for each in document.sentences if each.role in ("prose", "item")]
