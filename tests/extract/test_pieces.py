import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threatloom.extract.model.card import SHIPPED, load_model
from threatloom.extract.model.pieces import WINDOW, Cutter, batch_of
from threatloom.extract.model.words import Words
from threatloom.extract.versions import versions_of

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)
WORDS = st.sampled_from(["the", "Wyrmlock", ".", ",", "1.2.3", "9f" * 32, "\u653b", "\u200b", "hxxp://a[.]example/b"])


@pytest.fixture(scope="module")
def cutter():
    return Cutter(load_model(SHIPPED)[1]["tokenizer"].tobytes().decode())


@QUICK
@given(st.lists(st.tuples(st.lists(WORDS, min_size=1, max_size=9), st.integers(1, 90)), min_size=1, max_size=3))
def test_every_word_of_a_long_text_is_found_in_its_window(cutter, texts):
    cuts = [cutter.cut(Words.of(" ".join(words * times))) for words, times in texts]
    batch = batch_of(cuts)
    assert batch.pieces.shape[1] < WINDOW + 80
    for cut, places in zip(cuts, batch.words, strict=True):
        assert len(cut.places) == len(cut.words.texts)
        for word, (first, last, _) in zip(cut.words.texts, places, strict=False):
            assert batch.pieces.ravel()[first : last + 1].tolist() == cutter.cut(Words.of(word)).windows[0][0][1:-1]


@pytest.mark.parametrize(
    ("after", "versions"),
    [
        (" before 2.4.1 allows", ["before 2.4.1"]),
        (" versions 11.0.19 and earlier, 15.006 and earlier have", ["11.0.19 and earlier", "15.006 and earlier"]),
        (" 2010 Service Pack 2 is", ["2010 Service Pack 2"]),
        (" 7.0.0 through 7.0.16 and 7.2.x", ["7.0.0 through 7.0.16 and 7.2.x"]),
        (" (v3.1)", ["v3.1"]),
        (" since 2019", []),
        (" 64-bit hosts", []),
        (" was hit 3 times", []),
    ],
)
def test_versions_follow_their_name(after, versions):
    text = "Relay" + after
    assert [text[start:end] for _, start, end in versions_of(text, [5])] == versions


@QUICK
@given(st.lists(st.sampled_from(["1.2", "v3", "before", "and", "to", ",", "(", ")", "x", "SP1", "-"]), max_size=30))
def test_versions_lie_apart_and_before_the_next_name(words):
    first = "Relay " + " ".join(words)
    text, done = f"{first} Gate {' '.join(words)}", 5
    for name_end, start, end in versions_of(text, [5, len(first) + 5]):
        assert done <= start < end and any(map(str.isdigit, text[start:end]))
        assert (name_end == 5) == (end <= len(first))
        done = end
