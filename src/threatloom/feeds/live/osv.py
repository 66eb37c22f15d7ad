"""OSV, one ecosystem at a time: its whole archive first, then the records that have changed."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

import msgspec
from httpx import URL

from threatloom.errors import DownloadError
from threatloom.feeds.live import clock
from threatloom.feeds.live.addresses import address, public
from threatloom.feeds.live.batches import Member, load_batch
from threatloom.feeds.live.choices import is_wanted
from threatloom.feeds.live.client import Client, RefusedError, decode, http_date
from threatloom.feeds.live.downloader import Download, Downloader
from threatloom.feeds.live.failures import Failures
from threatloom.ontology.ecosystems import part_of
from threatloom.ontology.times import stamp, utc

# fmt: off
DEFAULT_ECOSYSTEMS = (
    "npm", "PyPI", "Go", "Maven", "NuGet", "RubyGems", "crates.io", "Packagist", "Hex", "Pub", "SwiftURL",
    "Debian", "Ubuntu", "Alpine", "Red Hat", "Rocky Linux", "AlmaLinux", "SUSE", "openSUSE", "Wolfi", "Chainguard",
)
OTHER_ECOSYSTEMS = (
    "Alpaquita", "Android", "Azure Linux", "BellSoft Hardened Containers", "Bitnami", "CleanStart", "CRAN", "Echo",
    "GHC", "GIT", "GitHub Actions", "Hackage", "Julia", "Linux", "Mageia", "MinimOS", "opam", "openEuler", "OSS-Fuzz",
    "VSCode",
)
# fmt: on
ECOSYSTEMS = (*DEFAULT_ECOSYSTEMS, *OTHER_ECOSYSTEMS)

MAX_SINGLE_RECORDS = 1000
"""When more have changed, the archive is fetched instead."""
EXPORT_TIME = timedelta(hours=1)
"""An archive may lack what changed while it was being written."""


class _Record(msgspec.Struct):
    id: str


def sync_osv(downloader: Downloader) -> None:
    """The default ecosystems, and any other that this graph has been synced with, unless they were stopped."""
    sink, failures = downloader.sink, Failures()
    for ecosystem in ECOSYSTEMS:
        by_default = ecosystem in DEFAULT_ECOSYSTEMS or bool(sink.cursor(_cursor(ecosystem)))
        if is_wanted(sink, f"osv:{ecosystem}", by_default=by_default):
            with failures.of(ecosystem):
                sync_ecosystem(downloader, ecosystem)
    failures.raise_any()


def sync_ecosystem(downloader: Downloader, ecosystem: str) -> None:
    since = downloader.sink.cursor(_cursor(ecosystem))
    if not (since and _load_changes(downloader, ecosystem, since)):
        _load_archive(downloader, ecosystem)
    downloader.sink.mark_current("osv", part_of(ecosystem))


def _load_archive(downloader: Downloader, ecosystem: str) -> None:
    url = _url(ecosystem, "all.zip")
    with downloader.fetch_changed(url, f"osv {ecosystem}") as download:
        if download:
            downloader.load(download)
            written = http_date(download.headers.get("Last-Modified", "")) or clock.now()
            downloader.sink.set_cursor(_cursor(ecosystem), stamp(written - EXPORT_TIME))
            downloader.remember(url, download)


def _load_changes(downloader: Downloader, ecosystem: str, since: str) -> bool:
    """Return False if it takes the archive: too much has changed, or the server lacks the list or a record."""
    url = _url(ecosystem, "modified_id.csv")
    try:
        with downloader.fetch_changed(url, "") as download:
            if download:
                changes = _changes(download, since)
                if len(changes) > MAX_SINGLE_RECORDS:
                    return False
                if changes:
                    _load_records(downloader, ecosystem, list(changes))
                    downloader.sink.set_cursor(_cursor(ecosystem), max(changes.values()))
                downloader.remember(url, download)
    except RefusedError as error:
        if error.status == 404:
            return False
        raise
    return True


def _changes(download: Download, since: str) -> dict[str, str]:
    """When each record changed, for those that did after `since`."""
    fault = DownloadError(f"{download.name} is not a list of times and ids")
    try:
        rows = (line.split(",") for line in download.path.read_text("utf-8-sig").splitlines() if line)
        times = {record: utc(time) for time, record in rows}
    except ValueError as error:
        raise fault from error
    if not times:
        raise fault
    return {record: time for record, time in times.items() if time > since}


def _load_records(downloader: Downloader, ecosystem: str, ids: Sequence[str]) -> None:
    load_batch(
        downloader,
        public(_url(ecosystem)),
        ids,
        partial(_record, downloader.client, ecosystem),
        lambda done: downloader.sink.progress(f"osv {ecosystem} changes", done, len(ids)),
    )


def _record(client: Client, ecosystem: str, record: str) -> Member:
    url = _url(ecosystem, f"{record}.json")
    content = client.read(url)
    decode(content, _Record, f"{public(url)} is not an OSV record")
    return Member(f"{record}.json", content)


def _url(*below: str) -> URL:
    return address("THREATLOOM_OSV_URL", *below)


def _cursor(ecosystem: str) -> str:
    return f"osv:{ecosystem}"
