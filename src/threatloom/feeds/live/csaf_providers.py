"""Finding a CSAF provider's metadata, and from it the public listings and the hosts that may be asked.

See section 7 of CSAF 2.0 and 2.1.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import msgspec
from httpx import URL, InvalidURL

from threatloom.errors import DownloadError
from threatloom.feeds.live.addresses import OutOfBoundsError, is_same_host, public, require_secure
from threatloom.feeds.live.client import Client, MisshapenError, RefusedError, Terms

PUBLIC_LABELS = ("WHITE", "CLEAR")

_METADATA = "provider-metadata.json"
_SECURITY_TXT_FIELD = re.compile(r"(?im)^CSAF:[ \t]*(\S+)")
_CLOSED_FOLDER = re.compile(r"(?i)[/_-](green|amber|amber.strict|red)/?$")
"""CSAF 2.0 gives a directory no label, but has each label's documents in a folder of their own."""


class _Located(msgspec.Struct):
    url: str
    tlp_label: str = ""


class _Rolie(msgspec.Struct):
    feeds: list[_Located] = []


class _Distribution(msgspec.Struct):
    rolie: _Rolie | None = None
    directory_url: str = ""  # 2.0
    directory: _Located | None = None  # 2.1


class _Metadata(msgspec.Struct):
    distributions: list[_Distribution]
    canonical_url: str = ""


class Listing(NamedTuple):
    url: URL
    is_rolie: bool


@dataclass(frozen=True)
class Provider:
    asked: URL
    """The user's own address, which decides whether http will do, and holds any password."""
    listings: list[Listing]
    hosts: frozenset[bytes]

    @property
    def terms(self) -> Terms:
        return Terms(check_address=self._check_address)

    def signed_in(self, url: URL) -> URL:
        return _signed_in(self.asked, url)

    def _check_address(self, url: URL) -> None:
        require_secure(self.asked, url)
        if url.netloc not in self.hosts:
            raise OutOfBoundsError(f"{url.netloc.decode()} is not a host that the provider's metadata names")


def discover(client: Client, asked: URL) -> Provider:
    """`asked` is the metadata's address, its folder's, or the root of a site."""
    terms = Terms(check_address=partial(require_secure, asked))
    if asked.path != "/":
        url = asked.copy_with(path=asked.path + _METADATA) if asked.path.endswith("/") else asked
        return _provider(client, asked, url, terms)
    misses = []
    for url in _candidates(client, asked, terms):
        try:
            return _provider(client, asked, url, terms)
        except (RefusedError, MisshapenError, OutOfBoundsError) as error:
            misses.append(str(error))
    raise DownloadError(
        f"found no CSAF provider by the well-known path or security.txt ({'; '.join(misses)}); "
        f"name the address of its {_METADATA}"
    )


def resolve(base: URL, link: str) -> URL:
    try:
        url = base.join(link.strip())
        return url.copy_with(userinfo=b"", fragment=None)
    except (InvalidURL, ValueError) as error:
        raise MisshapenError(f"{public(base)} has a link that is not an address") from error


def _candidates(client: Client, site: URL, terms: Terms) -> Iterator[URL]:
    yield site.copy_with(path=f"/.well-known/csaf/{_METADATA}")
    for path in ("/.well-known/security.txt", "/security.txt"):
        try:
            text = client.read(site.copy_with(path=path), terms).decode("utf-8-sig", "replace")
        except (RefusedError, OutOfBoundsError):
            continue
        yield from (_signed_in(site, resolve(site, link)) for link in _SECURITY_TXT_FIELD.findall(text)[:10])


def _provider(client: Client, asked: URL, url: URL, terms: Terms) -> Provider:
    metadata = client.read_json(url, _Metadata, "a CSAF provider", terms)
    listings = list(dict.fromkeys(found for each in metadata.distributions for found in _listings(url, each)))
    if not listings:
        raise DownloadError(f"{public(url)} lists nothing as TLP:WHITE or TLP:CLEAR")
    named = (url, resolve(url, metadata.canonical_url), *(listing.url for listing in listings))
    return Provider(asked, listings, frozenset(each.netloc for each in named))


def _listings(base: URL, distribution: _Distribution) -> Iterator[Listing]:
    for feed in distribution.rolie.feeds if distribution.rolie else ():
        if feed.tlp_label.upper() in PUBLIC_LABELS:
            yield Listing(resolve(base, feed.url), is_rolie=True)
    directory = distribution.directory or _Located(distribution.directory_url)
    label = directory.tlp_label.upper()
    if directory.url and (label in PUBLIC_LABELS if label else not _CLOSED_FOLDER.search(directory.url)):
        yield Listing(resolve(base, f"{directory.url.strip().rstrip('/')}/changes.csv"), is_rolie=False)


def _signed_in(asked: URL, url: URL) -> URL:
    return url.copy_with(userinfo=asked.userinfo) if asked.userinfo and is_same_host(asked, url) else url
