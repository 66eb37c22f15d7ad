"""Node ids. They are the publishers' own, and their shape tells the kind."""

import re
from functools import lru_cache

_CVE = re.compile(r"CVE-[0-9]{4}-[0-9]{4,19}")
_PUBLISHED = re.compile(
    r"(?P<vulnerability>CVE-\d{4}-\d{4,})|(?P<weakness>CWE-\d+)|(?P<attack_pattern>CAPEC-\d+)"
    r"|(?P<technique>T\d{4}(?:\.\d{3})?)|(?P<tactic>TA\d{4})|(?P<actor>G\d{4})|(?P<malware>S\d{4})"
    r"|(?P<campaign>C\d{4})|(?P<mitigation>M\d{4})|(?P<detection>DET\d{4})|(?P<asset_type>A\d{4})"
    r"|(?P<exploit>EDB-\d+|(?:MSF|NUCLEI|GITHUB):.+)"
    r"|(?P<threat>MISP:.+)|(?P<report>REPORT:[0-9a-f]+)|(?P<indicator>IOC:.+)"
    r"|(?P<package>pkg:[a-z0-9.+-]+/.+)"
)
NAMED = "NAMED:"
_STIX = re.compile(r"STIX:([a-z-]+?)--.+")
_STIX_KINDS = {
    "attack-pattern": "technique",
    "campaign": "campaign",
    "course-of-action": "mitigation",
    "identity": "organization",
    "indicator": "indicator",
    "intrusion-set": "actor",
    "location": "location",
    "malware": "malware",
    "report": "report",
    "threat-actor": "actor",
    "tool": "tool",
    "vulnerability": "vulnerability",
}
_PLACEHOLDERS = frozenset({"", "-", "*", "n/a", "n\\/a", "n_a", "na", "unknown", "unspecified", "none", "[unknown]"})


def is_cve(text: str) -> bool:
    return _CVE.fullmatch(text) is not None


def cve_id(text: str) -> str:
    """Return the id in its usual spelling, or raise ValueError."""
    spelt = text.strip().upper()
    if not is_cve(spelt):
        raise ValueError(f"{text[:60]!r} is not a CVE id")
    return spelt


def cwe_id(text: str) -> str | None:
    """Return the id that `text` starts with. Placeholders such as NVD-CWE-noinfo give None."""
    found = re.match(r"\s*CWE[- ]?0*([1-9][0-9]{0,5})\b", text, re.IGNORECASE)
    return f"CWE-{found[1]}" if found else None


def is_placeholder(name: str) -> bool:
    """Whether a vendor, product or version only stands for "not given"."""
    return name.strip().lower() in _PLACEHOLDERS


def product_id(vendor: str, product: str) -> str | None:
    """Spell a vendor and product as CPE does. A placeholder is no product; with no vendor, the name repeats."""
    if is_placeholder(product):
        return None
    name = "_".join(product.lower().split())
    maker = name if is_placeholder(vendor) else "_".join(vendor.lower().split())
    return f"{maker.replace(':', '_')}:{name}"


def misp_id(uuid: str) -> str:
    """MISP's links give a bare UUID, so this id cannot tell more than that its node is a `threat`."""
    return f"MISP:{uuid.strip().lower()}"


def stix_id(identifier: str) -> str | None:
    """The id of a STIX object that no catalogue numbers; None for a type that makes no node."""
    node_id = f"STIX:{identifier.strip().lower()}"
    return node_id if _stix_kind(node_id) else None


def named_id(kind: str, key: str) -> str:
    """The id of something that only reports name. Any that give the same name mean the same node."""
    return f"{NAMED}{kind}:{key}"


def _stix_kind(node_id: str) -> str | None:
    found = _STIX.fullmatch(node_id)
    return _STIX_KINDS.get(found[1]) if found else None


@lru_cache(maxsize=100_000)
def kind_of(node_id: str) -> str:
    """The kind that an id's shape implies. A record corrects it for ATT&CK's tools, MISP's entries and sectors."""
    if found := _PUBLISHED.fullmatch(node_id):
        return str(found.lastgroup)
    if node_id.startswith(NAMED):
        return node_id.split(":")[1]
    if node_id != node_id.lower():
        return _stix_kind(node_id) or "advisory"
    return "product" if ":" in node_id else "vendor"


def spellings(text: str) -> list[str]:
    """The ids that a user may mean by `text`, whatever its letter case."""
    typed = text.strip()
    prefixed = [prefix.upper() + mark + rest.lower() for prefix, mark, rest in map(typed.partition, "-:")]
    return list(dict.fromkeys([typed.upper(), prefixed[0], typed, typed.lower(), prefixed[1]]))
