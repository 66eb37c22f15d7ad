"""The CVE list, from its GitHub releases: a baseline, then each day's changes."""

import re
import zipfile
from contextlib import suppress
from datetime import date, timedelta

import msgspec
from httpx import URL

from threatloom.errors import DownloadError
from threatloom.feeds.live.addresses import address
from threatloom.feeds.live.client import RefusedError
from threatloom.feeds.live.downloader import Download, Downloader

MAX_GAP = timedelta(days=60)
"""Past this, the baseline costs less than the deltas."""

_DAY = timedelta(days=1)
_NEXT_DAY = "cve:day"  # the first day whose changes are not all in the graph
_BASELINE = "cve:baseline"  # the one being downloaded, as TAG/ASSET
_DELTA = "cve:delta"  # the last hourly delta loaded, as TAG/ASSET


class _Asset(msgspec.Struct):
    name: str


class _Release(msgspec.Struct):
    tag_name: str
    assets: list[_Asset]

    def find(self, pattern: str) -> str | None:
        return next((f"{self.tag_name}/{asset.name}" for asset in self.assets if re.search(pattern, asset.name)), None)


def sync_cve_list(downloader: Downloader) -> None:
    sink = downloader.sink
    release = downloader.client.read_json(address("THREATLOOM_CVE_LATEST_URL"), _Release, "a release")
    today = _day_in(release.tag_name)
    day_is_over = release.tag_name.endswith("_at_end_of_day")
    until = today + _DAY if day_is_over else today
    day = date.fromisoformat(sink.cursor(_NEXT_DAY) or date.min.isoformat())
    if until - day <= MAX_GAP:
        day = _load_days(downloader, day, until)
    if until - day > _DAY:  # the first load, a long gap, or a day whose changes were never published
        day = _load_days(downloader, _load_baseline(downloader, release), until)
    hourly = release.find(r"_delta_CVEs_at_\d{4}Z\.zip$")
    if hourly and hourly != sink.cursor(_DELTA):
        _load_delta(downloader, hourly)
        sink.set_cursor(_DELTA, hourly)
    if day < until:
        sink.warn(f"cve: the changes of {day} are not published yet; a later sync will fetch them")
    elif not (hourly or day_is_over):
        sink.warn(f"cve: release {release.tag_name} lacks the day's changes; a later sync will fetch them")
    else:
        sink.mark_current("cve")


def _load_baseline(downloader: Downloader, release: _Release) -> date:
    """Return the day that it was made at the start of, which in a 0000Z release may be the day before."""
    # Every hour's release has a baseline at a new address, so a half-fetched one must be asked for by name.
    asset = downloader.sink.cursor(_BASELINE)
    if not (asset and downloader.can_resume(_url(asset))):
        today = _day_in(release.tag_name)
        last_hourly = f"cve_{today}_2300Z/{today}_all_CVEs_at_midnight.zip.zip"  # an end-of-day release has none
        asset = release.find(r"_all_CVEs_at_midnight(\.zip)+$") or last_hourly
        downloader.sink.set_cursor(_BASELINE, asset)
    day = _day_in(asset.rpartition("/")[2])
    with downloader.fetch(_url(asset), "cve baseline") as download:
        downloader.load(download)
    downloader.sink.set_cursor(_NEXT_DAY, day.isoformat())
    return day


def _load_days(downloader: Downloader, day: date, until: date) -> date:
    """Load whole days up to `until`, and return the first that is still to do."""
    while day < until:
        try:
            _load_delta(downloader, f"cve_{day}_at_end_of_day/{day}_delta_CVEs_at_end_of_day.zip")
        except RefusedError as error:
            if error.status == 404:
                break
            raise
        day += _DAY
        downloader.sink.set_cursor(_NEXT_DAY, day.isoformat())
    return day


def _load_delta(downloader: Downloader, asset: str) -> None:
    with downloader.fetch(_url(asset), "cve changes") as download:
        if not _is_empty_zip(download):  # as it is when nothing has changed since midnight
            downloader.load(download)


def _is_empty_zip(download: Download) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(download.path) as archive:
        return all(member.is_dir() for member in archive.infolist())
    return False


def _url(asset: str) -> URL:
    return address("THREATLOOM_CVE_RELEASES_URL", *asset.split("/"))


def _day_in(name: str) -> date:
    try:
        return date.fromisoformat(name.removeprefix("cve_")[:10])
    except ValueError as error:
        raise DownloadError(f"the CVE list's latest release has {name!r} where a dated name belongs") from error
