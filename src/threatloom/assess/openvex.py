"""Reading OpenVEX statements as decisions."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, field
from packageurl import PackageURL

from threatloom.errors import InputError
from threatloom.files import documents
from threatloom.graph.user_store import Decision
from threatloom.ontology import vex
from threatloom.ontology.ids import is_cve
from threatloom.ontology.times import utc

_STATUSES = ("not_affected", "affected", "fixed", "under_investigation")
_OUR_NOTES = re.compile(r"Decided by (.+?)(?:, until (\d{4}-\d\d-\d\d))?\.")


class _Product(Struct):
    id: str = field(default="", name="@id")
    identifiers: dict[str, str] = {}
    subcomponents: list["_Product | str"] = []


class _Vulnerability(Struct):
    name: str
    aliases: list[str] = []


class _Statement(Struct):
    vulnerability: _Vulnerability | str
    status: str
    products: list[_Product | str] = []
    subcomponents: list[_Product | str] = []
    timestamp: str = ""
    last_updated: str = ""
    justification: str | None = None
    impact_statement: str = ""
    status_notes: str = ""


class _Document(Struct):
    context: str = field(name="@context")
    statements: list[_Statement]
    author: str = "unknown"
    timestamp: str = ""


def read_openvex(paths: Iterable[Path]) -> tuple[list[Decision], list[Decision]]:
    """The scopes whose last statement is "not affected", and those whose last statement takes that back."""
    statements = sorted((each for path in paths for each in _read(path)), key=lambda each: each[0].made)
    latest = {decision.scope: (decision, spared) for decision, spared in statements}.values()
    return [d for d, spared in latest if spared], [d for d, spared in latest if not spared]


def _read(path: Path) -> Iterator[tuple[Decision, bool]]:
    place = ""
    try:
        for file in documents(path):
            place = "it is not an OpenVEX document: "
            document = msgspec.json.decode(file.read(), type=_Document)
            for number, statement in enumerate(document.statements, 1):
                place = f"statement {number}: "
                yield from ((d, statement.status == "not_affected") for d in _decisions(statement, document))
    except (ValueError, OverflowError, msgspec.DecodeError, RecursionError, InputError) as error:
        raise InputError(f"{path}: {place}{error}") from error


def _decisions(statement: _Statement, document: _Document) -> Iterator[Decision]:
    if statement.status not in _STATUSES:
        raise ValueError(f"its status, {statement.status!r}, is not one of {', '.join(_STATUSES)}")
    reason = statement.impact_statement or (statement.justification or "").replace("_", " ")
    if statement.status == "not_affected" and not (reason and statement.products):
        raise ValueError("not_affected needs products, and a justification or an impact statement")
    if statement.justification and statement.justification not in vex.JUSTIFICATIONS:
        raise ValueError(f"{statement.justification!r} is not one of OpenVEX's justifications")
    named = statement.vulnerability
    names = [named] if isinstance(named, str) else [named.name, *named.aliases]
    names = [name.rpartition("/")[2] for name in names]  # some authors give the flaw's web page
    cves = {name.upper() for name in names if is_cve(name.upper())}
    ours = _OUR_NOTES.fullmatch(statement.status_notes)
    for product in statement.products:
        parts = (product.subcomponents if isinstance(product, _Product) else []) or statement.subcomponents
        for asset, component in _scopes(_identifier(product), list(map(_identifier, parts))):
            yield Decision(
                vulnerability=min(cves) if len(cves) == 1 else names[0],
                status="not_affected",
                asset=asset,
                component=component,
                reason=reason,
                author=ours[1] if ours else document.author,
                justification=statement.justification,
                expires=ours[2] if ours else None,
                made=utc(statement.last_updated or statement.timestamp or document.timestamp),
            )


def _identifier(product: _Product | str) -> str:
    if isinstance(product, str):
        return product
    known = product.identifiers
    purl = known.get("purl") or (product.id if product.id.startswith("pkg:") else "")
    if not (identifier := purl or known.get("cpe23") or known.get("cpe22") or product.id):
        raise ValueError("a product has neither an @id nor identifiers")
    return identifier


def _scopes(product: str, parts: list[str]) -> Iterator[tuple[str, str]]:
    """A product with subcomponents is an asset; a package or CPE without them is that thing, wherever it is."""
    if product.startswith("pkg:"):
        PackageURL.from_string(product)
    if not parts and product.startswith(("pkg:", "cpe:")) and not product.startswith(vex.IMAGE_PURLS):
        yield "*", product
        return
    for part in parts or [""]:
        yield vex.from_iri(product), vex.from_iri(part)
