"""An address that the user gives: one file, or a folder that a web server lists."""

import re
from collections import deque
from contextlib import suppress
from html.parser import HTMLParser

from httpx import URL, InvalidURL

from threatloom.errors import DownloadError, InputError
from threatloom.feeds.live.addresses import is_same_host, public
from threatloom.feeds.live.client import MAX_READ_BYTES
from threatloom.feeds.live.downloader import Download, Downloader
from threatloom.feeds.live.failures import Failures

MAX_DEPTH = 8
MAX_ENTRIES = 100_000

_HTML = re.compile(rb"(?i)(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(!doctype html|html|head|body|title|h1|pre|ul|a)[\s>]")
_EMPTY_LISTING = re.compile(r"<title>(Index of|Directory listing for) /")
"""How a folder with no files differs from an error page."""


def sync_address(downloader: Downloader, url: URL) -> None:
    with downloader.fetch_changed(url, _label(url)) as download:
        if not download:
            return
        if not _is_listing(download):
            downloader.load(download)
            downloader.remember(url, download)
            return
        entries = _entries(url, download)
    if not entries:
        raise InputError(f"{public(url)} is an empty folder")
    _walk(downloader, download.url.join("."), entries)


def _walk(downloader: Downloader, root: URL, entries: list[URL]) -> None:
    failures = Failures()
    queue = deque((entry, 1) for entry in entries)
    seen = set(entries)
    with failures.of(public(root)):
        while queue:
            if len(seen) > MAX_ENTRIES:
                raise DownloadError(f"it lists more than {MAX_ENTRIES} files; sync its folders one by one")
            url, depth = queue.popleft()
            with failures.of(url.path):
                found = [entry for entry in _visit(downloader, root, url) if entry not in seen]
                if found and depth > MAX_DEPTH:
                    raise DownloadError(f"it is more than {MAX_DEPTH} folders deep; sync it by its own address")
                seen.update(found)
                queue.extend((entry, depth + 1) for entry in found)
    failures.raise_any()


def _visit(downloader: Downloader, root: URL, url: URL) -> list[URL]:
    """Offer a file to the graph, or return what a folder holds."""
    with downloader.fetch_changed(url, _label(url)) as download:
        if not download:
            return []
        if _is_listing(download):
            if not _is_below(download.url, root):
                raise DownloadError("it redirects out of the folder")
            return _entries(url, download)
        if _is_html(download) and not url.path.lower().endswith((".html", ".htm")):
            raise DownloadError("the server sent a web page in place of the file")
        if downloader.sink.offer(download.path, download.name):
            downloader.remember(url, download)
    return []


def _label(url: URL) -> str:
    return url.path.rpartition("/")[2]


def _is_html(download: Download) -> bool:
    with download.path.open("rb") as file:
        return bool(_HTML.match(file.read(4096)))


def _is_listing(download: Download) -> bool:
    return download.url.path.endswith(("/", "/index.html")) and _is_html(download)


def _is_below(url: URL, folder: URL) -> bool:
    """Hidden names are left out as in a local folder, and with them a ".." that percent-encoding has disguised."""
    inside = url.path.removeprefix(folder.path)
    return is_same_host(folder, url) and url.path.startswith(folder.path) and inside != "" and "/." not in f"/{inside}"


def _entries(asked: URL, listing: Download) -> list[URL]:
    if listing.path.stat().st_size > MAX_READ_BYTES:
        raise DownloadError(f"{listing.name} is larger than the limit of {MAX_READ_BYTES >> 20} MiB for a listing")
    folder = listing.url.join(".")
    parser = _Links(folder)
    page = listing.path.read_text("utf-8", errors="replace")
    parser.feed(page)
    userinfo = asked.userinfo if is_same_host(asked, folder) else b""
    below = (link for link in parser.links if not link.query and _is_below(link, folder))  # a query sorts the listing
    entries = sorted({link.copy_with(userinfo=userinfo, fragment=None) for link in below}, key=str)
    if not (entries or _EMPTY_LISTING.search(page)):
        raise InputError(f"{listing.name} is a web page that lists no files")
    return entries


class _Links(HTMLParser):
    def __init__(self, folder: URL) -> None:
        super().__init__()
        self._folder = folder
        self.links: list[URL] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (href := dict(attrs).get("href")):
            with suppress(InvalidURL, ValueError):
                self.links.append(self._folder.join(href))
