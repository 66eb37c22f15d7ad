"""What `similar` shows in a terminal, or as rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from threatloom.cli.terminal import Cell, columns, dim, heading, wrapped
from threatloom.ontology.wording import counted, some

if TYPE_CHECKING:
    from threatloom.associate.similar.clusters import Cluster, Clusters
    from threatloom.associate.similar.matches import Match
    from threatloom.associate.similar.search import Similar
    from threatloom.graph.paths import Path

_HEADER = [(name, "dim") for name in ("flaw", "alike", "strength", "published", "CVSS", "", "")]


def match_as_row(match: Match) -> Match:
    """A spreadsheet's cell has room for the nodes of a path, but not for its edges."""
    return replace(match, paths=[" → ".join(path.nodes) for path in match.paths])


def cluster_as_row(cluster: Cluster) -> Cluster:
    return replace(cluster, matches=[f"{match.id} {match.similarity}" for match in cluster.matches])


def similar_screen(found: Similar) -> list[str]:
    lines = [heading(found.id, found.title)]
    if not found.matches:
        return [*lines, "No other flaw shares a word or a link with it."]
    header, *rows = columns([_HEADER, *map(_match_row, found.matches)], indent="")
    lines += ["", header]
    for row, match in zip(rows, found.matches, strict=True):
        reasons = ["; ".join(map(_path_text, match.paths[:3])), ", ".join(match.shared_words)]
        said = " · ".join(f"{label}{text}" for label, text in zip(("", "words: "), reasons, strict=True) if text)
        lines += [row, *map(dim, wrapped(said, "  ", 2))]
    return lines


def _match_row(match: Match) -> tuple[Cell, ...]:
    return (
        match.id,
        f"{match.similarity:.2f}",
        "unknown" if match.strength is None else f"{match.strength:.2f}",
        (match.published or "", "dim"),
        "" if match.cvss is None else str(match.cvss),
        ("exploited" * match.exploited, "red"),
        match.title,
    )


def _path_text(path: Path) -> str:
    if len(path.nodes) == 2:
        return f"{'named by' if path.edges[0].head == path.nodes[0] else 'names'} {path.nodes[0]}"
    bases = sorted({edge.basis for edge in path.edges} - {"stated"})
    return "via " + " → ".join(path.nodes[1:-1]) + f" ({', '.join(bases)})" * bool(bases)


def clusters_screen(found: Clusters, most: int) -> list[str]:
    grouped = sum(len(cluster.flaws) for cluster in found.clusters)
    total = grouped + len(found.alone) + len(found.not_compared)
    if not total:
        return ["There are no findings to cluster." + " That is no all-clear." * bool(found.unchecked)]
    lines = [
        heading(
            f"{grouped:,} of {counted(total, 'flaw')} fall in {counted(len(found.clusters), 'cluster')}",
            "most urgent first",
        )
    ]
    for cluster in found.clusters[:most]:
        lines += ["", *_cluster(cluster)]
    if len(found.clusters) > most:
        lines += ["", dim(f"{counted(len(found.clusters) - most, 'more cluster')}; see --top")]
    for label, flaws in (("Like no other", found.alone), ("Not compared", found.not_compared)):
        if flaws:
            lines += ["", heading(label, f"{len(flaws):,}"), *wrapped(some(flaws, 8), "  ")]
    return lines


def _cluster(cluster: Cluster) -> list[str]:
    exploited = f", {len(cluster.exploited)} exploited" * bool(cluster.exploited)
    rows = {
        "flaws": f"{len(cluster.flaws):,}{exploited}: this, {some(cluster.flaws[1:], 2)}",
        "in": f"{some(cluster.components, 2)} on {some(cluster.assets, 2)}",
        "share": ", ".join(cluster.shared),
    }
    return [
        heading(cluster.id, cluster.title),
        *columns([((name, "dim"), text) for name, text in rows.items() if text]),
    ]
