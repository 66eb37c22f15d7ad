"""MISP's galaxies: the clusters that name actors, malware and tools, one file each."""

from threatloom.feeds.live.addresses import address
from threatloom.feeds.live.choices import is_wanted
from threatloom.feeds.live.downloader import Downloader
from threatloom.feeds.live.failures import Failures

# fmt: off
DEFAULT_CLUSTERS = (
    "threat-actor", "microsoft-activity-group", "ransomware", "tool", "rat", "backdoor", "botnet", "exploit-kit",
    "stealer",
)
# fmt: on
CLUSTERS = (*DEFAULT_CLUSTERS, "malpedia")
"""Malpedia's is not for commercial use."""


def sync_misp(downloader: Downloader) -> None:
    failures = Failures()
    for cluster in CLUSTERS:
        if is_wanted(downloader.sink, f"misp:{cluster}", by_default=cluster in DEFAULT_CLUSTERS):
            with failures.of(cluster):
                sync_cluster(downloader, cluster)
    failures.raise_any()


def sync_cluster(downloader: Downloader, cluster: str) -> None:
    downloader.update(address("THREATLOOM_MISP_URL", f"{cluster}.json"), f"misp {cluster}")
    downloader.sink.mark_current(f"misp-{cluster}")
