"""How OpenVEX documents name an asset or component that has no purl or CPE."""

from urllib.parse import quote, unquote

CONTEXT = "https://openvex.dev/ns/v0.2.0"
ASSET = "urn:threatloom:asset:"
COMPONENT = "urn:threatloom:component:"


def to_iri(prefix: str, name: str) -> str:
    return name if name.startswith(("pkg:", "cpe:")) else prefix + quote(name, safe="*")


def from_iri(iri: str) -> str:
    prefix = next((prefix for prefix in (ASSET, COMPONENT) if iri.startswith(prefix)), None)
    return unquote(iri.removeprefix(prefix)) if prefix else iri
