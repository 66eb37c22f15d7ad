"""Elements whose text stays text: lxml does all the escaping."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from lxml import etree
from lxml.builder import E

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

Element: TypeAlias = etree._Element
Content: TypeAlias = Element | str | None


def tag(name: str, /, *content: Content, **attributes: object) -> Element:
    """`name` may end in classes, as in "td.number". Underscores in attributes become hyphens."""
    name, *classes = name.split(".")
    given = {key.replace("_", "-"): str(value) for key, value in attributes.items()}
    given |= {"class": " ".join(classes)} if classes else {}
    inner = (_CONTROLS.sub("?", each) if isinstance(each, str) else each for each in content if each is not None)
    return E(name, *inner, given)


def table(header: Sequence[str], rows: Iterable[Sequence[Content]]) -> Element:
    head = tag("thead", tag("tr", *(tag("th", text, scope="col") for text in header)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    return tag("div.wide", tag("table", head, body))


def badge(text: str, kind: str, shown: object = True) -> Element | None:
    return tag(f"span.badge.{kind}", text) if shown else None


def lines(first: Content, *rest: Content) -> Element:
    """A cell's main line, and smaller ones under it."""
    return tag("div", tag("div", first), *(tag("div.aside", each) for each in rest if each is not None and each != ""))
