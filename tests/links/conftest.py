"""A made-up world in which a flaw's words give away its weakness, and its product line's members go together."""

import random
import shutil

import pytest
import torch

from made import cve, match, nvd, write
from threatloom import Threatloom
from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH
from threatloom.infer.links.graph import LinkGraph, Node
from threatloom.infer.links.learn.corpus import Corpus
from threatloom.infer.links.stated import read_graph
from threatloom.infer.links.training import train_links

FAULTS = {
    "CWE-79": "Cross-site scripting lets strangers inject markup",
    "CWE-89": "SQL injection lets strangers query databases",
    "CWE-787": "Heap overflow lets strangers corrupt memory",
    "CWE-22": "Directory traversal lets strangers fetch files",
}
LINES = ["anvil", "bellows", "chisel", "drill", "easel", "funnel", "gimlet", "hammer", "ingot", "jigsaw"]


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """The path of a graph of 120 flaws, one published each day from 1 January 2020 to the 28th and round again."""
    folder, chance, records = tmp_path_factory.mktemp("world"), random.Random(0), []
    for number in range(120):
        weakness, line = chance.choice(list(FAULTS)), chance.choice(LINES)
        products = [match(f"a:acme:{line}_{edition}") for edition in ("server", "client", "agent")]
        text = f"{FAULTS[weakness]} in Acme {line}."
        published = f"2020-01-{number % 28 + 1:02}T12:00:00.000"
        records.append(cve(f"CVE-2020-{1000 + number}", *products, cwes=[weakness], text=text, published=published))
    loom = Threatloom(folder / "graph.db")
    assert loom.sync(write(folder / "nvd.json", nvd(*records))).failures == []
    return loom.db


@pytest.fixture
def own_world(world, loom):
    """A copy that `load` adds to."""
    loom.db.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(world, loom.db)
    return loom.db


@pytest.fixture(scope="session")
def whole(world):
    """The world as arrays, with a few words for each weakness in place of the catalogue's."""
    with reading(world, GRAPH) as db:
        nodes, triples = read_graph(db)
    nodes |= {weakness: Node("weakness", "", fault.partition(" lets")[0]) for weakness, fault in FAULTS.items()}
    graph = LinkGraph.of(nodes, triples)
    return graph, Corpus([nodes[each] for each in graph.ids])


@pytest.fixture(scope="session")
def train():
    def train(graph, folder, *method, progress=lambda _: None, **options):
        with reading(graph, GRAPH) as db:
            return train_links(db, folder, *method, progress=progress, **options)

    return train


@pytest.fixture(scope="session")
def models(world, train, tmp_path_factory):
    """The folder and report of the default method, and of one embedding."""
    folders = {method: tmp_path_factory.mktemp(method) for method in ("fused", "transe")}
    return {method: (folder, train(world, folder, method)) for method, folder in folders.items()}
