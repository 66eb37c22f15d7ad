"""The `affected` items of a CVE record, which NVD 2.0 repeats, as scopes on products and packages."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from threatloom.ontology import ids
from threatloom.ontology.facts import Scope, Span


class Affected(Struct, gc=False):
    vendor: str | None = None
    product: str | None = None


def targets(items: Iterable[Affected], by: str) -> Iterator[tuple[str, Scope]]:
    for item in items:
        if product := ids.product_id(item.vendor or "", item.product or ""):
            yield product, Scope([Span(text="versions not read")], by=by)
