"""How flaws relate, in kind and in time."""

import click

COMMANDS: list[click.Command] = []
