"""The addresses that records cite, reduced so that two citations of one page meet."""

import re

import msgspec

from threatloom.ontology.facts import Reference

_references = msgspec.json.Decoder(list[Reference]).decode
_ARCHIVED = re.compile(r"^https?://web\.archive\.org/web/[^/]+/")


def page_key(url: str) -> str:
    address = _ARCHIVED.sub("", url.lower()) if "archive.org" in url else url.lower()
    return address.partition("//")[2].lstrip("/").removeprefix("www.").rstrip("/.,;)")


def pages(references: bytes) -> set[str]:
    """The pages in the value of a `references` fact."""
    return {page_key(reference.url) for reference in _references(references)}
