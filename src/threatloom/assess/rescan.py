"""Whether today's inputs show that an earlier finding is fixed, or merely fail to show the finding."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache

from threatloom.assess.baseline import Earlier
from threatloom.assess.examine import Examination
from threatloom.assess.labels import labels_of, same_component
from threatloom.assess.member import COVERAGES
from threatloom.assess.report import Assessment, AssetSummary, Scan
from threatloom.ontology.wording import some


class Rescans:
    def __init__(self, result: Assessment, examined: dict[str, list[Examination]]) -> None:
        self._assets = {asset.name: asset for asset in result.assets}
        self._examined = examined
        self._flaws = cache(_flaws)
        unfinished = any(gap.kind == "feed" and not gap.feed for gap in result.unchecked)
        self._feed_faults = {
            feed.name: f"{feed.name} is not loaded" if feed.state == "missing" else "a sync is unfinished" * unfinished
            for feed in result.feeds
        }

    def of(self, asset: str) -> "Rescan":
        return Rescan(self._assets.get(asset), self._examined.get(asset, []), self._feed_faults, self._flaws)


class Rescan:
    """Today's view of one asset."""

    def __init__(
        self,
        asset: AssetSummary | None,
        examined: list[Examination],
        feed_faults: dict[str, str],
        flaws: Callable[[Examination], set[str]],
    ) -> None:
        self.asset = asset
        self._by_label: dict[str, list[Examination]] = defaultdict(list)
        for found in examined:
            for label in labels_of(found.id, found.name, found.version):
                self._by_label[label].append(found)
        self._feed_faults = feed_faults
        self._flaws = flaws
        self._known: dict[tuple[str, str, str], list[Examination]] = {}
        self._unknown_versions = {
            found.version for found in examined if found.gap and found.gap[0] == "unknown-product"
        }
        self._unreadable = any(found.gap and found.gap[0] == "unreadable" for found in examined)

    def outcome(self, old: Earlier, seen_by: tuple[Scan, ...]) -> tuple[bool, str] | None:
        """Whether it is fixed, and why or why not. None while it still matches."""
        components = self._components(old)
        for found in components:
            if old.vulnerability in self._flaws(found):
                return None
        if unseen := self._why_unseen(old, seen_by, components):
            return False, unseen
        if overruled := next(filter(None, (found.cleared.get(old.vulnerability) for found in components)), None):
            return True, overruled
        if not components:
            return True, f"{old.scanner} no longer reports it" if old.scanner else "the component is gone"
        versions = [found.version for found in components]
        return True, "it no longer matches" if old.version in versions else f"now at {some(versions)}"

    def _components(self, old: Earlier) -> list[Examination]:
        then = old.component_id, old.component, old.version
        if (components := self._known.get(then)) is None:
            alike = dict.fromkeys(found for label in labels_of(*then) for found in self._by_label.get(label, ()))
            components = self._known[then] = [f for f in alike if same_component(then, (f.id, f.name, f.version))]
        return components

    def _why_unseen(self, old: Earlier, seen_by: tuple[Scan, ...], components: list[Examination]) -> str | None:
        if not self.asset or not self.asset.files:
            return "the asset is in none of today's inventories"
        if not self.asset.scans:
            return "today's inventory lists no software"
        if max(scan.scanned or "" for scan in seen_by or self.asset.scans) > (self.asset.scanned or "9"):
            return f"today's scan, of {self.asset.scanned}, is older than the baseline's"
        shortfall = _shortfall(seen_by, self.asset.scans)
        faults = [self._feed_faults[source] for source in old.sources if source in self._feed_faults]
        if old.scanner and not (shortfall and faults):
            return shortfall  # a scanner that looks as hard as before has the last word on its own finding
        if fault := next(filter(None, faults), None):
            return fault
        if any(found.gap for found in components):
            return "the component could not be checked today"
        if components:  # another copy of it may be in an inventory that is lacking today
            return shortfall if len(seen_by) > 1 and len(self.asset.scans) < len(seen_by) else None
        if self.asset.coverage != "full":
            return f"today's scan is {self.asset.coverage}, and does not list the component"
        if not old.component_id.startswith("pkg:") and old.version in self._unknown_versions:
            return "a component of the same version has a name that no feed knows; it may be this one, misspelt"
        return shortfall or ("some of today's components are unreadable" if self._unreadable else None)


def _flaws(found: Examination) -> set[str]:
    return {name for match in found.matches for name in (match.flaw, *match.records)}


def _shortfall(before: tuple[Scan, ...], now: tuple[Scan, ...]) -> str | None:
    """How today's scans see less than the earlier ones did."""
    counts = Counter(scan.format for scan in now)
    for name, count in Counter(scan.format for scan in before).items():
        if counts[name] < count:
            return f"today has {counts[name] or 'no'} {name} inventory of it, and the baseline had {count}"
        best, best_before = (
            max((scan.coverage for scan in scans if scan.format == name), key=COVERAGES.index)
            for scans in (now, before)
        )
        if COVERAGES.index(best) < COVERAGES.index(best_before):
            return f"today's {name} scan is {best}"
    return None
