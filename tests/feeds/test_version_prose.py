import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogues import quickly
from threatloom.feeds.version_prose import MAX_TEXT, read_prose, unreadable
from threatloom.ontology.facts import Span


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("< 1.2", [Span(before="1.2")]),
        ("<=v1.2", [Span(through="1.2")]),
        ("> 1.2", [Span(after="1.2")]),
        ("= 1.2", [Span("1.2")]),
        (">= 1.0, < 1.4", [Span(since="1.0", before="1.4")]),
        (">=1.0-rc-1 <=1.4", [Span(since="1.0-rc-1", through="1.4")]),
        (">= 1.0, < 1.4, >= 2.0, < 2.1", [Span(since="1.0", before="1.4"), Span(since="2.0", before="2.1")]),
        ("1.0 and prior", [Span(through="1.0")]),
        ("Ver.1.0 and earlier versions.", [Span(through="1.0")]),
        ("1.0 or later", [Span(since="1.0")]),
        ("1.0 and later and prior to 1.4", [Span(since="1.0", before="1.4")]),
        ("before version 3", [Span(before="3")]),
        ("All versions < V4.1", [Span(before="4.1")]),
        ("prior to 4.1 SP2", [Span(before="4.1 SP2")]),
        ("up to 4.1", [Span(through="4.1")]),
        ("up to and including 4.1", [Span(through="4.1")]),
        ("up to but not including 4.1", [Span(before="4.1")]),
        ("2.x", [Span("2.*")]),
        ("2.4.x before 2.4.7", [Span(since="2.4", before="2.4.7")]),
        ("1.0 - 1.4", [Span(since="1.0", through="1.4")]),
        ("1.0.2-1.4.0", [Span(since="1.0.2", through="1.4.0")]),
        ("1.0 through 1.4.x", [Span(since="1.0", through="1.4.*")]),
        ("from 1.0 to 1.4", [Span(since="1.0", through="1.4")]),
        ("1.0, 1.1 and 2.0", [Span("1.0"), Span("1.1"), Span("2.0")]),
        ("before 1.2.5 and 2.0.1", [Span(before="1.2.5"), Span(before="2.0.1")]),
        ("1.2.5, 2.0.1 and below", [Span(through="1.2.5"), Span(through="2.0.1")]),
        ("Gate 8.6.x.x: 8.6.0.4 and below", [Span(since="8.6", through="8.6.0.4")]),
        ("Acme Gate before 4.5", [Span(before="4.5")]),
        ("all versions", [Span()]),
        (r"15.2\(4\)m3", [Span("15.2(4)m3")]),
    ],
)
def test_reads_prose(text, spans):
    assert list(read_prose(text, "Acme Gate")) == spans


@pytest.mark.parametrize(
    "version", ["15.2(4)M3", "21.4R3-S5", "10.2.9-h1", "13.1-49.15", "8u201", "1.0.2zd", "h5.1.7", "r43p0", "1:2.3-4"]
)
def test_leaves_vendor_spellings_intact(version):
    assert read_prose(version) == (Span(version),)
    assert read_prose(f"before {version}") == (Span(before=version),)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "n/a",
        "see the advisory",
        "XQ9380",
        "Other Product 1.2",
        "1.2 without the March patch",
        "not 1.2",
        "fixed in 1.2",
        "2.0 through 1.4",
        ">= 3.0, 3.5",
        "1.2 1.3",
        "1.*.3",
        "before 3f9c2ab17d04",
    ],
)
def test_does_not_guess(text):
    assert read_prose(text, "Acme Gate") == ()


def test_model_numbers_are_not_versions():
    assert read_prose("Gate 1800 and 2800", "Acme Gate 1800 and 2800") == ()


def test_long_text_is_cut_and_costs_little():
    started = time.process_time()
    for piece in ("1.", "1, ", "< ", "1(", "a", " ", "1 sp"):
        assert read_prose(piece * 240 + "!") == read_prose(piece * 100_000 + "!") == ()
        assert len(unreadable(piece * 100_000).text) <= MAX_TEXT
    assert time.process_time() - started < 2


@quickly
@given(st.lists(st.sampled_from(["1.2", "3.x", "v4", "<", ">=", ",", "and", "prior", "to", "-", "all", "*"])))
def test_a_span_is_one_version_or_one_range(words):
    for span in read_prose(" ".join(words)):
        assert not (span.version and (span.since or span.after or span.before or span.through))
        assert not (span.before and span.through)
        assert "*" not in span.since + span.after + span.before
