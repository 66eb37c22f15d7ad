"""What the tests of the five catalogue readers share."""

import codecs
import io
import json
import os
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st

from threatloom.errors import InputError
from threatloom.files import HEAD_BYTES, Document, documents
from threatloom.ontology.ids import kind_of
from threatloom.ontology.records import Broken, Scores, Snapshot
from threatloom.ontology.schema import RELATIONS

quickly = settings(derandomize=True, max_examples=150, deadline=None, database=None)
with_and_without_mark = [b"", codecs.BOM_UTF8]


def document(content, name="feed"):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return Document(name, stream.read(HEAD_BYTES), stream)


def read(reader, content, name="feed"):
    source = document(content, name)
    assert reader.recognises(source.head)
    items = list(reader.parse(source))
    for item in items:
        assert_sound(item)
    return items


def real(pattern):
    """The unpacked content of the one real file that matches."""
    (path,) = Path(os.environ["THREATLOOM_DATA"]).glob(pattern)
    (content,) = [found.read() for found in documents(path)]
    return content


def by_node(snapshot):
    return {record.node: record for record in snapshot.records}


def edges(snapshot, relation=None):
    claims = (claim for record in snapshot.records for claim in record.claims)
    return {(c.head, c.relation, c.tail) for c in claims if c.tail and relation in (None, c.relation)}


def fact_of(record, name):
    return next((json.loads(claim.value) for claim in record.claims if claim.relation == name), None)


def assert_sound(item):
    if isinstance(item, Snapshot):
        assert len(by_node(item)) == len(item.records) > 0
        claims = [(claim.head, claim.relation, claim.tail) for record in item.records for claim in record.claims]
        assert len(set(claims)) == len(claims)
        for head, relation, tail in edges(item):
            assert kind_of(head) in RELATIONS[relation].heads
            assert kind_of(tail) in RELATIONS[relation].tails
    elif isinstance(item, Scores):
        assert len({row[0] for row in item.rows}) == len(item.rows) > 0
        assert all(0 <= number <= 1 for row in item.rows for number in row[1:] if number is not None)
    else:
        assert isinstance(item, Broken)
        assert item.record and item.reason


@st.composite
def damaged(draw, text):
    content = text.encode()
    pieces = st.sampled_from([b"", b'"', b",", b"\n", b"\r", b"\0", b"\xff", b"9", b"-", b"null", b"<", b"x", b" "])
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        content = content[:start] + draw(pieces) + content[start + draw(st.sampled_from([0, 1, 1, 4, 30])) :]
    return content


def assert_sound_or_refused(reader, content):
    try:
        items = list(reader.parse(document(content)))
    except InputError as error:
        assert str(error)
    else:
        assert not all(isinstance(item, Broken) for item in items)
        for item in items:
            assert_sound(item)
