"""CNVD's product strings: a vendor, a product and a version bound, joined by spaces that also occur within each."""

import re
import unicodedata

from threatloom.ontology.facts import Span
from threatloom.ontology.ids import product_id

_BOUND = re.compile(r"(<=|>=|<|>|=|≤|≥)\s*([^<>=≤≥,]*)")
_FIELDS = {"<": "before", "<=": "through", "≤": "through", ">": "after", ">=": "since", "≥": "since", "=": "version"}
_VERSION = re.compile(r"[vV]?\d[\w.*()+-]*")
_DOTTED = re.compile(r"[vV]?\d+\.[\dx*].*|[vV]\d{3}R.*")
_SUFFIXES = frozenset({"automation", "electric", "electronics", "inc", "inc.", "networks", "systems", "technologies"})
_MAKER = r"(?:公司|基金会|团队|社区|组织|个人|开源|实验室)"


def split_product(written: str, title: str, description: str) -> tuple[str, Span] | None:
    """The product's id and versions; None unless the string, or the record's prose, shows where the vendor ends."""
    name, span = _without_version(unicodedata.normalize("NFKC", written))
    parts = re.sub(r"\([^()]*\)", " ", name).split()
    count = _vendor_length([part.lower() for part in parts], title.lower(), description.lower())
    if not count:
        return None
    vendor, product = " ".join(parts[:count]), " ".join(parts[count:])
    if product.lower().startswith(f"{vendor.lower()} "):
        product = product[len(vendor) + 1 :]
    return (node, span) if (node := product_id(vendor, product)) else None


def _without_version(text: str) -> tuple[str, Span]:
    if first := _BOUND.search(text):
        name = re.sub(r"\s\d[\w.*]*\s*,\s*$", "", text[: first.start()])  # "1.*,<1.44" repeats the branch
        bounds = {_FIELDS[sign]: version.strip() for sign, version in _BOUND.findall(text)}
        if not all(_VERSION.fullmatch(version) for version in bounds.values()):
            return name, Span(text=text[first.start() :].strip())
        plain = {field: version.lstrip("vV") for field, version in bounds.items()}
        return name, Span(**plain, variant=None)
    parts = text.split()
    start = next((at for at, part in enumerate(parts) if at >= 2 and _DOTTED.fullmatch(part)), None)
    # Where there is no version, the space that would come before it is still written.
    if start is None and len(parts) > 2 and not text[-1].isspace() and re.search(r"\d", parts[-1]):
        start = len(parts) - 1
    if start is None:
        return text, Span(text="versions not stated")
    version = " ".join(parts[start:])
    span = Span(version=version.lstrip("vV")) if _VERSION.fullmatch(version) else Span(text=version)
    return " ".join(parts[:start]), span


def _vendor_length(parts: list[str], title: str, description: str) -> int:
    """How many of the words are the vendor's; 0 if nothing tells."""
    if len(parts) < 2:
        return 0
    for count in range(len(parts) // 2, 0, -1):
        if parts[:count] == parts[count : 2 * count]:
            return count
    if len(parts) == 2 or not parts[0].isascii():
        return 1
    if parts[1] in _SUFFIXES:
        return 2
    # Descriptions open by saying whose product it is: 美国微软(Microsoft)公司, in brackets of either width.
    prose = unicodedata.normalize("NFKC", description[:400])
    makers = re.findall(rf"([a-z0-9][ -'*-~]*)\)?\s*{_MAKER}|\(([ -'*-~]+)\)的", prose)
    named = {"".join(maker).strip() for maker in makers}
    counts = range(1, min(len(parts), 5))
    if count := next((count for count in counts if " ".join(parts[:count]) in named), 0):
        return count
    # A title that leaves the vendor out starts with the product.
    return next((count for count in counts if title.startswith(" ".join(parts[count:]))), 0)
