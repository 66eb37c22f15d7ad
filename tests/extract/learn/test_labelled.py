import json

import pytest

from threatloom.errors import InputError
from threatloom.extract.learn.corpora.labelled import part_of
from threatloom.extract.learn.corpora.own import read_labelled
from threatloom.extract.learn.corpora.tagged import read_conll

TEXT = "Reed, not Reedy, ran Marsh Kit."
ENTITIES = [
    {"id": 1, "label": "actor", "start_offset": 0, "end_offset": 4},
    {"id": 2, "label": "tool", "start_offset": 21, "end_offset": 30},
]


def triples(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text, newline="")
    return [(each.text, [each.triple(link) for link in each.links]) for each in read_labelled(tmp_path)]


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.jsonl": json.dumps(
                {"text": TEXT, "triples": [{"head": "reed", "relation": "Uses", "tail": "Marsh  Kit"}]}
            )
        },
        {
            "a.jsonl": json.dumps(
                {"text": TEXT, "entities": ENTITIES, "relations": [{"from_id": 1, "to_id": 2, "type": "uses"}]}
            )
        },
        {"a.csv": f'sentence,head,relation,tail\n"{TEXT}",Reed,uses,Marsh Kit\n'},
        {"a.csv": f"\ufeffOur labels\r\n\r\nHead;Relation;Tail;Text\r\n;;;\r\n Reed ;USES;Marsh Kit;{TEXT}\r\n"},
        {"a.txt": TEXT, "a.ann": "T1\tactor 0 4\tReed\nT2\ttool 21 30\tMarsh Kit\nR1\tuses Arg1:T1 Arg2:T2\n"},
    ],
)
def test_each_format_gives_the_same_triple(tmp_path, files):
    assert triples(tmp_path, files) == [(TEXT, [("Reed", "uses", "Marsh Kit")])]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "sentence,head,relation,tail\nReed ran,Reed,uses,Marsh\n"}, "row 2: .* the words 'Marsh'"),
        ({"a.csv": "sentence,head,relation,tail\nReed ran,Reed,uses,\n"}, "row 2: .*tail"),
        ({"a.csv": "head,relation,tail\nReed,uses,Marsh\n"}, "a column named sentence"),
        ({"a.jsonl": '{"text": "a"}\n{"text": '}, "line 2"),
        ({"a.jsonl": json.dumps({"text": "Reed", "entities": ENTITIES})}, "outside the text"),
        ({"a.ann": "T1\tactor 0 4\tReed\n"}, "no .txt file"),
        ({"a.txt": "Just a report."}, "no labelled triple"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        triples(tmp_path, files)


def test_ladders_markers_and_the_wrapping_of_its_empty_pairs_are_removed(tmp_path):
    rows = ["<e1>Reed</e1> hit <e2>Peru </e2>today", "[CLS] <e1>Reed</e1> hit Peru <e2>today</e2> [SEP]"]
    files = {f"{part}_sentence.json": json.dumps([row]) for part, row in zip(("train", "test"), rows, strict=True)}
    files |= {"train_label_id.json": "[2]", "test_label_id.json": "[0]"}
    assert triples(tmp_path, files) == [("Reed hit Peru today", [("Reed", "targets", "Peru")])]


def test_a_text_keeps_its_part_however_it_is_spaced():
    assert all(part_of(f"Reed ran {n}.") == part_of(f" reed  RAN {n}") for n in range(50))
    assert 760 < [part_of(str(n)) for n in range(1000)].count(0) < 840


def test_tagged_tokens_become_text_with_spans():
    [passage] = read_conll("Marsh B-M\nKit I-M\n( O\nReed B-M\n) O\n. O\n\n", {"M": "malware"})
    assert passage.text == "Marsh Kit (Reed)."
    assert [passage.text[each.start : each.end] for each in passage.entities] == ["Marsh Kit", "Reed"]
