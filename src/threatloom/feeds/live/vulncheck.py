"""VulnCheck's KEV: its API trades the user's key for a short-lived link to an archive."""

import hashlib

import msgspec
from httpx import URL

from threatloom.errors import DownloadError, InputError
from threatloom.feeds.live.addresses import address, api_key, parse, public, require_secure
from threatloom.feeds.live.client import RefusedError, Terms
from threatloom.feeds.live.downloader import Downloader

_LOADED = "vulncheck:sha256"


class _Backup(msgspec.Struct):
    url: str
    sha256: str = ""


class _Backups(msgspec.Struct):
    data: list[_Backup]


def sync_vulncheck(downloader: Downloader) -> None:
    api = address("THREATLOOM_VULNCHECK_URL")
    backup = _latest(downloader, api)
    expected = backup.sha256.lower()
    if not expected or expected != downloader.sink.cursor(_LOADED):
        url = parse(backup.url, f"the link that {public(api)} gave")
        terms = Terms(check_address=lambda reached: require_secure(api, reached))
        with downloader.fetch(url, "vulncheck", terms) as download, download.path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
            if expected not in ("", found):
                raise DownloadError(f"{download.name} does not match its checksum; sync again later")
            downloader.load(download)
        downloader.sink.set_cursor(_LOADED, found)
    downloader.sink.mark_current("vulncheck")


def _latest(downloader: Downloader, api: URL) -> _Backup:
    if not (key := api_key("VULNCHECK_API_KEY")):
        raise InputError("it needs your key in VULNCHECK_API_KEY; to do without it, sync once with --feed no-vulncheck")
    try:
        backups = downloader.client.read_json(api, _Backups, "an archive", Terms({"Authorization": f"Bearer {key}"}))
    except RefusedError as error:
        if error.status in (401, 403):
            raise DownloadError(f"{error}; check that the key in VULNCHECK_API_KEY is still valid") from error
        raise
    if not backups.data:
        raise DownloadError(f"{public(api)} offers no archive; sync again later")
    return backups.data[0]
