"""`assess`, `demo`, and the commands for decisions."""

from typing import Any

import click

from threatloom.api import Threatloom
from threatloom.cli.options import TRIPPED, common, loom
from threatloom.cli.output import emit, write_json
from threatloom.cli.terminal import warn, write_lines

LISTS = ("plan", "findings", "confirm", "no-fix", "systems", "unchecked", "assets", "cleared", "decided", "changes")


@click.command(short_help="Say what to fix first, and why.")
@click.argument("inventories", nargs=-1, required=True, metavar="FILE_OR_FOLDER...")
@click.option("--list", "part", type=click.Choice(LISTS), help="List one part in full, as a table or as CSV.")
@click.option("--assets", metavar="TABLE", help="Each asset's name, address or CIDR, zone, value and owner.")
@click.option("--owner", help="Only this owner's assets.")
@click.option("--baseline", metavar="PREVIOUS.json", help="Compare with an earlier run's JSON.")
@click.option("--vex", multiple=True, metavar="FILE", help="An OpenVEX file that counts for this run.")
@click.option("--max-age", "max_age_days", default=30, show_default=True, metavar="DAYS", help="When a scan is stale.")
@click.option(
    "--fail-on",
    multiple=True,
    metavar="CONDITION",
    help="Exit with 1 on any of: exploited, critical, high, medium, low, affected, possible, new, unchecked.",
)
@common("sarif")
def assess(inventories: tuple[str, ...], part: str | None, output: str, **options: Any) -> int:
    """Say what to fix first in SBOMs, scanners' reports and tables of software, and why.

    \b
      threatloom assess sbom.json
      threatloom assess sbom.json --list findings
      threatloom assess scans/ --assets assets.csv --owner web --list plan --format csv
      threatloom assess sbom.json --fail-on exploited,critical --format sarif
    """
    from threatloom.cli.assessment_lists import listing
    from threatloom.cli.assessment_screen import first_screen

    result = loom().assess(inventories, **options)
    if output == "sarif":
        from threatloom.export.sarif import sarif_log

        write_json(sarif_log(result))
    else:
        shape, rows, table = listing(result, part or "findings")
        emit(output, result, shape, rows, table if part else lambda: first_screen(result))
    on_screen = output == "table" and not part
    for gap in result.unchecked:
        if gap.kind == "feed" and not on_screen:
            warn(gap.reason)
    for warning in result.warnings:
        warn(warning)
    if result.failed:
        warn(f"--fail-on tripped ({'; '.join(result.failed)})", "error")
    return TRIPPED if result.failed else 0


@click.command(short_help="Run the whole job on a bundled example.")
@common()
def demo(output: str) -> None:
    """Run the whole job on a bundled example. It needs no network, and leaves your own graph alone.

    \b
      threatloom demo
    """
    from threatloom.cli.assessment_lists import listing
    from threatloom.cli.assessment_screen import demo_screen

    result = Threatloom.demo()
    shape, rows, _ = listing(result, "findings")
    emit(output, result, shape, rows, lambda: demo_screen(result))


@click.command(short_help="Record that a finding does not apply, or that its risk is accepted.")
@click.argument("vulnerability")
@click.argument(
    "status", type=click.Choice(["not-affected", "not_affected", "accepted"]), metavar="not-affected|accepted"
)
@click.option("--asset", required=True, help="A name, address or image; * is a wildcard.")
@click.option("--reason", required=True)
@click.option("--component", default="", help="A name, purl or CPE [all on the asset].")
@click.option("--author", help="Who decided [your login name].")
@click.option("--expires", metavar="DATE", help="Its last day, or a span such as 90d. Needed for accepted.")
@click.option("--justification", metavar="LABEL", help="One of OpenVEX's, such as vulnerable_code_not_present.")
@common()
def decide(vulnerability: str, status: str, output: str, **details: Any) -> None:
    """Record that a finding does not apply, or that its risk is accepted for a time.

    \b
      threatloom decide CVE-2021-23337 not-affected --asset shop --reason "template() is never called"
      threatloom decide CVE-2022-0778 accepted --asset "lab-*" --expires 90d --reason "retired in spring"
    """
    _show_decisions(
        [loom().decide(vulnerability, "accepted" if status == "accepted" else "not_affected", **details)], output
    )


@click.command(short_help="List, withdraw, import or export decisions.")
@click.option("--import", "vex", metavar="FILE", help="Keep an OpenVEX file's not_affected statements.")
@click.option("--withdraw", type=int, metavar="NUMBER", help="End a decision.")
@click.option("--all", "withdrawn", is_flag=True, help="Withdrawn and replaced ones too.")
@common("openvex")
def decisions(vex: str | None, withdraw: int | None, withdrawn: bool, output: str) -> None:
    """List, withdraw, import or export decisions.

    \b
      threatloom decisions
      threatloom decisions --import vendor.openvex.json
      threatloom decisions --format openvex
    """
    changed = [*(loom().import_vex(vex) if vex else ()), *([loom().withdraw(withdraw)] if withdraw is not None else ())]
    if output == "openvex":
        write_json(loom().export_vex())
    elif vex and not changed and output == "table":
        write_lines(["No new decisions."])
    else:
        _show_decisions(changed if vex or withdraw is not None else loom().decisions(withdrawn=withdrawn), output)


COMMANDS = [assess, demo, decide, decisions]


def _show_decisions(found: list[Any], output: str) -> None:
    from threatloom.cli.assessment_lists import decisions_table
    from threatloom.graph.user_store import Decision

    emit(output, found, Decision, found, lambda: decisions_table(found))
