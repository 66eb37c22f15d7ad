"""Which flaws will be exploited."""

import gc

import click

from threatloom.cli.options import common, loom
from threatloom.cli.output import emit
from threatloom.cli.terminal import warn


@click.command(short_help="Forecast which CVEs will first be exploited in the next 30 days.")
@click.argument("ids", nargs=-1, metavar="[ID ...]")
@click.option("--as-of", metavar="DATE", help="Use only what was known by the end of this day.")
@click.option("--top", type=int, metavar="N", help="Give the N likeliest; 20 unless ids are named.")
@common()
def forecast(ids: tuple[str, ...], as_of: str | None, top: int | None, output: str) -> None:
    """Forecast first exploitation within 30 days, among CVEs not yet known to be exploited.

    \b
      threatloom forecast
      threatloom forecast CVE-2024-28995 --as-of 2024-06-15
      threatloom forecast --top 1000 --format csv
    """
    from threatloom.cli.forecast_screen import Row, detail_screen, list_screen, row_of

    gc.set_threshold(1_000_000)  # a whole graph's rows all stay in use
    forecasts = loom().forecast(ids, as_of=as_of, top=top, warn=warn)
    rows = list(map(row_of, forecasts)) if output == "csv" else []
    emit(output, forecasts, Row, rows, lambda: (detail_screen if ids and not top else list_screen)(forecasts))


COMMANDS: list[click.Command] = [forecast]
