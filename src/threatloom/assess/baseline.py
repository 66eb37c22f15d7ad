"""Comparing an assessment with an earlier one's JSON."""

from pathlib import Path

import msgspec
from msgspec import Struct

from threatloom.assess.report import Assessment, AssetSummary, Changes, Gone
from threatloom.errors import InputError
from threatloom.files import documents
from threatloom.ontology.times import days_since, utc
from threatloom.ontology.wording import some


class _Finding(Struct, gc=False):
    asset: str
    component: str
    vulnerability: str
    version: str = ""
    first_seen: str = ""
    kev_due: str | None = None
    owner: str | None = None
    scanner: str | None = None
    sources: tuple[str, ...] = ()


class _Decided(Struct):
    finding: _Finding


class _Asset(Struct):
    name: str
    formats: list[str] = []
    scanned: str | None = None
    coverage: str = "full"
    owner: str | None = None


class _Carried(Struct):
    not_rescanned: list[_Finding] = []


class Baseline(Struct):
    generated: str
    findings: list[_Finding]
    assets: list[_Asset]
    decided: list[_Decided] = []
    changes: _Carried | None = None


def read_baseline(path: Path, today: list[str]) -> Baseline:
    """`today` are the names of the assets being assessed."""
    try:
        for document in documents(path):
            baseline = msgspec.json.decode(document.read(), type=Baseline)
            for day in {baseline.generated, *(finding.first_seen for finding in baseline.findings)}:
                utc(day)
            break
        else:
            raise InputError("it is empty")
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path}: a baseline is what `assess --format json` wrote, and this is not: {error}"
        ) from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    before = [asset.name for asset in baseline.assets]
    if set(before).isdisjoint(today):
        raise InputError(
            f"{path}: this baseline is of another estate. It has {some(before)}, and none of {some(today)}"
        )
    return baseline


def compare(result: Assessment, baseline: Baseline, checked: dict[str, dict[str, bool]], owner: str | None) -> Changes:
    """Mark and date `result`'s findings. `checked` has each asset's components, and whether they could be checked."""
    since = baseline.generated[:10]
    carried = baseline.changes.not_rescanned if baseline.changes else []
    earlier = {(f.asset, f.component, f.vulnerability): f for f in (*carried, *baseline.findings)}
    held_back = {(d.finding.asset, d.finding.component, d.finding.vulnerability): d.finding for d in baseline.decided}
    ages = {
        day: days_since(day)
        for day in {since, *(f.first_seen or since for f in (*earlier.values(), *held_back.values()))}
    }

    seen = set()
    for finding in (*result.findings, *(decided.finding for decided in result.decided)):
        finding.change = "new"
        for flaw in (finding.vulnerability, *finding.aliases):  # an advisory may have got its CVE since
            key = (finding.asset, finding.component, flaw)
            if old := earlier.get(key) or held_back.get(key):
                seen.add(key)
                finding.first_seen = old.first_seen or since
                finding.age_days = ages[finding.first_seen]
                finding.change = "open" if key in earlier else "new"
                break

    new = sum(finding.change == "new" for finding in result.findings)
    changes = Changes(since, new, len(result.findings) - new, [], [])
    assets_now = {asset.name: asset for asset in result.assets}
    assets_then = {asset.name: asset for asset in baseline.assets}
    by_name = {
        (asset, system.component): flaws
        for system in result.systems
        for flaws in [set(system.vulnerabilities)]
        for asset in system.assets
    }
    cleared = {(each.asset, each.component, each.vulnerability): each.reason for each in result.cleared}
    missing = {feed.name for feed in result.feeds if feed.state == "missing"}
    for key, old in earlier.items():
        if key in seen or old.vulnerability in by_name.get(key[:2], ()):
            continue
        if owner and old.asset not in assets_now and (old.owner or "").casefold() != owner.casefold():
            continue
        unseen = _why_unseen(old, assets_then.get(old.asset), assets_now.get(old.asset), checked.get(old.asset, {}))
        unseen = unseen or next((f"{feed} is no longer loaded" for feed in old.sources if feed in missing), None)
        present = old.component in checked.get(old.asset, ())
        reason = unseen or cleared.get(key) or ("it no longer matches" if present else "the component is gone")
        first_seen = old.first_seen or since
        gone = Gone(
            *key, old.version, first_seen, ages[first_seen], old.kev_due, old.owner, reason, old.scanner, old.sources
        )
        (changes.not_rescanned if unseen else changes.fixed).append(gone)
    return changes


def _why_unseen(
    old: _Finding, then: _Asset | None, now: AssetSummary | None, components: dict[str, bool]
) -> str | None:
    """Why today's inputs cannot show that a finding was fixed."""
    if not now or not now.files:
        return "the asset is in none of today's inventories"
    if then and now.scanned and then.scanned and now.scanned < then.scanned:
        return f"today's scan, of {now.scanned}, is older than the baseline's"
    if old.scanner or old.component not in components:
        if then and (lacking := set(then.formats) - set(now.formats)):
            return f"there is no {some(sorted(lacking))} inventory of it today"
        if then and now.coverage != then.coverage and now.coverage != "full":
            return f"today's scan is {now.coverage}"
        return None
    return None if components[old.component] else "the component could not be checked today"
