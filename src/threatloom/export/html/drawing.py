"""The likeliest routes as one picture: a box for each asset, with the flaws that are used on it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from msgspec import Struct

from threatloom.assess.chains.results import Chain, ChainStep, Cut
from threatloom.assess.labels import product_name
from threatloom.export.html.markup import Element, tag

MOST_ROUTES, MOST_BOXES, MOST_ACROSS = 24, 24, 4
FAINT = 0.1
"""A route that is less likely than this share of the first is drawn only if it adds a target."""
_MOST_FLAWS = 4
_WIDTH, _GAP, _RISE, _HEAD, _LINE, _MARGIN = 244, 14, 46, 30, 19, 12

Key = tuple[int, str]
"""How many assets come before it on a route, and its name. So arrows only ever join one row to the next."""


class _Box(Struct):
    zone: str = ""
    is_target: bool = False
    steps: dict[str, ChainStep] = {}
    x: float = 0
    y: float = 0

    @property
    def height(self) -> int:
        shown = min(len(self.steps), _MOST_FLAWS + 1)
        return _HEAD + _LINE * shown + 6 * bool(shown)


def draw(chains: Sequence[Chain], cuts: Sequence[Cut]) -> tuple[Element, int]:
    """The picture, and how many of the chains it holds."""
    boxes: dict[Key, _Box] = defaultdict(_Box)
    arrows: dict[tuple[Key, Key], bool] = {}
    drawn = 0
    for chain in chains[:MOST_ROUTES]:
        stops = [(asset, list(steps)) for asset, steps in groupby(chain.steps, lambda step: step.asset)]
        keys = [(0, chain.start), *((depth, asset) for depth, (asset, _) in enumerate(stops, 1))]
        after = [depth for depth, _ in {*boxes, *keys}]
        is_faint = chain.likelihood < chains[0].likelihood * FAINT and any(name == chain.target for _, name in boxes)
        if drawn and (is_faint or len(after) > MOST_BOXES or max(map(after.count, after)) > MOST_ACROSS):
            continue
        drawn += 1
        boxes.setdefault(keys[0], _Box())
        for key, (_, steps) in zip(keys[1:], stops, strict=True):
            boxes[key].zone = steps[0].zone or ""
            boxes[key].steps |= {step.vulnerability: step for step in steps}
        boxes[keys[-1]].is_target = True
        for pair in pairwise(keys):
            arrows.setdefault(pair, drawn == 1)
    width, height = _place(boxes)
    closed = {(asset, flaw) for cut in cuts for asset in cut.assets for flaw in cut.vulnerabilities}
    shapes = [shape for (a, b), first in reversed(arrows.items()) for shape in _arrow(boxes[a], boxes[b], first)]
    shapes += [_box(name, box, closed) for (_, name), box in boxes.items()]
    size = {"viewBox": f"0 0 {width} {height}", "width": width, "height": height}
    return tag("svg", tag("title", "The routes that are listed below"), *shapes, role="img", **size), drawn


def _place(boxes: dict[Key, _Box]) -> tuple[int, int]:
    rows: dict[int, list[_Box]] = defaultdict(list)
    for (depth, _), box in boxes.items():
        rows[depth].append(box)
    width, top = max(map(len, rows.values())) * (_WIDTH + _GAP) - _GAP + 2 * _MARGIN, _MARGIN
    for _, row in sorted(rows.items()):
        left = (width - len(row) * (_WIDTH + _GAP) + _GAP) / 2
        for place, box in enumerate(row):
            box.x, box.y = left + place * (_WIDTH + _GAP), top
        top += max(box.height for box in row) + _RISE
    return width, top - _RISE + _MARGIN


def _arrow(start: _Box, end: _Box, is_likeliest: bool) -> Iterator[Element]:
    x1, y1, x2, y2 = start.x + _WIDTH / 2, start.y + start.height, end.x + _WIDTH / 2, end.y - 8
    kind = ".likeliest" * is_likeliest
    yield tag(f"path.link{kind}", d=f"M{x1} {y1} V{end.y - _RISE} C{x1} {y2 - 12} {x2} {y2 - 26} {x2} {y2}")
    yield tag(f"path.tip{kind}", d=f"M{x2 - 5} {y2 - 1} h10 l-5 9 z")


def _box(name: str, box: _Box, closed: set[tuple[str, str]]) -> Element:
    shapes = [
        tag("title", name),
        tag("rect", x=box.x, y=box.y, width=_WIDTH, height=box.height, rx=6),
        tag("text.name", _clipped(name, 16 if box.zone else 24), x=box.x + 10, y=box.y + 20),
        tag("text.zone", _clipped(box.zone, 10), x=box.x + _WIDTH - 10, y=box.y + 20, text_anchor="end"),
    ]
    steps = list(box.steps.values())
    for place, step in enumerate(steps[: _MOST_FLAWS + 1], 1):
        y, is_cut = box.y + _HEAD + _LINE * place - 6, (name, step.vulnerability) in closed
        if place > _MOST_FLAWS and steps[place:]:
            shapes.append(tag("text.zone", f"and {len(steps) - _MOST_FLAWS} more", x=box.x + 10, y=y))
            break
        flaw = _clipped(step.vulnerability, 20) + "?" * (not step.firm)
        part = _clipped(product_name(step.component, step.version), 29 - len(flaw))
        shapes.append(tag("text.flaw" + ".cut" * is_cut, flaw, x=box.x + 10, y=y))
        shapes.append(tag("text.zone", part, x=box.x + _WIDTH - 10, y=y, text_anchor="end"))
    kind = ".target" if box.is_target else ".start" if not steps else ""
    return tag(f"g.box{kind}" + ".fixed" * any((name, flaw) in closed for flaw in box.steps), *shapes)


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
