"""Many small files, fetched side by side and packed as one archive, which the graph takes in one transaction."""

import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from threatloom.feeds.live.downloader import Downloader

T = TypeVar("T")

CONNECTIONS = 8


class Member(NamedTuple):
    name: str
    content: bytes


def load_batch(
    downloader: Downloader,
    name: str,
    items: Sequence[T],
    fetch: Callable[[T], Member | None],
    progress: Callable[[int], None],
) -> None:
    """`fetch` must check what it gets: in an archive, an error page would pass for a file of an unknown kind."""
    batch = downloader.folder / "batch.part"
    try:
        with zipfile.ZipFile(batch, "w") as archive, ThreadPoolExecutor(CONNECTIONS) as pool:
            try:
                for done, member in enumerate(pool.map(fetch, items), 1):
                    if member:
                        archive.writestr(*member)
                    progress(done)
            finally:
                pool.shutdown(cancel_futures=True)
        if archive.namelist():
            downloader.sink.load(batch, name)
    finally:
        batch.unlink(missing_ok=True)
