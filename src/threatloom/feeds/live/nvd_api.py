"""NVD's API: the records changed in a span of time, page by page, within its rate limit."""

from collections import deque
from datetime import datetime, timedelta

import msgspec

from threatloom.errors import DownloadError
from threatloom.feeds.live import clock
from threatloom.feeds.live.addresses import address, api_key
from threatloom.feeds.live.client import NO_TERMS, Terms
from threatloom.feeds.live.downloader import Downloader
from threatloom.ontology.times import stamp

PAGE_ROWS = 2000
RATE_PERIOD = timedelta(seconds=31)
"""NVD's 30 s, and one more because it counts a request when it arrives."""


class Window(msgspec.Struct):
    """A span of time, and how far its pages have been read."""

    start: datetime
    end: datetime
    index: int = 0
    total: int | None = None


class ShortfallError(DownloadError):
    """The API gave fewer records than it counted."""


class _Page(msgspec.Struct, rename="camel"):
    start_index: int
    total_results: int
    vulnerabilities: list[msgspec.Raw] = []


class NvdApi:
    def __init__(self, downloader: Downloader) -> None:
        self._downloader = downloader
        key = api_key("NVD_API_KEY")
        self._requests: deque[datetime] = deque(maxlen=50 if key else 5)
        self._terms = Terms({"apiKey": key} if key else {}, self._wait_turn, NO_TERMS.busy | {403})
        self.has_answered = False

    def load_page(self, window: Window) -> bool:
        """Load the window's next page and step past it. Return whether there is more."""
        page = self._page(window)
        rows = len(page.vulnerabilities)
        counted = max(page.total_results, window.total or 0)
        if page.start_index != window.index or (not rows and window.index < counted):
            raise ShortfallError(
                f"NVD's API gave {window.index} of the {counted} records changed between "
                f"{window.start:%Y-%m-%d} and {window.end:%Y-%m-%d}; sync again later"
            )
        # A record that changes again leaves the window, and those after it move up onto pages already read.
        left = counted - page.total_results
        window.index = max(window.index - left, 0) if left else window.index + rows
        window.total = page.total_results if window.total is None else min(window.total, page.total_results)
        self._downloader.sink.progress("nvd changes", window.index, page.total_results)
        return window.index < page.total_results

    def _page(self, window: Window) -> _Page:
        query: dict[str, str | int] = {
            "lastModStartDate": f"{stamp(window.start)}Z",
            "lastModEndDate": f"{stamp(window.end)}Z",
            "resultsPerPage": PAGE_ROWS,
            "startIndex": window.index,
        }
        url = address("THREATLOOM_NVD_API_URL").copy_merge_params(query)
        with self._downloader.fetch(url, terms=self._terms) as download:
            try:
                page = msgspec.json.decode(download.path.read_bytes(), type=_Page)
            except msgspec.DecodeError as error:
                raise DownloadError(f"{download.name} did not answer with a page of records: {error}") from error
            self.has_answered = True
            if page.vulnerabilities:
                self._downloader.load(download)
        return page

    def _wait_turn(self) -> None:
        if len(self._requests) == self._requests.maxlen:
            wait = self._requests[0] + RATE_PERIOD - clock.now()
            if wait > timedelta():
                clock.sleep(min(wait, RATE_PERIOD).total_seconds())
        self._requests.append(clock.now())
