"""`show`, `search` and `path`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict, replace

from threatloom.cli.options import common, loom
from threatloom.cli.output import emit
from threatloom.cli.terminal import dim, warn

if TYPE_CHECKING:
    from threatloom.graph.paths import Connection

_ON_SCREEN, _OF_ONE_RELATION, _AS_DATA = 5, 30, 500


@click.command(short_help="Show one node and all that touches it.")
@click.argument("name", nargs=-1, required=True, metavar="ID_OR_NAME")
@click.option("--relation", metavar="NAME", help="List only this relation, such as affects.")
@click.option("--page", default=1, help="Which page of each relation.")
@click.option("--limit", type=int, help="Edges of each relation on a page.")
@click.option("--all", "whole", is_flag=True, help="Cut no text, and list every reference.")
@common()
def show(name: tuple[str, ...], relation: str | None, page: int, limit: int | None, whole: bool, output: str) -> None:
    """Show one node and all that touches it.

    \b
      threatloom show CVE-2021-44228
      threatloom show "apache tomcat"
      threatloom show CWE-79 --relation has_weakness --page 2
    """
    from threatloom.cli.node_screen import node_screen
    from threatloom.graph.edges import Edge

    if limit is None:
        limit = _AS_DATA if output != "table" or whole else _OF_ONE_RELATION if relation else _ON_SCREEN
    found = loom().show(" ".join(name), relation=relation, page=page, limit=limit)
    emit(
        output,
        found,
        Edge,
        found.edges,
        lambda: node_screen(found, limit, whole=whole, edges_only=bool(relation) or page > 1),
    )
    if output != "table" and found.pages > 1:
        warn(f"this is page {page} of {found.pages}; see --page and --limit")


@click.command(short_help="Search names and descriptions.")
@click.argument("text", nargs=-1)
@click.option("--kind", help="Such as vulnerability, weakness, technique, actor or product.")
@click.option("--since", metavar="DATE", help="Published on or after this day.")
@click.option("--until", metavar="DATE", help="Published on or before this day.")
@click.option("--min-score", type=click.FloatRange(0, 10), help="With at least this CVSS score.")
@click.option("--exploited", is_flag=True, help="Known to be exploited.")
@click.option(
    "--linked-to", metavar="ID_OR_NAME", help="Linked to this product, vendor, package, weakness or other node."
)
@click.option("--retired", is_flag=True, help="Rejected, withdrawn, revoked and deprecated ones too.")
@click.option("--page", default=1)
@click.option("--limit", default=20, show_default=True)
@common()
def search(text: tuple[str, ...], output: str, **filters: Any) -> None:
    """Search names and descriptions. Every word must occur; "quote" a phrase, and end a prefix with *.

    \b
      threatloom search jndi lookup
      threatloom search deserialization --exploited --since 2023-01-01
      threatloom search --linked-to "apache tomcat" --min-score 9
    """
    from threatloom.cli.node_screen import hits_screen
    from threatloom.graph.search import Hit

    hits = loom().search(" ".join(text), **filters)
    emit(
        output,
        hits,
        Hit,
        hits,
        lambda: hits_screen(hits, filters["page"] + 1 if len(hits) == filters["limit"] else None),
    )
    if not hits and not loom().status().nodes:
        warn("the graph is empty; run `threatloom sync`")


@click.command(short_help="Show how two things connect.")
@click.argument("start")
@click.argument("end")
@click.option("--max-hops", default=6, show_default=True)
@click.option("--limit", default=3, show_default=True, help="How many paths.")
@common()
def path(start: str, end: str, max_hops: int, limit: int, output: str) -> None:
    """Show the shortest paths between two things, and the detours round their hubs, the most relevant first.

    \b
      threatloom path CVE-2021-44228 T1499
    """
    from threatloom.graph.edges import Edge

    class Row(Edge):
        path: int = 0
        relevance: float = 0

    found = loom().path(start, end, max_hops=max_hops, limit=limit)
    rows = [
        Row(**asdict(edge), path=number, relevance=each.relevance)
        for number, each in enumerate(found.paths, 1)
        for edge in each.edges
    ]
    emit(output, found.paths, Row, rows, lambda: _ranked_paths(found))
    for note in found.notes:
        warn(note, "note")


def _ranked_paths(found: Connection) -> list[str]:
    from threatloom.cli.node_screen import paths_screen

    if len(found.paths) < 2:
        return paths_screen(found)
    screens = ((each.relevance, paths_screen(replace(found, paths=[each]))) for each in found.paths)
    return [line for relevance, lines in screens for line in ("", dim(f"Relevance {relevance:.2g}"), *lines)][1:]


COMMANDS = [show, search, path]
