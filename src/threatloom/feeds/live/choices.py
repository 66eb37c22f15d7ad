"""Which feeds a graph's user has asked for, or has stopped."""

import json

from threatloom.feeds.live.sink import Sink
from threatloom.feeds.reader_version import CHOICES


def choices(sink: Sink) -> dict[str, bool]:
    made: dict[str, bool] = json.loads(sink.cursor(CHOICES) or "{}")
    return made


def choose(sink: Sink, name: str, *, wanted: bool) -> None:
    made = choices(sink)
    if made.get(name) != wanted:
        sink.set_cursor(CHOICES, json.dumps(made | {name: wanted}))


def is_wanted(sink: Sink, name: str, *, by_default: bool) -> bool:
    return choices(sink).get(name, by_default)
