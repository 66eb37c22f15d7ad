"""Which flaws enable which."""

import click

COMMANDS: list[click.Command] = []
