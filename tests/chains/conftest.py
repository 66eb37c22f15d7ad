import shutil

import pytest
import yaml

import chained
import made
from threatloom import Threatloom


@pytest.fixture(scope="session")
def synced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chains")
    files = [made.write(folder / "feeds" / f"{number}", feed) for number, feed in enumerate(chained.feeds())]
    assert Threatloom(folder / "store" / "graph.db").sync(files).failures == []
    return folder / "store"


@pytest.fixture
def graph(synced, loom):
    shutil.copytree(synced, loom.db.parent)


@pytest.fixture
def network(graph, tmp_path):
    """Write a network file. By default the internet reaches the dmz, and that the core."""

    def write(*assets, targets=("ledger",), **reach):
        reach = reach or {"internet": ["dmz"], "dmz": ["core"]}
        text = yaml.dump({"assets": list(assets), "reach": reach, "targets": list(targets)}, Dumper=yaml.CSafeDumper)
        return made.write(tmp_path / "network.yaml", text)

    return write
