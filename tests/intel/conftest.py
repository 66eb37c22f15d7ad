import sqlite3
from contextlib import closing

import pytest

from threatloom.graph.fusion import actors, flaws


@pytest.fixture
def db(tmp_path):
    """The graph that `load` writes."""
    (tmp_path / "store").mkdir(exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "store" / "graph.db")) as connection:
        yield connection


@pytest.fixture
def merges(load, db):
    """Load documents, and return what the resolvers then propose."""

    def merges(*documents):
        load(*documents)
        proposals = [*flaws.propose(db), *actors.propose(db)]
        assert all(proposal.evidence and 0.5 < proposal.confidence <= 1 for proposal in proposals)
        return {proposal.node: proposal.into for proposal in proposals}

    return merges


@pytest.fixture
def edges(db):
    """The edges in force, each with its confidence and TLP."""
    query = """SELECT heads.key, relation, tails.key, confidence, tlp FROM claim JOIN node AS heads ON heads.id = head
               JOIN node AS tails ON tails.id = tail WHERE retired IS NULL"""
    return lambda: {row[:3]: row[3:] for row in db.execute(query)}
