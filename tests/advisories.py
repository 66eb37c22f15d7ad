"""What the tests of the CVE and OSV readers share."""

import json

import msgspec

from catalogues import document
from threatloom.errors import InputError
from threatloom.feeds.formats import read_document
from threatloom.ontology.facts import Scope
from threatloom.ontology.records import Broken


def read(reader, content):
    source = document(content if isinstance(content, str | bytes) else json.dumps(content))
    assert reader.recognises(source.head)
    return list(reader.parse(source))


def facts(record, name):
    return [json.loads(claim.value) for claim in record.claims if claim.relation == name]


def tails(record, relation):
    return [claim.tail for claim in record.claims if claim.relation == relation]


def scopes(record):
    claims = (claim for claim in record.claims if claim.relation in ("affects", "does_not_affect"))
    return {claim.tail: msgspec.json.decode(claim.value, type=list[Scope]) for claim in claims}


def assert_items_or_refusal(reader, content):
    try:
        items = list(reader.parse(document(content)))
    except InputError as error:
        assert str(error)
        return
    for item in items:
        assert (item.record and item.reason) if isinstance(item, Broken) else len(set(item.claims)) == len(item.claims)
    if reader.recognises(document(content).head):  # and the store's own checks refuse nothing more
        assert list(map(type, read_document(document(content)))) == list(map(type, items))


def places(value):
    """Each container and key within decoded JSON."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def with_each_value_replaced(record):
    for container, key in list(places(record)):
        kept = container[key]
        for wrong in (None, 7, 1.5, "", "?", [], [None], {}, {"a": 1}, True):
            container[key] = wrong
            yield json.dumps(record)
        container[key] = kept
