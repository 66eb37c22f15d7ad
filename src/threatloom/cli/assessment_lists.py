"""Each part of an assessment in full, as a table and as rows of CSV."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from threatloom.assess.report import Action, Assessment, AssetSummary, Cleared, Finding, Gone, System, Unchecked
from threatloom.cli.terminal import Cell, columns, heading, wrapped
from threatloom.graph.user_store import Decision
from threatloom.ontology.times import now
from threatloom.ontology.wording import counted, some


class Change(Struct):
    change: str
    asset: str
    component: str
    version: str
    vulnerability: str
    first_seen: str
    age_days: int
    kev_due: str | None
    owner: str | None
    reason: str


class Held(Struct):
    decision: int
    status: str
    asset: str
    component: str
    vulnerability: str
    author: str
    expires: str | None
    reason: str


def listing(result: Assessment, part: str) -> tuple[type[Struct], Sequence[Struct], Callable[[], list[str]]]:
    """The shape of a part's rows, the rows, and how to draw them."""
    shape, rows, draw = _PARTS[part]
    found = rows(result)
    return shape, found, lambda: draw(found) if found else ["None."]


def decisions_table(decisions: list[Decision]) -> list[str]:
    def state(decision: Decision) -> str:
        if decision.withdrawn:
            return f"withdrawn {decision.withdrawn[:10]}"
        return (
            f"{'expired' if decision.expires < now()[:10] else 'until'} {decision.expires}" if decision.expires else ""
        )

    rows = [
        (f"#{d.id}", d.vulnerability, d.status, state(d), f"on {d.asset}", d.component, f"{d.author}: {d.reason}")
        for d in decisions
    ]
    return columns(rows, indent="", whole=True) or ["No decisions."]


def _findings(findings: list[Finding]) -> list[str]:
    lines = []
    for f in findings:
        lines.append(heading(f"{f.vulnerability}  {f.verdict}  {f.component} {f.version} on {f.asset}", f.title))
        lines += wrapped(f.why_ranked + (f"; due {f.kev_due}" if f.kev_due else ""), "  rank:  ")
        lines += wrapped(f.why_matched, "  match: ") + wrapped(f.how_to_fix, "  fix:   ")
        lines += wrapped(f.reopened, "  again: ") if f.reopened else []
    return lines


def _actions(actions: list[Action]) -> list[str]:
    lines = []
    for number, a in enumerate(actions, 1):
        lines.append(heading(f"{number}. {a.component} {some(a.versions)}".rstrip() + f": {a.action}", a.owner or ""))
        lines += wrapped(some(a.assets, 12), "   on:     ")
        lines += wrapped(f"{counted(len(a.vulnerabilities), 'flaw')}: {some(a.vulnerabilities, 6)}", "   flaws:  ")
        lines += wrapped(a.why + (f"; due {a.kev_due}" if a.kev_due else ""), "   worst:  ")
        lines += wrapped(a.doubt, "   unsure: ") if a.doubt else []
        if a.on_branch:
            lines += wrapped(
                f"{a.on_branch} stays on the installed branch, and clears {a.on_branch_clears}", "   or:     "
            )
    return lines


def _table(row: Callable[[Any], Sequence[Cell]]) -> Callable[[Sequence[Any]], list[str]]:
    return lambda rows: columns(list(map(row, rows)), indent="", whole=True)


def _changes(result: Assessment) -> list[Change]:
    if not result.changes:
        return []
    current: list[tuple[str, Finding | Gone, str]]
    current = [("new" if f.change == "new" else "still open", f, f.reopened or "") for f in result.findings]
    gone: list[tuple[str, Finding | Gone, str]] = [("fixed", g, g.reason) for g in result.changes.fixed]
    gone += [("not rescanned", g, g.reason) for g in result.changes.not_rescanned]
    return [
        Change(
            change, f.asset, f.component, f.version, f.vulnerability, f.first_seen, f.age_days, f.kev_due, f.owner, why
        )
        for change, f, why in sorted(current, key=lambda entry: entry[0]) + gone
    ]


def _held(result: Assessment) -> list[Held]:
    return [
        Held(
            d.decision,
            d.status,
            d.finding.asset,
            d.finding.component,
            d.finding.vulnerability,
            d.author,
            d.expires,
            d.reason,
        )
        for d in result.decided
    ]


def _system_row(s: System) -> Sequence[Cell]:
    return (
        f"{s.component} {s.version}",
        some(s.assets, 5),
        f"{len(s.vulnerabilities):,} flaws",
        s.reason,
        some(s.exploited, 10),
    )


def _asset_row(a: AssetSummary) -> Sequence[Cell]:
    scanned = f"scanned {a.scanned}" if a.scanned else "undated" if a.files else "never scanned"
    counts = f"{a.checked:,} of {a.components:,} checked", f"{a.affected:,} affected", f"{a.possible:,} possible"
    return (
        a.name,
        a.owner or "",
        a.zone or "",
        a.value or "",
        scanned,
        a.coverage,
        *counts,
        "not in the table" * (a.listed is False),
    )


def _change_row(c: Change) -> Sequence[Cell]:
    due = f"due {c.kev_due}" if c.kev_due else ""
    return c.change, c.vulnerability, c.asset, f"{c.component} {c.version}", counted(c.age_days, "day"), due, c.reason


def _held_row(h: Held) -> Sequence[Cell]:
    until = f"until {h.expires}" if h.expires else ""
    return f"#{h.decision}", h.vulnerability, h.status, until, h.asset, h.component, f"{h.author}: {h.reason}"


_PARTS: dict[str, tuple[type[Struct], Callable[[Assessment], Sequence[Any]], Callable[[Any], list[str]]]] = {
    "findings": (Finding, lambda r: r.findings, _findings),
    "plan": (Action, lambda r: r.actions, _actions),
    "confirm": (Action, lambda r: r.confirm, _actions),
    "no-fix": (Action, lambda r: r.no_fix, _actions),
    "systems": (System, lambda r: r.systems, _table(_system_row)),
    "assets": (AssetSummary, lambda r: r.assets, _table(_asset_row)),
    "changes": (Change, _changes, _table(_change_row)),
    "decided": (Held, _held, _table(_held_row)),
    "cleared": (
        Cleared,
        lambda r: r.cleared,
        _table(lambda c: (c.vulnerability, c.asset, f"{c.component} {c.version}", c.reason)),
    ),
    "unchecked": (
        Unchecked,
        lambda r: r.unchecked,
        _table(lambda u: (u.asset or "", u.component or "", u.version or "", u.reason)),
    ),
}
