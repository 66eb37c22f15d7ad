"""NVD's bulk files: one for each year, and `modified`, each beside a .meta file with its checksum."""

import hashlib
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
from httpx import URL

from threatloom.errors import DownloadError, InputError
from threatloom.feeds.live import clock
from threatloom.feeds.live.addresses import address, public
from threatloom.feeds.live.client import RefusedError
from threatloom.feeds.live.downloader import Download, Downloader
from threatloom.feeds.live.failures import Failures
from threatloom.files import documents
from threatloom.ontology.times import utc

FIRST_YEAR = 2002
DAILY_RELOAD_BYTES = 64 * 1024**2
"""Most year files change every day. At this rate each is reloaded within a week of daily syncs."""

_TIMESTAMP = re.compile(rb'"timestamp"\s*:\s*"([^"]+)"')


class Meta(msgspec.Struct, frozen=True):
    sha256: str
    written: datetime
    size: int


class _Held(msgspec.Struct):
    """What the graph has of one year."""

    meta: Meta
    loaded: datetime
    is_reload: bool


class NvdFiles:
    def __init__(self, downloader: Downloader) -> None:
        self._downloader = downloader
        self._sink = downloader.sink
        self._years = [str(year) for year in range(clock.now().year, FIRST_YEAR - 1, -1)]

    def load_missing_years(self) -> datetime:
        """Finish the first load, and return the time up to which every year is complete."""
        failures = Failures()
        held = self._held()
        for year in self._years:
            with failures.of(year):
                if year not in held and (meta := self._year_meta(year)):
                    self._load_year(year, meta, is_reload=False)
        failures.raise_any()
        return min(year.meta.written for year in self._held().values())

    def reconcile(self, *, everything: bool = False) -> None:
        """Reload changed years, the longest held first: the API's windows are known to miss records."""
        failures = Failures()
        held = self._held()
        yesterday = clock.now() - timedelta(hours=20)  # less than a day, so that a daily job starts afresh
        spent = sum(year.meta.size for year in held.values() if year.is_reload and year.loaded > yesterday)
        for year in sorted(self._years, key=lambda year: held[year].loaded.timestamp() if year in held else 0):
            if spent >= DAILY_RELOAD_BYTES and not everything:
                break
            with failures.of(year):
                meta = self._year_meta(year)
                if meta and (year not in held or meta.sha256 != held[year].meta.sha256):
                    spent += meta.size
                    self._load_year(year, meta, is_reload=True)
        failures.raise_any()

    def load_modified(self) -> datetime:
        """Load the changes of the last eight days, and return when they end."""
        return self._load("modified", self._meta("modified")).written

    def _held(self) -> dict[str, _Held]:
        cursors = {year: self._sink.cursor(f"nvd:{year}") for year in self._years}
        return {year: msgspec.json.decode(cursor, type=_Held) for year, cursor in cursors.items() if cursor}

    def _load_year(self, year: str, meta: Meta, *, is_reload: bool) -> None:
        held = _Held(self._load(year, meta), clock.now(), is_reload)
        self._sink.set_cursor(f"nvd:{year}", msgspec.json.encode(held).decode())

    def _year_meta(self, year: str) -> Meta | None:
        try:
            return self._meta(year)
        except RefusedError as error:
            if error.status == 404 and f"{clock.now():%Y-%m}" == f"{year}-01":  # not published yet
                return None
            raise

    def _meta(self, name: str) -> Meta:
        url = _url(name, "meta")
        try:
            lines = self._downloader.client.read(url).decode("utf-8-sig").splitlines()
            fields = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
            return Meta(fields["sha256"].lower(), _moment(fields["lastModifiedDate"]), int(fields.get("gzSize", 0)))
        except (KeyError, ValueError) as error:
            raise DownloadError(f"{public(url)} is not one of NVD's checksum files") from error

    def _load(self, name: str, meta: Meta) -> Meta:
        with self._downloader.fetch(_url(name, "json.gz"), f"nvd {name}") as download:
            sha256, written = _examine(download)
            if sha256 != meta.sha256:
                meta = self._excuse(name, download, meta, sha256, written)
            self._downloader.load(download)
        return meta

    def _excuse(self, name: str, download: Download, meta: Meta, sha256: str, written: datetime | None) -> Meta:
        """A file and its checksum are not replaced at the same instant. Raise unless that explains a mismatch."""
        if (again := self._meta(name)).sha256 == sha256:
            return again
        if written and written > again.written + timedelta(hours=1):
            self._sink.warn(f"nvd: {download.name} is newer than its .meta file, so only gzip's checksum was verified")
            return Meta(sha256, meta.written, meta.size)
        raise DownloadError(f"{download.name} does not match the checksum in its .meta file; sync again later")


def _url(name: str, extension: str) -> URL:
    return address("THREATLOOM_NVD_FEEDS_URL", f"nvdcve-2.0-{name}.{extension}")


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(utc(text)).replace(tzinfo=UTC)


def _examine(download: Download) -> tuple[str, datetime | None]:
    """The SHA-256 of the uncompressed JSON, and when its envelope says that it was written."""
    digest, written = hashlib.sha256(), None
    try:
        for document in documents(download.path, download.name):
            if found := _TIMESTAMP.search(document.head.partition(b'"vulnerabilities"')[0]):
                with suppress(ValueError):
                    written = _moment(found[1].decode())
            for chunk in document.chunks():
                digest.update(chunk)
    except InputError as error:
        raise DownloadError(f"{download.name}: {error}") from error
    return digest.hexdigest(), written
