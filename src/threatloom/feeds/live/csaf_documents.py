"""Fetching one CSAF document, and checking that it is whole and public."""

import hashlib
import re

import msgspec
from httpx import URL

from threatloom.feeds.live.addresses import public
from threatloom.feeds.live.client import Client, MisshapenError, RefusedError, decode
from threatloom.feeds.live.csaf_listings import Entry
from threatloom.feeds.live.csaf_providers import PUBLIC_LABELS, Provider, resolve

_CHECKSUM = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*([0-9a-f]{128}|[0-9a-f]{64})(?:\s|$)")


class _Tlp(msgspec.Struct):
    label: str = ""


class _Distribution(msgspec.Struct):
    tlp: _Tlp | None = None


class _Header(msgspec.Struct):
    csaf_version: str
    distribution: _Distribution | None = None


class _Document(msgspec.Struct):
    document: _Header


def fetch_document(client: Client, provider: Provider, listing: URL, entry: Entry) -> bytes | None:
    """None if its own label restricts it. CSAF 2.0 requires no label, and a public listing then vouches for it."""
    url = resolve(listing, entry.link)
    content = client.read(provider.signed_in(url), provider.terms)
    header = decode(content, _Document, f"{public(url)} is not a CSAF document").document
    tlp = header.distribution.tlp if header.distribution else None
    if tlp and tlp.label.upper() not in ("", *PUBLIC_LABELS):
        return None
    if expected := _checksum(client, provider, [resolve(listing, link) for link in entry.hashes]):
        algorithm = hashlib.sha512 if len(expected) == 128 else hashlib.sha256
        if algorithm(content).hexdigest() != expected:
            raise MisshapenError("it does not match its checksum")
    return content


def _checksum(client: Client, provider: Provider, urls: list[URL]) -> str:
    for url in urls:
        try:
            content = client.read(provider.signed_in(url), provider.terms)
        except RefusedError:  # object stores answer 403 for what they lack
            continue
        if found := _CHECKSUM.match(content):  # and Microsoft's server has answered 200
            return found[1].decode().lower()
    return ""
