import json
import random
import string

import pytest

SYLLABLES = ["ka", "zor", "mi", "vex", "tul", "ny", "bro", "qua"]
WORDINGS = [
    ("{a} deployed {m} last week.", [("a", "uses", "m")]),
    ("{m} was dropped by {a} in {c}.", [("a", "uses", "m"), ("a", "targets", "c")]),
    ("{a} struck banks in {c} again.", [("a", "targets", "c")]),
    ("{a} is unlike {m} in most ways.", []),
]
KINDS = {"a": "actor", "m": "malware", "c": "location"}


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Sentences of four wordings about made-up names, as JSON Lines."""
    chance, lines = random.Random(1), []
    for _ in range(200):
        names = {key: "".join(chance.sample(SYLLABLES, 3)).title() for key in "am"}
        names["c"] = chance.choice(["Peru", "Kenya", "Nepal"])
        text, facts = chance.choice(WORDINGS)
        triples = [
            {"head": names[h], "relation": r, "tail": names[t], "head_kind": KINDS[h], "tail_kind": KINDS[t]}
            for h, r, t in facts
        ]
        lines.append(json.dumps({"text": text.format(**names), "triples": triples}))
    path = tmp_path_factory.mktemp("labelled") / "labelled.jsonl"
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny BERT that has learned nothing."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({word.strip(".") for text, _ in WORDINGS for word in text.split() if "{" not in word})
    letters = [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *words, *letters]
    folder = tmp_path_factory.mktemp("encoder")
    BertTokenizer({piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def untrained_parser():
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("tagger").add_label("NN")
    nlp.add_pipe("parser").add_label("dep")
    nlp.initialize()
    return nlp


@pytest.fixture
def parser(monkeypatch, untrained_parser):
    monkeypatch.setattr("threatloom.extract.learn.parser._spacy", lambda: untrained_parser)
