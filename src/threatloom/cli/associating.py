"""`similar` and `trends`."""

from typing import Any

import click

from threatloom.cli.options import common, loom
from threatloom.cli.output import emit
from threatloom.cli.terminal import warn
from threatloom.errors import InputError
from threatloom.ontology.wording import counted


@click.command(short_help="List the flaws most like one, or cluster your findings.")
@click.argument("name", nargs=-1, metavar="[ID]")
@click.option("--inventory", multiple=True, metavar="FILE", help="Cluster what `assess` finds in this file or folder.")
@click.option(
    "--top", default=10, show_default=True, type=click.IntRange(1), help="How many flaws, or clusters on the screen."
)
@click.option(
    "--by",
    type=click.Choice(["similarity", "strength"], case_sensitive=False),
    help="Strength also weighs the paths between the two flaws, and their impact.",
)
@click.option(
    "--threshold", type=float, help="How similar to a cluster's first flaw the others must be.  [default: 0.35]"
)
@common()
def similar(
    name: tuple[str, ...], inventory: tuple[str, ...], top: int, by: str | None, threshold: float | None, output: str
) -> None:
    """List the flaws most like one, by text, attributes and paths, and say why. Or cluster your own findings so.

    \b
      threatloom similar CVE-2014-6271
      threatloom similar CVE-2021-44228 --by strength --top 20
      threatloom similar --inventory sbom.json
    """
    from threatloom.cli.similar_screen import cluster_as_row, clusters_screen, match_as_row, similar_screen

    if bool(name) == bool(inventory):
        raise InputError("give either a flaw's id or --inventory FILE; repeat --inventory for several files")
    if (inventory and by) or (name and threshold is not None):
        raise InputError("--by goes with an id, and --threshold with --inventory")
    if inventory:
        from threatloom.associate.similar.clusters import Cluster

        groups = loom().similar_findings(inventory, threshold=threshold)
        emit(output, groups, Cluster, list(map(cluster_as_row, groups.clusters)), lambda: clusters_screen(groups, top))
        notes = groups.notes
        if groups.unchecked:
            notes.append(f"{counted(groups.unchecked, 'thing')} could not be checked; see `assess --list unchecked`.")
    else:
        from threatloom.associate.similar.matches import Match

        found = loom().similar(" ".join(name), top=top, by=by or "similarity")
        emit(output, found.matches, Match, list(map(match_as_row, found.matches)), lambda: similar_screen(found))
        notes = found.notes
    for note in notes:
        warn(note, "note")


@click.command(short_help="Show when flaws are disclosed, exploited and fixed.")
@click.argument("subject", nargs=-1, metavar="[ID_OR_NAME]")
@click.option("--since", metavar="DATE", help="A year, month or day.  [default: ten years back]")
@click.option("--until", metavar="DATE", help="The same, and included.  [default: the end of the data]")
@click.option(
    "--scale",
    type=click.Choice(["day", "week", "month", "quarter", "year"], case_sensitive=False),
    default="month",
    show_default=True,
    help="The periods to plot and list.",
)
@click.option("--plot", metavar="FILE", help="Also draw a .png or .svg file.")
@click.option("--keep-thin", is_flag=True, help="Count months of which the graph seems to lack records.")
@click.option("--all", "whole", is_flag=True, help="List every burst, motif and epoch.")
@common()
def trends(subject: tuple[str, ...], whole: bool, output: str, **options: Any) -> None:
    """Show the trend, seasons and bursts of all CVEs, or of a vendor's, product's, package's or weakness's flaws.

    For one flaw, show its ripple through the products that carry it.

    \b
      threatloom trends
      threatloom trends microsoft --since 2019 --plot microsoft.png
      threatloom trends CWE-502 --scale quarter
      threatloom trends CVE-2021-44228
    """
    from threatloom.associate.trends.report import Point, Wave
    from threatloom.cli.trend_screen import trends_screen

    found = loom().trends(" ".join(subject) or None, **options)
    points = [point for series in found.series for point in series.points]
    shape, rows = (Point, points) if found.series else (Wave, found.ripples[0].waves)
    emit(output, found, shape, rows, lambda: trends_screen(found, whole=whole))
    for note in found.notes:
        warn(note, "note")


COMMANDS = [similar, trends]
