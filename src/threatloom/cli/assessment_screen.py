"""The first screen of `assess`: a short plan, then what is unsure and what was not checked, sized to the terminal."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, takewhile, zip_longest

from msgspec import Struct

from threatloom.assess.chains.wording import verdict_text
from threatloom.assess.fleet import step_urgency
from threatloom.assess.report import Action, Assessment, System
from threatloom.cli.action_rows import ROOM_FOR_DOUBTS, ROOM_FOR_GAPS, Style, action_lines, where
from threatloom.cli.chain_rows import cut_lines, route_lines, within_lines
from threatloom.cli.gap_rows import gap_texts
from threatloom.cli.terminal import heading, labelled, size, wrapped
from threatloom.ontology.wording import counted, some

NOT_ALL_CLEAR = "Nothing could be checked, so this is not an all-clear"
_FEW_ACTIONS, _MOST_ACTIONS, _MOST_OTHERS, _MOST_ROUTES = 5, 10, 3, 2
_WITHIN = "Chains, if the asset can be reached"


class _Section(Struct):
    title: str
    part: str
    """What to give `--list` for all of it."""
    total: int
    draw: Callable[[int], list[str]]
    """The lines of so many of its rows."""
    needs: int
    """How many rows must be there, if at all possible."""
    wants: int = _MOST_OTHERS
    shown: int = 1


class _Screen:
    def __init__(self, result: Assessment, height: int, *, feeds: bool) -> None:
        self._height = height
        self._summary = _summary(result)
        self._style = Style(len(result.assets) > 1, len({asset.owner for asset in result.assets}) > 1)
        self._sections = [section for section in _sections(result, self._style, feeds) if section.total]
        self._spaced = False

    def fill(self, reserved: int = 0) -> list[str]:
        """In order of precedence: each owner's row, exploited doubts, whole reasons, blank lines, more rows."""
        self._grow(lambda section: section.needs * (section.part == "plan"))
        self._height -= reserved
        self._grow(lambda section: section.needs)
        for room in (ROOM_FOR_GAPS, ROOM_FOR_DOUBTS):
            before, self._style.room = self._style.room, room
            if not self._fits():
                self._style.room = before
        self._grow(lambda section: _FEW_ACTIONS * (section.part == "plan"))
        self._spaced = True
        self._spaced = self._fits()
        self._grow(lambda section: section.wants)
        return list(self._lines())

    def _grow(self, target: Callable[[_Section], int]) -> None:
        growing = self._sections
        while growing := [s for s in growing if s.shown < min(target(s), s.total) and self._add_row(s)]:
            pass

    def _add_row(self, section: _Section) -> bool:
        section.shown += 1
        if not (fits := self._fits()):
            section.shown -= 1
        return fits

    def _fits(self) -> bool:
        return len(list(self._lines())) <= self._height

    def _lines(self) -> Iterator[str]:
        yield from self._summary
        for section in (section for section in self._sections if section.shown):
            more = f"{section.shown} of {section.total:,}; all" if section.total > section.shown else "details"
            yield from [""] * self._spaced
            yield heading(section.title, f"{more} with --list {section.part}")
            yield from section.draw(section.shown)


def first_screen(result: Assessment, reserved: int = 0) -> list[str]:
    """One line is left for the prompt, and `reserved` for warnings unless an owner needs them."""
    return _Screen(result, size().lines - 1, feeds=True).fill(reserved)


def demo_screen(result: Assessment) -> list[str]:
    opening = wrapped("A made-up estate, checked against a small, fixed extract of the feeds.")
    closing = [
        "",
        heading("For your own systems"),
        "  threatloom sync          build the graph from the public feeds",
        "  threatloom assess FILE   assess an SBOM, a scanner's report or a table",
    ]
    return [*opening, *_Screen(result, size().lines - 1 - len(opening + closing), feeds=False).fill(), *closing]


def system_name(system: System) -> str:
    return (
        system.component
        if system.version.lower() in system.component.lower()
        else f"{system.component} {system.version}"
    )


def _summary(result: Assessment) -> list[str]:
    assets = result.assets
    total, checked = sum(asset.components for asset in assets), sum(asset.checked for asset in assets)
    affected, possible = sum(asset.affected for asset in assets), sum(asset.possible for asset in assets)
    exploited = sum(finding.exploited and finding.verdict == "affected" for finding in result.findings)
    if len(assets) == 1:
        subject = f"{assets[0].name}, {f'scanned {assets[0].scanned}' if assets[0].scanned else 'undated'}"
    else:
        subject = counted(len(assets), "asset")
    if affected or possible:
        verdict = f"{counted(affected, 'finding')} ({exploited:,} exploited) and {possible:,} possible"
    elif result.blind:
        verdict = NOT_ALL_CLEAR
    else:
        verdict = "No findings in what could be checked, but see below" if result.unchecked else "No findings"
    if result.decided:
        verdict += f"; {len(result.decided):,} held back (--list decided)"
    if reopened := sum(finding.reopened is not None for finding in result.findings):
        verdict += f"; {reopened:,} reopened"
    lines = list(
        map(heading, wrapped(f"{subject}: {checked:,} of {counted(total, 'component')} fully checked", most=2))
    )
    traced = f" {verdict_text(result.network)}" if result.network and result.network.traced else ""
    lines += wrapped(f"{verdict}.{traced}")
    if changes := result.changes:
        counts = f"{changes.new:,} new, {len(changes.fixed):,} fixed, {changes.still_open:,} still open"
        since = f"Since {changes.since}: {counts}, {len(changes.not_rescanned):,} not rescanned"
        lines += wrapped(f"{since} (--list changes)." if len(since) + 18 <= size().columns else since)
    return lines


def _sections(result: Assessment, style: Style, feeds: bool) -> list[_Section]:
    by_owner = defaultdict(list)
    for action in _beyond_the_cut(result):
        by_owner[action.owner].append(action)
    in_turn = [action for action in chain.from_iterable(zip_longest(*by_owner.values())) if action]
    # Each exploited flaw gets a row before any gets a second one for another owner.
    leading = {action.why.partition(": ")[0]: action for action in reversed(result.confirm) if action.exploited}
    confirm = sorted(result.confirm, key=lambda action: leading.get(action.why.partition(": ")[0]) is not action)
    gaps = gap_texts(result, feeds=feeds)

    def draw_plan(count: int) -> list[str]:
        waiting = [owner or "(no owner)" for owner in by_owner][count:]
        more = wrapped(f"with --owner: {some(waiting, 12)}", "  Also ", 1) if waiting else []
        return action_lines(in_turn[:count], style) + more

    def draw_systems(count: int) -> list[str]:
        return [line for system in result.systems[:count] for line in _system_lines(system, style)]

    chains, cut = result.chains, result.cut
    routes, within = (chains, []) if result.network and result.network.traced else ([], chains)
    return [
        _Section("Likeliest routes", "chains", len(routes), lambda n: route_lines(routes[:n]), 1, _MOST_ROUTES),
        _Section("Cut every route", "cut", len(cut), lambda n: cut_lines(cut[:n]), _MOST_OTHERS, _MOST_ACTIONS),
        _Section("Also fix" if cut else "Fix first", "plan", len(in_turn), draw_plan, len(by_owner), _MOST_ACTIONS),
        _Section(_WITHIN, "chains", len(within), lambda n: within_lines(within[:n]), 1, shown=0),
        _Section(
            "Possibly affected: confirm these",
            "confirm",
            len(confirm),
            lambda count: action_lines(confirm[:count], style) + _other_exploited(confirm, count, style),
            min(len(leading), _MOST_OTHERS),
            max(len(leading), _MOST_OTHERS),
        ),
        _Section("No fix is known", "no-fix", len(result.no_fix), lambda n: action_lines(result.no_fix[:n], style), 1),
        _Section("Patch level unknown", "systems", len(result.systems), draw_systems, 1),
        _Section("Not checked", "unchecked", bool(gaps), lambda _: labelled(gaps, "yellow", 2 if style.room else 1), 1),
    ]


def _beyond_the_cut(result: Assessment) -> list[Action]:
    """By their own urgency, so that an exploited flaw off every route is still in view."""
    if not result.cut:
        return result.actions
    cleared: dict[str, set[str]] = defaultdict(set)
    for step in takewhile(lambda step: step.cut, result.plan):
        cleared[step.asset].update(step.vulnerabilities)
    rest = (a for a in result.actions if not all(a.vulnerabilities[0] in cleared[asset] for asset in a.assets))
    return sorted(rest, key=step_urgency)


def _other_exploited(actions: list[Action], shown: int, style: Style) -> list[str]:
    """The exploited flaws that no row names, as many as fit."""
    named = {action.why.partition(": ")[0] for action in actions[:shown]}
    others = [flaw for action in actions for flaw in action.vulnerabilities[: action.exploited] if flaw not in named]
    total = len(set(others))
    for count in range(min(total, 16), 0, -1):
        lines = wrapped(f"Also exploited: {some(others, count)}", "  ")
        if len(lines) <= 1 + (style.roomy or count == total) or count == 1:
            return lines
    return []


def _system_lines(system: System, style: Style) -> list[str]:
    flaws = counted(len(system.vulnerabilities), "flaw")
    if system.exploited:
        flaws += f", {len(system.exploited)} exploited"
    text = f"{system_name(system)}{f' on {where(system.assets)}' * style.assets}: {flaws}"
    lines = wrapped(f"{text}; {system.reason}", "  ")
    return lines if len(lines) <= 1 + style.roomy else wrapped(text, "  ")
