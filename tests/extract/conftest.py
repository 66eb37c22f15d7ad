import pytest

import made
from report_files import CATALOGUE, FAMILIES
from threatloom import Threatloom
from threatloom.extract.document import Source
from threatloom.extract.model.readers import readers_of
from threatloom.extract.pipeline import annotate, stages
from threatloom.extract.results import results_of


@pytest.fixture(scope="session")
def catalogued(tmp_path_factory):
    """A graph of made-up actors and malware, for reading only."""
    folder = tmp_path_factory.mktemp("catalogued")
    loom = Threatloom(folder / "graph.db")
    report = loom.sync([made.write(folder / "attack.json", CATALOGUE), made.write(folder / "misp.json", FAMILIES)])
    assert (report.failures, report.skipped) == ([], [])
    return loom


@pytest.fixture(scope="session")
def extract(catalogued):
    """What a dry run finds in a text."""
    with catalogued._reading() as db:
        steps = stages(db, readers_of(None))
        yield lambda text: results_of("text", annotate(Source(text), steps))[0]
