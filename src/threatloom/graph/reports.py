"""Putting read reports into the graph, giving them back to a rebuilt one, and taking them out."""

import hashlib
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from threatloom.graph.user_reports import KeptReport, Said, UserReports, user_reports
from threatloom.graph.writer import Writer
from threatloom.ontology.facts import Sighting
from threatloom.ontology.records import REPORTS, Claim, Record, edge, fact
from threatloom.ontology.times import utc

Outcome = Literal["added", "updated", "unchanged"]


def keep_report(writer: Writer, store: UserReports, report: KeptReport, place: str) -> Outcome:
    """The user's file comes first: if the process dies before the graph commits, the next sync replays it."""
    held = store.get(report.id)
    replaced = store.put(report, place)
    for earlier in replaced:
        writer.put_part(REPORTS, earlier, [])
    writer.put_part(REPORTS, report.id, _records(report))
    writer.commit()
    return "unchanged" if held == report else "updated" if held or replaced else "added"


def drop_report(writer: Writer, store: UserReports, report: str) -> None:
    store.remove(report)
    writer.put_part(REPORTS, report, [])
    writer.commit()


def replay_reports(graph: Path, writer: Writer) -> int:
    """Return how many records the graph lacked. None is taken away: it may have been copied without the user's file."""
    with user_reports(graph) as store:
        reports = filter(None, map(store.get, store.ids()))
        added = sum(writer.put_part(REPORTS, report.id, _records(report)) for report in reports)
    writer.commit()
    return added


def _records(report: KeptReport) -> list[Record]:
    """Their `published` stays empty, since inference takes the newest such day for the date of the feeds."""

    def extracted(claim: Claim, said: Said | None = None) -> Claim:
        public = report.published if report.published and report.tlp == "clear" else None
        claim = replace(claim, basis="extracted", tlp=report.tlp, public=public)
        return replace(claim, confidence=said.confidence, evidence=said.sentence) if said else claim

    details = {"published": report.published or "not given", "marking": f"TLP:{report.tlp.upper()}"}
    claims = [extracted(fact(report.id, "details", details))]
    claims += [extracted(edge(said.head, said.relation, said.tail), said) for said in report.facts]
    for said in report.exploited:
        seen = Sighting("exploited", f"extracted from {report.id}", report.published, "", True, said.sentence)
        claims.append(extracted(fact(said.head, "sighting", replace(seen, tlp=report.tlp)), said))
    edition = hashlib.sha256(msgspec.json.encode(report)).hexdigest()[:16]
    own = Record(REPORTS, report.id, utc(report.published), name=report.title, edition=edition, key=report.id)
    return [replace(own, claims=claims), *(replace(own, node=node, name=name) for node, name in report.names.items())]
