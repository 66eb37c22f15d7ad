"""The first screen of `assess`: a short plan, then what is unsure and what was not checked, sized to the terminal."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest

from msgspec import Struct

from threatloom.assess.advice import NO_FIX
from threatloom.assess.report import Action, Assessment, Unchecked
from threatloom.cli.terminal import Cell, columns, heading, size, wrapped
from threatloom.ontology.wording import counted, some

_MOST_ACTIONS = 10
_MOST_OTHERS = 3
_NO_OWNER = "(no owner)"
_ASSET_GAPS = {
    "never-scanned": "never scanned",
    "stale-scan": "with a stale scan",
    "uncredentialed": "scanned only from outside",
    "findings-only": "with only a scanner's findings",
    "empty": "with no software listed",
}
_COMPONENT_GAPS = {
    "unreadable": "unreadable",
    "unknown-product": "that no feed names",
    "unknown-source": "of unknown source package",
    "uncovered": "without advisories",
    "no-version": "with no version",
    "unordered-version": "with an odd version",
    "patch-level": "with no patch level",
}


class _Section(Struct):
    title: str
    part: str
    """What to give `--list` for all of it."""
    rows: list[Sequence[Cell]]
    total: int
    urgent: int
    """How many of the rows come before any other section's ordinary ones."""
    shown: int = 1


def first_screen(result: Assessment) -> list[str]:
    summary = _summary(result)
    sections = [
        section for section in (*_findings_sections(result), _gaps_section(result, _feed_gap(result))) if section.rows
    ]
    return _draw(summary, sections, size().lines - 1)


def demo_screen(result: Assessment) -> list[str]:
    sections = [section for section in (*_findings_sections(result), _gaps_section(result, [])) if section.rows]
    return [
        *wrapped("A made-up estate, checked against a small, fixed extract of the feeds."),
        *_draw(_summary(result), sections, 100),
        "",
        heading("For your own systems"),
        "  threatloom sync           build the graph from the public feeds",
        "  threatloom assess FILE    assess an SBOM, a scanner's report or a table of software",
    ]


def _draw(summary: list[str], sections: list[_Section], height: int) -> list[str]:
    spaced = height - len(summary) >= 6 * len(sections)
    room = height - len(summary) - (3 if spaced else 2) * len(sections)
    for urgent_only in (True, False):
        while wanting := [
            s for s in sections if s.shown < (min(s.urgent, len(s.rows)) if urgent_only else len(s.rows))
        ]:
            for section in wanting:
                if room > 0:
                    section.shown += 1
                    room -= 1
            if room <= 0:
                break
    lines = list(summary)
    for section in sections:
        rest = (
            f"{section.shown} of {section.total:,}; all with --list {section.part}"
            if section.total > section.shown
            else ""
        )
        lines += [""] * spaced
        lines.append(heading(section.title, rest or f"details with --list {section.part}"))
        lines += columns(section.rows[: section.shown])
    return lines


def _summary(result: Assessment) -> list[str]:
    assets = result.assets
    total, checked = sum(asset.components for asset in assets), sum(asset.checked for asset in assets)
    affected, possible = sum(asset.affected for asset in assets), sum(asset.possible for asset in assets)
    exploited = sum(finding.exploited and finding.verdict == "affected" for finding in result.findings)
    if len(assets) == 1:
        subject = assets[0].name + (f", scanned {assets[0].scanned}" if assets[0].scanned else "")
    else:
        subject = counted(len(assets), "asset")
    if affected or possible:
        verdict = f"{counted(affected, 'finding')} ({exploited:,} exploited) and {possible:,} possible"
    elif not checked:
        verdict = "Nothing could be checked, so this is not an all-clear"
    else:
        verdict = "No findings in what could be checked, but see below" if result.unchecked else "No findings"
    held = f"; {len(result.decided):,} held back by decisions" if result.decided else ""
    if reopened := sum(finding.reopened is not None for finding in result.findings):
        held += f"; {reopened:,} reopened"
    lines = [heading(f"{subject}: {checked:,} of {counted(total, 'component')} checked"), *wrapped(f"{verdict}{held}.")]
    if changes := result.changes:
        counts = f"{changes.new:,} new, {len(changes.fixed):,} fixed, {changes.still_open:,} still open"
        lines += wrapped(
            f"Since {changes.since}: {counts}, {len(changes.not_rescanned):,} not rescanned (--list changes)."
        )
    return lines


def _findings_sections(result: Assessment) -> list[_Section]:
    many = len(result.assets) > 1
    owners = len({asset.owner for asset in result.assets}) > 1

    def section(title: str, part: str, actions: list[Action], most: int, urgent: int) -> _Section:
        rows = [_action_row(action, many=many, owners=owners) for action in actions[: max(most, urgent)]]
        return _Section(title, part, rows, len(actions), urgent)

    by_owner = defaultdict(list)
    for action in result.actions:
        by_owner[action.owner].append(action)
    in_turn = [action for action in chain.from_iterable(zip_longest(*by_owner.values())) if action]
    systems: list[Sequence[Cell]] = [
        (
            f"{system.component} {system.version}",
            _where(system.assets) * many,
            counted(len(system.vulnerabilities), "flaw"),
            (f"{len(system.exploited)} exploited" * bool(system.exploited), "red"),
            system.reason,
        )
        for system in result.systems[:_MOST_OTHERS]
    ]
    return [
        section("Fix first", "plan", in_turn, _MOST_ACTIONS, max(5, len(by_owner))),
        section(
            "Possibly affected: confirm these", "confirm", result.confirm, _MOST_OTHERS, _exploited(result.confirm)
        ),
        section("No fix is known", "no-fix", result.no_fix, _MOST_OTHERS, min(_exploited(result.no_fix), _MOST_OTHERS)),
        _Section("Patch level unknown", "systems", systems, len(result.systems), 0),
    ]


def _exploited(actions: list[Action]) -> int:
    return sum(action.exploited > 0 for action in actions)


def _action_row(action: Action, *, many: bool, owners: bool) -> Sequence[Cell]:
    installed = action.versions[0] if len(action.versions) == 1 else ""
    change = f"{action.component} {installed}".strip()
    if action.fixed_in:
        change += f" → {action.on_branch} or {action.fixed_in}" if action.on_branch else f" → {action.fixed_in}"
    why = action.why
    if action.doubt:
        why = f"{action.vulnerabilities[0]}: {action.doubt}"
    elif not action.fixed_in and action.action != NO_FIX:
        why = f"{action.vulnerabilities[0]}: {action.action}"
    count = len(action.vulnerabilities)
    flaws = (f"{action.exploited}/{count} exploited", "red") if action.exploited else counted(count, "flaw")
    return (action.owner or _NO_OWNER) * owners, change, _where(action.assets) * many, flaws, why


def _where(assets: list[str]) -> str:
    return assets[0] if len(assets) == 1 else counted(len(assets), "asset")


def _feed_gap(result: Assessment) -> list[Sequence[Cell]]:
    reasons = [gap.reason for gap in result.unchecked if gap.kind == "feed"]
    if not reasons:
        return []
    named = [feed for feed in result.feeds if any(reason.startswith(feed.name) for reason in reasons)]
    missing = [feed.name for feed in named if feed.state == "missing"]
    stale = [f"{f.name} {f.age_days}d" if f.state == "stale" else f.name for f in named if f.state != "missing"]
    parts = ["a sync is unfinished"] * reasons[0].startswith("a sync")
    parts += [f"{state}: {', '.join(names)}" for state, names in (("missing", missing), ("stale", stale)) if names]
    return [(("Feeds", "yellow"), f"{'; '.join(parts)}. Run `threatloom sync`")]


def _gaps_section(result: Assessment, rows: list[Sequence[Cell]]) -> _Section:
    by_kind: dict[str, list[Unchecked]] = defaultdict(list)
    for gap in result.unchecked:
        by_kind[gap.kind].append(gap)
    assets = Counter({text: len({gap.asset for gap in by_kind[kind]}) for kind, text in _ASSET_GAPS.items()})
    assets["not in the table of assets"] = sum(asset.listed is False for asset in result.assets)
    components = Counter({text: len(by_kind[kind]) for kind, text in _COMPONENT_GAPS.items()})
    if len(result.assets) == 1 and assets.total():
        rows.append(
            (
                ("Scan", "yellow"),
                "; ".join(gap.reason for kind in _ASSET_GAPS for gap in by_kind[kind]) or "not in the table of assets",
            )
        )
    elif assets.total():
        rows.append((("Assets", "yellow"), ", ".join(f"{count:,} {text}" for text, count in (+assets).items())))
    urgent = len(rows) + 1
    gaps = [gap for kind in _COMPONENT_GAPS for gap in by_kind[kind]]
    by_reason = defaultdict(list)
    for gap in gaps:
        by_reason[gap.reason].append(gap.component or "")
    if len(by_reason) <= _MOST_OTHERS:
        rows += [
            ((counted(len(names), "component"), "yellow"), f"{reason}: {some(names)}")
            for reason, names in by_reason.items()
        ]
        urgent = len(rows)
    elif gaps:
        rows.append(
            (("Components", "yellow"), ", ".join(f"{count:,} {text}" for text, count in (+components).most_common()))
        )
    return _Section("Not checked", "unchecked", rows, len(rows), urgent)
