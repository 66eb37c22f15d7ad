"""Which flaws will be exploited."""

import click

COMMANDS: list[click.Command] = []
