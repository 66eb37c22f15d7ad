"""The shipped reading model: entities, software and versions, techniques, and the facts that `read` keeps.

    python benchmarks/extract_default.py DATA GRAPH [validation]

GRAPH is a graph of the whole mirror. The test parts are scored unless `validation` is given.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from measure import print_table
from threatloom.errors import InputError
from threatloom.extract.document import Document, Source
from threatloom.extract.learn.corpora.labelled import Split, files_of, letters
from threatloom.extract.learn.corpora.tagged import read_conll
from threatloom.extract.learn.default import report_corpora
from threatloom.extract.learn.scores import Score, score_entities, score_sets, score_techniques
from threatloom.extract.model.passage import Passage, Span
from threatloom.extract.model.readers import Readers, own_model, readers_of
from threatloom.extract.model.words import Words
from threatloom.extract.pipeline import Stage, annotate, stages
from threatloom.extract.techniques import THRESHOLD
from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH

HEADER = ("Task", "Precision", "Recall", "F1", "Labels")


def row(task: str, score: Score) -> list[object]:
    return [task, *(f"{each:.3f}" for each in score[:3]), f"{score.support:,}"]


def annotated(text: str, steps: list[Stage]) -> Document | None:
    try:
        return annotate(Source(text), steps)
    except InputError:
        return None


def software_rows(data: Path, part: str, steps: list[Stage]) -> list[list[object]]:
    """VIEM marks the software that is said to be vulnerable, so a name counts as found only with a version."""
    texts = [text for name, text in files_of(data / "corpora/viem/ner_data.tar.xz").items() if f"_{part}." in name]
    gold = [each for text in texts for each in read_conll(text, {"SN": "product", "SV": "version"})]
    found = []
    for passage in gold:
        document = annotated(passage.text, steps)
        mentions = [each for sentence in document.sentences for each in sentence.mentions] if document else []
        named = {each.of for each in mentions}
        kept = [each for each in mentions if each.kind == "version" or (each.kind == "product" and each.name in named)]
        found.append(Passage(passage.text, [Span(*document.source_span(each), each.kind) for each in kept]))

    def tokens(passage: Passage) -> set:
        words = Words.of(passage.text)
        return {(at, s.kind) for s in passage.entities for at in range(words.place(s)[0], words.place(s)[1] + 1)}

    pairs = [(tokens(own), tokens(answer)) for own, answer in zip(gold, found, strict=True)]
    rows = [row("VIEM: software and version, by word", score_sets(pairs))]
    return [*rows, row("VIEM: software and version, whole spans", score_entities(gold, found))]


def technique_rows(tram: Split, held_out: Sequence[Passage], readers: Readers) -> list[list[object]]:
    """Each of TRAM's phrases gets the likeliest of TRAM's techniques."""
    labels = {technique for passage in tram.train for technique in passage.techniques}
    answers = readers.default.read([Passage(each.text) for each in held_out])
    ours = [sorted(labels & each.techniques.keys(), key=each.techniques.get)[-1:] for each in answers]
    examples = [(passage.text, technique) for passage in tram.train for technique in passage.techniques]
    baseline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC())
    theirs = [[each] for each in baseline.fit(*zip(*examples, strict=True)).predict([each.text for each in held_out])]
    return [
        row(task, score_sets((set(own.techniques), set(answer)) for own, answer in zip(held_out, found, strict=True)))
        for task, found in (
            ("TRAM: a marked phrase's technique", ours),
            ("The same by TF-IDF and a linear SVM", theirs),
        )
    ]


def fact_score(gold: Sequence[Passage], steps: list[Stage]) -> Score:
    """Sentences are read alone, so facts about "the group" are left out. Ends must overlap, or be the same name."""
    counts: Counter[str] = Counter()
    for passage in gold:
        document = annotated(passage.text, steps)
        wanted = {passage.triple(link) for link in passage.links if link.head.kind != "referent"}
        found = set()
        for fact in document.facts if document else ():
            if fact.relation != "indicates" and fact.tail.kind != "technique":
                places = [Span(*document.source_span(end), "") for end in (fact.head, fact.tail)]
                head, tail = (next((e for e in passage.entities if e.overlap(own)), own) for own in places)
                found.add((passage.text[head.start : head.end], fact.relation, passage.text[tail.start : tail.end]))
        wanted, found = ({tuple(map(letters, each)) for each in triples} for triples in (wanted, found))
        counts.update(right=len(wanted & found), wanted=len(wanted), found=len(found))
    right, wanted, found = (counts[each] for each in ("right", "wanted", "found"))
    return Score(right / max(found, 1), right / wanted, 2 * right / (wanted + found), wanted)


def main(data: Path, graph: Path, part: str = "test") -> None:
    readers = readers_of(own_model(graph))
    with reading(graph, GRAPH) as db:
        corpora = report_corpora(db, data / "corpora")
        held_out = {name: getattr(split, part) for name, split in corpora.items()}
        answers = {
            name: readers.default.read([Passage(each.text) for each in held_out[name]])
            for name in ("cyner", "annoctr", "tram sentences")
        }
        steps = stages(db, readers)
        silent = readers.default._replace(read=lambda known: [replace(each, entities=[]) for each in known])
        sentences = score_techniques(held_out["tram sentences"], answers["tram sentences"], THRESHOLD)
        rows = [
            row("CyNER: entities", score_entities(held_out["cyner"], answers["cyner"])),
            row("AnnoCTR: entities", score_entities(held_out["annoctr"], answers["annoctr"])),
            *software_rows(data, "test" if part == "test" else "valid", steps),
            *technique_rows(corpora["tram"], held_out["tram"], readers),
            row("TRAM: techniques in every sentence of its reports", sentences),
            row("Facts that `read` keeps", fact_score(held_out["facts"], steps)),
            row("The same by names and patterns alone", fact_score(held_out["facts"], stages(db, Readers(silent)))),
        ]
    print_table(HEADER, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
