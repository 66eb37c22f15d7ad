"""The options and exit statuses that all commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from threatloom.api import Threatloom

TRIPPED, BAD_INPUT, FAILURE = 1, 2, 3

F = TypeVar("F", bound=Callable[..., Any])


def remember(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    """Keep an option that may stand before or after the command's name."""
    if value is not None:
        context.meta[str(parameter.name)] = value


def common(*more_formats: str) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        database = click.option("--db", metavar="PATH", expose_value=False, callback=remember, hidden=True)
        output = click.option(
            "--format",
            "output",
            type=click.Choice(["table", "json", "csv", *more_formats], case_sensitive=False),
            default=lambda: click.get_current_context().meta.get("format", "table"),
            metavar="FORMAT",
            help=f"{', '.join(['table (the default)', 'json', 'csv', *more_formats])}.",
        )
        return database(output(command))

    return decorate


def loom() -> Threatloom:
    return Threatloom(click.get_current_context().meta.get("db"))
