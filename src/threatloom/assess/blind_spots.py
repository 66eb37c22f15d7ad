"""What an assessment cannot see, beyond single components: old or missing feeds, and old or partial scans."""

from collections.abc import Collection, Iterator

from threatloom.assess.member import Member
from threatloom.assess.report import Unchecked
from threatloom.graph.status import Feed, feed_warning
from threatloom.ontology.times import days_since

_COSTS = {
    "nvd": "products' flaws may be missed",
    "cve": "flaws that NVD has not analysed may be missed",
    "osv": "packages' flaws may be missed",
    "kev": "exploited flaws may not be ranked first",
    "epss": "likelihoods may be wrong or absent",
}


def of_feeds(feeds: list[Feed], parts_used: Collection[str]) -> Iterator[Unchecked]:
    """`parts_used` are the package types and distribution releases that the inventories hold."""
    for feed in feeds:
        if feed.name not in _COSTS or (feed.name == "osv" and not parts_used):
            continue
        parts = {f"{feed.name} {part.name}": part for part in feed.parts if part.name in parts_used}
        for name, part in (parts or {feed.name: feed}).items():
            if warning := feed_warning(part, name):
                yield Unchecked(None, None, None, "feed", f"{warning}, so {_COSTS[feed.name]}", name)


def of_member(member: Member, max_age_days: int) -> Iterator[Unchecked]:
    name = member.name
    if not member.sightings:
        listing = "table of assets" if member.listed else "network"
        yield Unchecked(name, None, None, "never-scanned", f"it is in the {listing}, but in no inventory")
        return
    for sighting in member.sightings:
        scanned = sighting.asset.scanned
        if scanned and (age := days_since(scanned)) > max_age_days:
            yield Unchecked(
                name, None, None, "stale-scan", f"its {sighting.format} scan of {scanned} is {age:,} days old"
            )
    if member.coverage == "uncredentialed":
        yield Unchecked(
            name, None, None, "uncredentialed", "it was scanned only from outside, so most software is unseen"
        )
    elif member.coverage == "findings-only":
        reason = "its report lists only what the scanner found flaws in, so the rest cannot be checked"
        yield Unchecked(name, None, None, "findings-only", reason)
    elif not any(sighting.asset.components for sighting in member.sightings):
        yield Unchecked(name, None, None, "empty", "its inventory lists no software")
