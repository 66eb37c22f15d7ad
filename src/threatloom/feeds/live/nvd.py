"""Keeping NVD current: its year files first, then its API, with the files again for what the API misses."""

from datetime import datetime, timedelta

import msgspec

from threatloom.errors import DownloadError
from threatloom.feeds.live import clock
from threatloom.feeds.live.client import RefusedError
from threatloom.feeds.live.downloader import Downloader
from threatloom.feeds.live.failures import FAULTS, Failures
from threatloom.feeds.live.nvd_api import NvdApi, ShortfallError, Window
from threatloom.feeds.live.nvd_files import NvdFiles
from threatloom.feeds.live.sink import Sink

MAX_WINDOW = timedelta(days=120)
POLL_INTERVAL = timedelta(hours=2)
OVERLAP = timedelta(hours=1)
"""Asked for again, because a file takes time to write and this machine's clock may be ahead of NVD's."""
MODIFIED_COVERS = timedelta(days=7)
MODIFIED_IS_STALE = timedelta(days=1)

_THROUGH = "nvd:through"  # every change up to this time is in the graph
_WINDOW = "nvd:window"  # the window being read, if a sync stopped in one
_POLLED = "nvd:polled"


def sync_nvd(downloader: Downloader) -> None:
    sink, files, api = downloader.sink, NvdFiles(downloader), NvdApi(downloader)
    failures = Failures()
    if cursor := sink.cursor(_THROUGH):
        through = datetime.fromisoformat(cursor)
        with failures.of("year files"):
            files.reconcile()
    else:
        through = files.load_missing_years()
        _advance(sink, through)
    polled = sink.cursor(_POLLED)
    if polled and timedelta() <= clock.now() - datetime.fromisoformat(polled) < POLL_INTERVAL:
        sink.warn("nvd: its API was not asked for changes, because NVD allows that once in two hours")
    else:
        with failures.of("changes"):
            _catch_up(sink, files, api, through)
            sink.mark_current("nvd")
    failures.raise_any()


def _catch_up(sink: Sink, files: NvdFiles, api: NvdApi, through: datetime) -> None:
    try:
        _poll(sink, api, through)
    except DownloadError as error:
        if api.has_answered or (isinstance(error, RefusedError) and error.status == 404):
            raise  # it is up; a 404 is how it turns down a request or a key, which the user must hear of
        try:
            _use_modified(sink, files, through)
        except FAULTS as second:
            raise DownloadError(f"{error}; its modified feed failed too: {second}") from second
        sink.warn(f"nvd: used its modified feed, because {error}")


def _poll(sink: Sink, api: NvdApi, through: datetime) -> None:
    now = clock.now()
    start = min(through, now) - OVERLAP
    if unfinished := sink.cursor(_WINDOW):
        start = _load_window(sink, api, msgspec.json.decode(unfinished, type=Window))
    while start < now:
        start = _load_window(sink, api, Window(start, min(start + MAX_WINDOW, now)))
    sink.set_cursor(_POLLED, now.isoformat())


def _load_window(sink: Sink, api: NvdApi, window: Window) -> datetime:
    try:
        while api.load_page(window):
            sink.set_cursor(_WINDOW, msgspec.json.encode(window).decode())
    except (ShortfallError, RefusedError):
        sink.set_cursor(_WINDOW, "")  # the same page would fail again, so the next sync starts the window anew
        raise
    _advance(sink, window.end)
    return window.end


def _use_modified(sink: Sink, files: NvdFiles, through: datetime) -> None:
    written = files.load_modified()
    if clock.now() - written > MODIFIED_IS_STALE:
        raise DownloadError(f"it has not been rewritten since {written:%Y-%m-%d}")
    if written - through > MODIFIED_COVERS:
        files.reconcile(everything=True)
    _advance(sink, max(through, written))


def _advance(sink: Sink, through: datetime) -> None:
    sink.set_cursor(_WINDOW, "")
    sink.set_cursor(_THROUGH, through.isoformat())
