"""The attacker's next step."""

import click

COMMANDS: list[click.Command] = []
