"""From what the user names to documents, one at a time: files, folders, archives, URLs and news feeds."""

import io
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from threatloom.errors import DownloadError, InputError, ThreatloomError
from threatloom.extract.document import Source
from threatloom.extract.formats import is_feed, read_fragment, read_source
from threatloom.files import Document, documents, files_under, printable

MAX_BYTES = 64 * 1024**2
_WHOLE_STORY = 1000
"""A feed's summary of fewer characters is a teaser for its page."""


class Input(NamedTuple):
    name: str
    place: str
    """The same for every way of naming it, so that a new version replaces the old."""
    load: Callable[[], Source]
    """It raises the cause if there is no reading it."""


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def place_of(name: str) -> str:
    """A query may be what tells two pages apart, or a token, so only its digest is kept."""
    if not is_url(name):
        return printable(Path(name).expanduser().resolve())
    from threatloom.feeds.live.addresses import digest, parse, public

    url = parse(name, "an address").copy_with(fragment=None)
    return public(url) + f"?{digest(url)[:12]}" * bool(url.query)


def inputs(names: Sequence[str]) -> Iterator[Input]:
    """A name that leads nowhere is refused here and now, before anything is read."""
    if not names or "" in names:
        raise InputError("name a file, folder or URL to read")
    files = {name: files_under(Path(name).expanduser()) for name in names if not is_url(name)}
    for name in names:
        if is_url(name):
            place_of(name)
        elif not files[name]:
            raise InputError(f"{name} holds no files")
    return _each(names, files)


def _each(names: Sequence[str], files: dict[str, list[Path]]) -> Iterator[Input]:
    for name in names:
        if is_url(name):
            yield from _from_url(name)
        for file in files.get(name, ()):
            yield from _from_file(file, file == Path(name).expanduser())


def _from_file(path: Path, is_named: bool) -> Iterator[Input]:
    name, place = printable(path), place_of(str(path))
    try:
        for member in documents(path, name):
            within = place + member.name.removeprefix(name)
            try:
                content = _content(member)
            except InputError as error:
                yield Input(member.name, within, partial(_fail, error))
                continue
            if is_feed(content):
                yield from _entries(content, member.name, within, None)
            else:
                yield Input(member.name, within, partial(read_source, content, member.name, may_be_text=is_named))
    except InputError as error:
        yield Input(name, place, partial(_fail, error))


def _content(member: Document) -> bytes:
    content = io.BytesIO()
    for chunk in member.chunks():
        if content.tell() + len(chunk) > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        content.write(chunk)
    return content.getvalue()


def _from_url(address: str) -> Iterator[Input]:
    from threatloom.feeds.live.addresses import is_same_host, parse, public
    from threatloom.feeds.live.client import Client, Terms

    url, place = parse(address, "an address"), place_of(address)

    def on_the_same_host(other: Any) -> None:
        if not is_same_host(url, other):
            raise DownloadError(f"it leads away from the feed's host, to {other.host}")

    def page(link: str) -> Callable[[], Source] | None:
        """The user named this host, and a feed may not send a request to any other."""
        if not is_same_host(url, target := parse(link, "its link")):
            return None
        return lambda: read_source(
            client.read(target, Terms(check_address=on_the_same_host)), target.path, may_be_text=True
        )

    with closing(Client()) as client:
        try:
            content = client.read(url)
        except DownloadError as error:
            yield Input(public(url), place, partial(_fail, error))
            return
        if is_feed(content):
            yield from _entries(content, public(url), place, page, public(url))
        else:
            yield Input(public(url), place, partial(read_source, content, url.path, may_be_text=True))


def _entries(
    content: bytes, name: str, place: str, page: Callable[[str], Callable[[], Source] | None] | None, base: str = ""
) -> Iterator[Input]:
    import feedparser

    feed = feedparser.parse(
        io.BytesIO(content), response_headers={"content-location": base, "content-type": "application/xml"}
    )
    if feed.bozo and "encoding" not in type(feed.bozo_exception).__name__.lower():
        yield Input(
            name, place, partial(_fail, InputError("the feed is cut short or damaged, so entries may be missing"))
        )
    elif not feed.entries:
        yield Input(name, place, partial(_fail, InputError("the feed has no entries")))
    marking = f"{feed.feed.get('title', '')}\n{feed.feed.get('rights', '')}"
    for entry in feed.entries:
        link = entry.get("link", "")
        key = printable(entry.get("id") or link or entry.get("title", ""))
        yield Input(f"{name}#{key}", f"{place}#{key}", partial(_entry, entry, marking, page if is_url(link) else None))


def _entry(entry: Any, marking: str, page: Callable[[str], Callable[[], Source] | None] | None) -> Source:
    body = max((each.value for each in entry.get("content", ())), key=len, default="")
    summary, title = entry.get("summary", ""), re.sub("<[^>]*>", "", entry.get("title", ""))
    load = page(entry.link) if page and not body and len(summary) < _WHOLE_STORY else None
    source = load() if load else read_fragment(body or summary or title)
    moment = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    source.title = title or source.title
    source.published = time.strftime("%Y-%m-%d", moment) if moment else source.published
    source.margins += "\n".join(["", marking, *(tag.term or "" for tag in entry.get("tags", ()))])
    return source


def _fail(error: ThreatloomError) -> Source:
    raise error
