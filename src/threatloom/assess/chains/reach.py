"""The rules under a network file's `reach`, and ports as people write them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from threatloom.assess.chains.listening import Ports
from threatloom.assess.chains.yaml_lines import Named, Part

_PORTS = re.compile(r"(?:(?:tcp|udp)/)?(\d{1,9})(?: ?- ?(\d{1,9}))?(?:/(?:tcp|udp))?", re.IGNORECASE)


class Rule(NamedTuple):
    source: Named
    to: Named
    ports: Ports


def read_rules(source: Named, listed: Part) -> Iterator[Rule]:
    """YAML reads `[core: 5432]` as a mapping, and `[core:80, 443]` as two items."""
    rules: list[Rule] = []
    for part in listed.items():
        if isinstance(part.value, dict):
            for to, ports in part.value.values():
                text = ",".join(each.text("a port") for each in ports.items())
                rules.append(Rule(source, to.named("a zone"), read_ports(ports, text) if text else ()))
            continue
        for text in filter(None, map(str.strip, part.named("a zone").name.split(","))):
            if rules and rules[-1].ports and _PORTS.fullmatch(text):
                rules[-1] = rules[-1]._replace(ports=rules[-1].ports + read_ports(part, text))
            else:
                zone, colon, port = map(str.strip, text.partition(":"))
                rules.append(Rule(source, Named(zone, part.line), read_ports(part, port) if colon else ()))
    yield from rules


def read_ports(part: Part, text: str) -> Ports:
    if text.lower() in ("*", "any", "all"):
        return ()
    ranges = []
    for word in text.split(","):
        found = _PORTS.fullmatch(word.strip())
        if not found or not 0 < int(found[1]) <= int(found[2] or found[1]) < 2**16:
            raise part.error(f"{word.strip()!r} is not a port from 1 to 65535, or a range such as 8000-8100")
        ranges.append((int(found[1]), int(found[2] or found[1])))
    return tuple(ranges)
