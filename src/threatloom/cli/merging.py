"""`merge`, `unmerge`, `merges` and `enrichment`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from threatloom.cli.options import common, loom
from threatloom.cli.output import emit
from threatloom.cli.terminal import columns, heading

if TYPE_CHECKING:
    from threatloom.graph.enrichment import Enrichment
    from threatloom.graph.merges import MergeRule

_REASON = click.option("--reason", default="")
_AUTHOR = click.option("--author", help="Who says so [your login name].")


@click.command(short_help="Make two ids one thing.")
@click.argument("node")
@click.argument("into")
@_REASON
@_AUTHOR
@common()
def merge(node: str, into: str, reason: str, author: str | None, output: str) -> None:
    """Make two ids one thing, for good. It is shown under the second.

    \b
      threatloom merge acme_labs:gate_appliance acme:gate --reason "renamed in 2024"
    """
    _show([loom().merge(node, into, reason=reason, author=author)], output)


@click.command(short_help="Undo a merge.")
@click.argument("node")
@click.argument("other", required=False)
@_REASON
@_AUTHOR
@common()
def unmerge(node: str, other: str | None, reason: str, author: str | None, output: str) -> None:
    """Keep an id apart from another, or from whatever it is merged into, for good. `show --all` lists a node's merges.

    \b
      threatloom unmerge GHSA-jf85-cpcp-j695
    """
    _show([loom().unmerge(node, other, reason=reason, author=author)], output)


@click.command(short_help="List the merges that you have forced or undone.")
@common()
def merges(output: str) -> None:
    """List the merges that you have forced or undone.

    \b
      threatloom merges
    """
    _show(loom().merge_rules(), output)


@click.command(short_help="Measure what each feed adds to NVD.")
@common()
def enrichment(output: str) -> None:
    """Measure how much the feeds together add to NVD alone (VulnEnrich), and each one's share.

    \b
      threatloom enrichment
    """
    from threatloom.graph.enrichment import FeedShare

    found = loom().enrichment()
    emit(output, found, FeedShare, found.feeds, lambda: _enrichment_screen(found))


COMMANDS = [merge, unmerge, merges, enrichment]


def _show(rules: list[MergeRule], output: str) -> None:
    from threatloom.graph.merges import MergeRule

    rows = [(r.node, "is" if r.same else "is not", r.other, r.made[:10], r.author, r.reason) for r in rules]
    emit(output, rules, MergeRule, rules, lambda: columns(rows, indent="", whole=True) or ["No merges of your own."])


def _enrichment_screen(found: Enrichment) -> list[str]:
    rows = [(f.feed, f"{f.share:.1%}", f"{f.edges:,} edges", f"{f.only_here:,} only there") for f in found.feeds]
    return [heading(f"VulnEnrich {found.score}", f"NVD alone: {found.nvd_alone}"), *columns(rows)]
