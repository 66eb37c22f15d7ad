"""Loading the documents that a CSAF listing shows as new or revised, a batch at a time.

Each document has a cursor of its own. One time for the whole listing would miss documents, because the times are
those that the authors wrote: CISA gives a whole day's advisories the same one, and they may lie in the past.
"""

import hashlib
from functools import partial

from httpx import URL

from threatloom.errors import DownloadError
from threatloom.feeds.live.addresses import OutOfBoundsError, public
from threatloom.feeds.live.batches import Member, load_batch
from threatloom.feeds.live.client import MisshapenError, RefusedError
from threatloom.feeds.live.csaf_documents import fetch_document
from threatloom.feeds.live.csaf_listings import Entry, read_entries
from threatloom.feeds.live.csaf_providers import Listing, Provider
from threatloom.feeds.live.downloader import Downloader
from threatloom.feeds.live.failures import Failures
from threatloom.ontology.wording import counted

BATCH = 100


def load_changes(downloader: Downloader, name: str, provider: Provider, listing: Listing) -> bool:
    """Return whether the graph now holds every public document of the listing."""
    url = provider.signed_in(listing.url)
    with downloader.fetch_changed(url, "", provider.terms) as download:
        if not download:
            return True
        entries = read_entries(download, is_rolie=listing.is_rolie)
    changes = _Changes(downloader, name, provider, listing.url)
    changes.load(entries)
    if changes.restricted:
        downloader.sink.warn(f"{name}: left out {counted(len(changes.restricted), 'document')} not marked as public")
    changes.failures.raise_any()
    if unusable := changes.unusable.reasons:
        # A provider's few stale checksums and dead links can last for months, and would fail every sync meanwhile.
        if len(unusable) == len(entries):
            changes.unusable.raise_any()
        downloader.sink.warn(
            f"{name}: left out {counted(len(unusable), 'document')} until the next sync: {changes.unusable.summary()}"
        )
        return False
    downloader.remember(url, download)
    return True


class _Changes:
    def __init__(self, downloader: Downloader, name: str, provider: Provider, listing: URL) -> None:
        self._downloader = downloader
        self._name = name
        self._provider = provider
        self._listing = listing
        self._folder = public(listing.join("."))
        self.restricted: list[Entry] = []
        self.unusable = Failures()
        """Documents that are gone, damaged, or on a host that is not asked."""
        self.failures = Failures()

    def load(self, entries: list[Entry]) -> None:
        due = [entry for entry in entries if entry.updated not in self._loaded_times(entry)]
        for start in range(0, len(due), BATCH):
            batch = due[start : start + BATCH]
            with self.failures.of(f"the batch from {self._label(batch[0])}"):
                progress = partial(self._progress, start, len(due))
                load_batch(self._downloader, public(self._listing), batch, self._fetch, progress)
                for entry in batch:
                    if not (self._label(entry) in self.failures.reasons or self._label(entry) in self.unusable.reasons):
                        self._remember(entry)
            if all(self._label(entry) in self.failures.reasons for entry in batch):
                break  # the provider is down, or has had enough of us

    def _fetch(self, entry: Entry) -> Member | None:
        try:
            content = fetch_document(self._downloader.client, self._provider, self._listing, entry)
        except DownloadError as error:
            is_gone = isinstance(error, RefusedError) and error.status in (404, 410)
            is_unusable = is_gone or isinstance(error, MisshapenError | OutOfBoundsError)
            (self.unusable if is_unusable else self.failures).reasons[self._label(entry)] = str(error)
            return None
        if content is None:
            self.restricted.append(entry)
            return None
        # Flat, because a member under ".well-known" would count as hidden.
        return Member(self._label(entry).replace("/", "_").lstrip("._"), content)

    def _progress(self, start: int, total: int, done: int) -> None:
        self._downloader.sink.progress(self._name, start + done, total)

    def _loaded_times(self, entry: Entry) -> list[str]:
        times = self._downloader.sink.cursor(self._cursor(entry))
        return [] if times is None else times.split("|")

    def _remember(self, entry: Entry) -> None:
        # The last two, because a ROLIE feed and a directory may list one document, and disagree on its time.
        times = [*self._loaded_times(entry)[-1:], entry.updated]
        self._downloader.sink.set_cursor(self._cursor(entry), "|".join(times))

    def _cursor(self, entry: Entry) -> str:
        link = entry.link if "://" in entry.link else self._folder + entry.link
        return f"csaf:{hashlib.sha256(link.encode()).hexdigest()[:24]}"

    def _label(self, entry: Entry) -> str:
        """Its link, without the folder of the listing, or a query that may hold a token."""
        return entry.link.partition("?")[0].removeprefix(self._folder)
