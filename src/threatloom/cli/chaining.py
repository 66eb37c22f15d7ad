"""Which flaws enable which."""

import click

from threatloom.cli.options import common, loom
from threatloom.cli.output import emit
from threatloom.cli.terminal import warn
from threatloom.errors import InputError


@click.command(short_help="Say what a flaw enables, and what enables it.")
@click.argument("flaw", required=False, metavar="[CVE]")
@click.option("--patterns", is_flag=True, help="Instead, the chains that recur among exploited flaws.")
@click.option("--top", default=10, show_default=True, metavar="N", help="How many of each.")
@common()
def chains(flaw: str | None, patterns: bool, top: int, output: str) -> None:
    """Say what a flaw needs and gives, which flaws it enables, and which enable it.

    For the chains in your own systems, give `assess` a network file.

    \b
      threatloom chains CVE-2023-46805
      threatloom chains --patterns
    """
    from threatloom.assess.chains.results import Partner, Pattern
    from threatloom.cli.chain_screen import partners_screen, patterns_screen

    if patterns == (flaw is not None):
        raise InputError("give either a CVE or --patterns")
    if flaw is None:
        mined = loom().chain_patterns(top=top)
        return emit(output, mined, Pattern, mined, lambda: patterns_screen(mined))
    found = loom().chains(flaw, top=top)
    for note in found.notes if output == "csv" else ():
        warn(note, "note")
    return emit(output, found, Partner, [*found.enables, *found.enabled_by], lambda: partners_screen(found))


COMMANDS = [chains]
