"""SPDX 3 as JSON-LD, put in the terms of SPDX 2."""

from typing import Any

from msgspec import Raw, Struct, field

from threatloom.assess.inventories import spdx2
from threatloom.assess.inventories.assets import inventory
from threatloom.assess.inventories.decoding import decode_json, records
from threatloom.assess.inventories.model import Component, Inventory

_REFERENCE_TYPES = {"packageUrl": "purl", "cpe22": "cpe22Type", "cpe23": "cpe23Type"}


class _Identifier(Struct, gc=False):
    type: str = field(default="", name="externalIdentifierType")
    identifier: str = ""


class _Element(Struct, gc=False):
    type: str = ""
    id: str = field(default="", name="spdxId")
    name: str | None = None
    created: str | None = None
    creation: str | dict[str, Any] | None = field(default=None, name="creationInfo")
    roots: list[Any] | None = field(default=None, name="rootElement")
    version: str | None = field(default=None, name="software_packageVersion")
    purl: str | None = field(default=None, name="software_packageUrl")
    purpose: str | None = field(default=None, name="software_primaryPurpose")
    source_info: str | None = field(default=None, name="software_sourceInfo")
    identifiers: list[_Identifier] | None = field(default=None, name="externalIdentifier")


class _Graph(Struct):
    elements: list[Raw] = field(name="@graph")


def read(file: str, data: bytes) -> Inventory:
    broken: list[Component] = []
    elements = list(records(decode_json(data, _Graph).elements, _Element, "element", broken))
    collections = [element for element in elements if element.type in ("SpdxDocument", "software_Sbom")]
    times = [element.created for element in elements if element.created]
    times += [str(element.creation.get("created", "")) for element in collections if isinstance(element.creation, dict)]
    sbom = spdx2.Sbom(
        name=next((element.name for element in collections if element.name), ""),
        creation=spdx2.Creation(
            max(times, default=""), [tool.name or "" for tool in elements if tool.type in ("Tool", "SoftwareAgent")]
        ),
        describes=[root for element in collections for root in element.roots or () if isinstance(root, str)],
    )
    asset = spdx2.describe(file, sbom, [_package(each) for each in elements if each.type == "software_Package"])
    asset.components += broken
    return inventory(file, "SPDX 3", [asset])


def _package(element: _Element) -> spdx2.Package:
    references = [spdx2.Reference("purl", element.purl)] if element.purl else []
    references += [
        spdx2.Reference(_REFERENCE_TYPES.get(external.type, ""), external.identifier)
        for external in element.identifiers or ()
    ]
    return spdx2.Package(element.id, element.name, element.version, element.purpose, element.source_info, references)
