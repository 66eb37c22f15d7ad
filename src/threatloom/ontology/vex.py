"""How OpenVEX documents name an asset or component that has no purl or CPE."""

from urllib.parse import quote, unquote

CONTEXT = "https://openvex.dev/ns/v0.2.0"
ASSET = "urn:threatloom:asset:"
COMPONENT = "urn:threatloom:component:"
IMAGE_PURLS = ("pkg:oci/", "pkg:docker/")
JUSTIFICATIONS = (
    "component_not_present",
    "vulnerable_code_not_present",
    "vulnerable_code_not_in_execute_path",
    "vulnerable_code_cannot_be_controlled_by_adversary",
    "inline_mitigations_already_exist",
)


def to_product(prefix: str, name: str) -> dict[str, object]:
    """A product or subcomponent. A CPE name may hold backslashes, so it cannot be an IRI."""
    if name.startswith("cpe:"):
        return {"identifiers": {"cpe23" if name.startswith("cpe:2.3:") else "cpe22": name}}
    if name.startswith("pkg:"):
        return {"@id": quote(name, safe="%:/@?#&=+"), "identifiers": {"purl": name}}
    return {"@id": prefix + quote(name, safe="*")}


def from_iri(iri: str) -> str:
    prefix = next((prefix for prefix in (ASSET, COMPONENT) if iri.startswith(prefix)), None)
    return unquote(iri.removeprefix(prefix)) if prefix else iri
