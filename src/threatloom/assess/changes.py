"""What is new, fixed, still open and not rescanned since a baseline."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

from threatloom.assess.baseline import Baseline, Earlier
from threatloom.assess.examine import Examination
from threatloom.assess.labels import same_component
from threatloom.assess.member import Member
from threatloom.assess.renaming import names_today
from threatloom.assess.report import Assessment, Changes, Finding, Gone, Scan
from threatloom.assess.rescan import Rescan, Rescans
from threatloom.ontology.times import days_since
from threatloom.ontology.wording import counted, some


class Comparison:
    def __init__(self, baseline: Baseline, estate: Sequence[Member]) -> None:
        """This refuses another estate's baseline, before any time is spent on assessing."""
        self._baseline = baseline
        self._names = names_today(baseline, estate)
        self._estate = {member.name for member in estate}
        self._age = cache(days_since)
        self._same = cache(same_component)

    def compare(self, result: Assessment, examined: dict[str, list[Examination]], owner: str | None) -> Changes:
        """Mark and date `result`'s findings."""
        baseline = self._baseline
        if renamed := [f"{old} as {new}" for old, new in self._names.items() if old != new]:
            result.warnings.append(f"{counted(len(renamed), 'asset')} compared under a new name: {some(renamed)}")
        self._mark_all(result)
        new = sum(finding.change == "new" for finding in result.findings)
        changes = Changes(baseline.day, new, len(result.findings) - new, [], [])

        rescans = Rescans(result, examined)
        scans = {asset.name: asset.scans for asset in baseline.assets}
        for name, earlier in baseline.open.items():
            asset = self._names.get(name, name)
            if asset not in examined:
                if asset in self._estate:
                    continue  # it is another owner's
                earlier = [old for old in earlier if not owner or (old.owner or "").casefold() == owner.casefold()]
            self._add_gone(changes, asset, earlier, scans.get(name, ()), rescans.of(asset))
        return changes

    def _mark_all(self, result: Assessment) -> None:
        baseline = self._baseline
        former = {new: old for old, new in self._names.items()}
        by_asset = defaultdict(list)
        for finding in (*result.findings, *(decided.finding for decided in result.decided)):
            by_asset[finding.asset].append(finding)
        systems = defaultdict(list)
        for system in baseline.systems:
            for name in system.assets:
                systems[name].append(system)
        for asset, findings in by_asset.items():
            name = former.get(asset, "")
            self._mark(findings, baseline.open.get(name, ()), baseline.held_back.get(name, ()))
            for finding in (each for each in findings if each.change == "new"):
                # A large estate's baseline has a system's flaws only under `systems`.
                for system in systems[name]:
                    if finding.vulnerability in system.vulnerabilities and finding.component.startswith(
                        system.component
                    ):
                        self._date(finding, baseline.day, "open")

    def _mark(self, findings: list[Finding], still_open: Iterable[Earlier], held_back: Iterable[Earlier]) -> None:
        earlier: dict[str, list[tuple[Earlier, bool]]] = defaultdict(list)
        for listed, was_open in ((still_open, True), (held_back, False)):
            for old in listed:
                earlier[old.vulnerability].append((old, was_open))
        for finding in findings:
            finding.change = "new"
            # An advisory may have got its CVE since.
            candidates = earlier.get(finding.vulnerability) or [e for a in finding.aliases for e in earlier.get(a, ())]
            now = finding.component_id, finding.component, finding.version
            for old, was_open in candidates:
                if self._same((old.component_id, old.component, old.version), now):
                    self._date(finding, old.first_seen, "open" if was_open else "new")
                    break

    def _date(self, finding: Finding, first_seen: str, change: Literal["new", "open"]) -> None:
        finding.first_seen, finding.age_days, finding.change = first_seen, self._age(first_seen), change

    def _add_gone(
        self, changes: Changes, asset: str, earlier: list[Earlier], scans: tuple[Scan, ...], rescan: Rescan
    ) -> None:
        for old in earlier:
            seen_by = scans if old.scans is None else old.scans
            if outcome := rescan.outcome(old, seen_by):
                fixed, reason = outcome
                gone = Gone(
                    asset,
                    old.component,
                    old.vulnerability,
                    old.version,
                    old.first_seen,
                    self._age(old.first_seen),
                    old.kev_due,
                    rescan.asset.owner if rescan.asset else old.owner,
                    reason,
                    old.scanner,
                    old.sources,
                    old.component_id,
                    seen_by,
                )
                (changes.fixed if fixed else changes.not_rescanned).append(gone)
