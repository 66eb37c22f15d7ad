import pytest

from threatloom.extract.learn.corpora.labelled import Split, letters
from threatloom.extract.learn.corpora.own import read_labelled
from threatloom.extract.learn.default import report_corpora
from threatloom.extract.learn.scores import score_entities, score_techniques, score_triples
from threatloom.extract.model.passage import Passage
from threatloom.extract.model.readers import readers_of

pytestmark = pytest.mark.real_data


@pytest.fixture(scope="module")
def corpora(mirror, data):
    with mirror._reading() as db:
        return report_corpora(db, data / "corpora")


@pytest.mark.parametrize(("name", "texts"), [("hacker", 3535), ("acti", 908)])
def test_a_corpus_is_read_whole_and_no_text_is_in_two_parts(data, name, texts):
    passages = read_labelled(data / "corpora" / name)
    train, _, test = Split.by((each.text, each) for each in passages)
    assert len(passages) == texts
    assert not {letters(each.text) for each in train} & {letters(each.text) for each in test}


def test_nothing_in_ladders_text_gives_its_labels_away(data):
    passages = read_labelled(data / "corpora" / "ladder")
    assert 3400 < sum(len(each.links) for each in passages) <= 3555
    assert not [each.text for each in passages if any(mark in each.text for mark in ("<e1>", "[CLS]", "[SEP]"))]


def test_our_labels_still_find_their_sentences(corpora):
    """They are keyed by digests, so a change in how sentences are cut would lose them."""
    assert sum(map(len, corpora["facts"])) > 3700


def test_the_shipped_model_keeps_its_validation_scores(corpora):
    read = readers_of(None).default.read
    cyner, tram, facts = (corpora[name].validation for name in ("cyner", "tram", "facts"))
    assert score_entities(cyner, read([Passage(each.text) for each in cyner])).f1 > 0.73
    assert score_techniques(tram, read([Passage(each.text) for each in tram]), 0.5).precision > 0.8
    links = score_triples(facts, read([Passage(each.text, each.entities) for each in facts]), 0)
    assert links.precision > 0.85
    assert links.recall > 0.4
