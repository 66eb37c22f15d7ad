"""Decisions as an OpenVEX 0.2.0 document."""

import hashlib

import msgspec

from threatloom.graph.user_store import Decision
from threatloom.ontology import vex
from threatloom.ontology.times import now
from threatloom.release import __version__

# OpenVEX has no field for a statement's own author or expiry, so they travel in its notes.
NOTES = "Decided by {author}{until}."


def openvex_document(decisions: list[Decision]) -> dict[str, object]:
    today = now()[:10]
    standing = [d for d in decisions if d.status == "not_affected" and (d.expires or today) >= today]
    statements = [_statement(decision) for decision in standing]
    return {
        "@context": vex.CONTEXT,
        "@id": f"urn:threatloom:vex:{hashlib.sha256(msgspec.json.encode(statements)).hexdigest()}",
        "author": ", ".join(sorted({decision.author for decision in standing})) or "Threatloom",
        "timestamp": now() + "Z",
        "version": 1,
        "tooling": f"Threatloom {__version__}",
        "statements": statements,
    }


def _statement(decision: Decision) -> dict[str, object]:
    product = vex.to_product(vex.ASSET, decision.asset)
    if decision.asset == "*" and decision.component.startswith("pkg:"):
        product = vex.to_product(vex.COMPONENT, decision.component)
    elif decision.component:
        product["subcomponents"] = [vex.to_product(vex.COMPONENT, decision.component)]
    statement = {
        "vulnerability": {"name": decision.vulnerability},
        "timestamp": (decision.made or now()) + "Z",
        "products": [product],
        "status": "not_affected",
        "justification": decision.justification,
        "impact_statement": decision.reason,
        "status_notes": NOTES.format(
            author=decision.author, until=f", until {decision.expires}" if decision.expires else ""
        ),
    }
    return {key: value for key, value in statement.items() if value}
