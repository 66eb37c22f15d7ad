"""Running the resolvers, and storing what they agree on."""

import sqlite3
from itertools import chain

from threatloom.graph.fusion import actors, flaws, products
from threatloom.graph.fusion.proposal import Proposal


def resolve_entities(db: sqlite3.Connection) -> None:
    """Work every merge out again, so that the result depends only on what the graph holds now."""
    proposals = {each.node: each for each in chain(products.propose(db), flaws.propose(db), actors.propose(db))}
    db.execute("DELETE FROM merge")
    db.executemany(
        "INSERT INTO merge VALUES (?, ?, ?, ?)", filter(None, (_followed(p, proposals) for p in proposals.values()))
    )


def _followed(proposal: Proposal, proposals: dict[str, Proposal]) -> Proposal | None:
    """The same proposal, straight into the end of its chain; None for a cycle."""
    passed = {proposal.node}
    while onward := proposals.get(proposal.into):
        if onward.node in passed:
            return None
        passed.add(onward.node)
        evidence = f"{proposal.evidence}; and for {onward.node}: {onward.evidence}"
        proposal = Proposal(proposal.node, onward.into, round(proposal.confidence * onward.confidence, 3), evidence)
    return proposal
