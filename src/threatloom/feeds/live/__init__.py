"""Downloading: the live feeds, and files or mirrors at an address. What arrives is handed to a `Sink`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from threatloom.errors import InputError
from threatloom.feeds.live.addresses import parse
from threatloom.feeds.live.catalogues import sync_attack, sync_file, sync_kev
from threatloom.feeds.live.cve_list import sync_cve_list
from threatloom.feeds.live.downloader import Downloader, open_downloader
from threatloom.feeds.live.failures import Failures
from threatloom.feeds.live.mirror import sync_address
from threatloom.feeds.live.nvd import sync_nvd
from threatloom.feeds.live.osv import DEFAULT_ECOSYSTEMS, OTHER_ECOSYSTEMS, sync_ecosystem, sync_osv
from threatloom.feeds.live.sink import Sink

__all__ = ["FEEDS", "Sink", "sync_live", "sync_url"]

_Sync = Callable[[Downloader], None]

# Small and useful first, so that a sync that is stopped early has already given the most.
FEEDS: dict[str, _Sync] = {
    "kev": sync_kev,
    "epss": partial(sync_file, feed="epss"),
    "cwe": partial(sync_file, feed="cwe"),
    "capec": partial(sync_file, feed="capec"),
    "attack": sync_attack,
    "nvd": sync_nvd,
    "osv": sync_osv,
    "cve": sync_cve_list,
}
_ECOSYSTEMS = (*DEFAULT_ECOSYSTEMS, *OTHER_ECOSYSTEMS)


def sync_live(sink: Sink, downloads: Path, feeds: Sequence[str] = ()) -> dict[str, str]:
    """Update the named feeds, or all of them, and return why each one that failed did."""
    chosen = _choose(feeds)
    failures = Failures()
    with open_downloader(sink, downloads) as downloader:
        for name, sync in chosen.items():
            with failures.of(name):
                sync(downloader)
    return failures.reasons


def sync_url(sink: Sink, downloads: Path, url: str) -> None:
    """Load the file at an address, or every file below it if it is a folder's listing."""
    address = parse(url, "the address to sync from")
    with open_downloader(sink, downloads) as downloader:
        sync_address(downloader, address)


def _choose(names: Sequence[str]) -> dict[str, _Sync]:
    if not names:
        return FEEDS
    known = FEEDS | {f"osv:{name}": partial(sync_ecosystem, ecosystem=name) for name in _ECOSYSTEMS}
    spellings = {name.lower() for name in known}
    for name in names:
        if name.lower().startswith("osv:") and name.lower() not in spellings:
            raise InputError(f"OSV has no ecosystem {name[4:]!r}; choose from {', '.join(_ECOSYSTEMS)}")
        if name.lower() not in spellings:
            raise InputError(f"there is no feed {name!r}; choose from {', '.join(FEEDS)} or osv:ECOSYSTEM")
    wanted = {name.lower() for name in names}
    return {name: sync for name, sync in known.items() if name.lower() in wanted}
