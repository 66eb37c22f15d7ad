"""What was not checked, summed up in a few lines for the first screen."""

from collections import Counter, defaultdict

from threatloom.assess.chains.results import Network
from threatloom.assess.report import Assessment, Unchecked
from threatloom.ontology.wording import counted, some

_MOST_REASONS = 2
_ASSET_GAPS = {
    "never-scanned": "never scanned",
    "stale-scan": "stale",
    "uncredentialed": "uncredentialed",
    "findings-only": "findings only",
    "empty": "empty",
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


def gap_texts(result: Assessment, *, feeds: bool) -> list[tuple[str, str]]:
    """Each line's label and text."""
    by_kind: dict[str, list[Unchecked]] = defaultdict(list)
    for gap in result.unchecked:
        by_kind[gap.kind].append(gap)
    of_feeds = by_kind.pop("feed", [])
    texts = [("Feeds", _feeds(result, of_feeds))] if feeds and of_feeds else []
    of_assets = {kind: by_kind.pop(kind) for kind in _ASSET_GAPS if kind in by_kind}
    unlisted = sum(asset.listed is False for asset in result.assets)
    if len(result.assets) == 1:
        reasons = [gap.reason for gaps in of_assets.values() for gap in gaps]
        texts.append(("Scan", "; ".join(reasons + ["it is not in the table of assets"] * unlisted)))
    else:
        counts = [f"{len({gap.asset for gap in gaps}):,} {_ASSET_GAPS[kind]}" for kind, gaps in of_assets.items()]
        texts.append(("Assets", ", ".join(counts + [f"{unlisted:,} not in the table"] * bool(unlisted))))
    return [(label, text) for label, text in texts + _components(by_kind) + _routes(result.network) if text]


def _routes(network: Network | None) -> list[tuple[str, str]]:
    if not network:
        return []
    assumed = ("Assumed fixed", some(network.assumed_fixed))
    if not network.traced:
        return [assumed]
    return [
        assumed,
        ("Within reach", f"not fully checked: {some(network.unchecked)}" * bool(network.unchecked)),
        ("Ruled out", "by config: " * bool(network.ruled_out) + some(each.vulnerability for each in network.ruled_out)),
        ("Not modelled", "phishing and stolen passwords, unless given by --from"),
        *(("Search", note) for note in network.cut_short if "cut short" in note),
    ]


def _feeds(result: Assessment, gaps: list[Unchecked]) -> str:
    known = {feed.name: feed for feed in result.feeds} | {
        f"{f.name} {p.name}": p for f in result.feeds for p in f.parts
    }
    by_state = defaultdict(list)
    for gap in gaps:
        if gap.feed:
            feed = known[gap.feed]
            by_state[feed.state].append(f"{gap.feed} {feed.age_days}d" if feed.state == "stale" else gap.feed)
    parts = [gap.reason for gap in gaps if not gap.feed]
    parts += [f"{state}: {', '.join(names)}" for state, names in sorted(by_state.items())]
    return f"{'; '.join(parts)}. Run `threatloom sync`"


def _components(by_kind: dict[str, list[Unchecked]]) -> list[tuple[str, str]]:
    by_reason = defaultdict(list)
    for gaps in by_kind.values():
        for gap in gaps:
            by_reason[gap.reason].append(gap.component or "")
    if len(by_reason) <= _MOST_REASONS:
        return [(counted(len(names), "component"), f"{reason}: {some(names)}") for reason, names in by_reason.items()]
    counts = Counter({_COMPONENT_GAPS.get(kind, kind): len(gaps) for kind, gaps in by_kind.items()})
    return [("Components", ", ".join(f"{count:,} {text}" for text, count in counts.most_common()))]
