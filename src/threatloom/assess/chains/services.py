"""Which part of a product a flaw is in, where its description opens with that.

One CPE covers Windows with all its roles, and OpenSSH's server with its client. CVSS calls the flaws of each "network".
"""

import re
from functools import lru_cache
from typing import NamedTuple

_OPENING = 200


class Service(NamedTuple):
    name: str
    pattern: str
    ports: tuple[int, ...]
    optional: bool = False
    """Whether it runs only where somebody has installed it."""


_PROTOCOLS = (
    Service("SMB", r"smb(?:v?\d)?|server message block", (139, 445)),
    Service("RDP", r"rdp|remote desktop(?! (?:gateway|web|licensing))", (3389,)),
    Service("AJP", r"ajp(?:v?\d+)?", (8009,)),
    Service("HTTP.sys", r"http protocol stack|http\.sys", (80, 443, 5985, 5986, 8080, 8443)),
    Service("Netlogon", "netlogon", (135, 445)),
)
_OF_WINDOWS = (
    Service("WSUS", "wsus|server update services?", (8530, 8531), optional=True),
    Service("Message Queuing (MSMQ)", "msmq|message queuing", (135, 1801, 2103, 2105), optional=True),
    Service("NFS", "nfs|network file system", (111, 2049), optional=True),
    Service("LPD", "lpd|line printer daemon", (515,), optional=True),
    Service("Deployment Services (WDS)", "deployment services", (69, 135, 4011), optional=True),
    Service("iSCSI Target", "iscsi target", (3260,), optional=True),
    Service("RD Gateway", "(?:rd|remote desktop) gateway", (443, 3391), optional=True),
    Service("RD Licensing", "remote desktop licensing", (135, 445), optional=True),
    Service("DNS", "dns|domain name system", (53,)),
    Service("DHCP", "dhcp", (67,)),
    Service("LDAP", "ldap|lightweight directory access", (389, 636, 3268, 3269)),
    Service("KDC Proxy", "kdc proxy", (443,), optional=True),
    Service("Kerberos", "kerberos", (88, 464)),
    Service("Print Spooler", "print spooler", (135, 139, 445)),
)
PORTS = frozenset(port for service in (*_PROTOCOLS, *_OF_WINDOWS) for port in service.ports)

# Other products' descriptions name LDAP or DNS for a setting of their web interface.
_WINDOWS = re.compile(
    r"\b(?:in|exists in the way that|exists when) (?:the )?windows\b|^(?:windows|microsoft message)\b", re.IGNORECASE
)
_CLIENT = re.compile(
    r"\b(?:ssh-agent|ssh-add|psql|pg_dump|pg_restore|libpq|mshtml|jscript|vbscript)\b"
    r"|^(?:microsoft outlook|scripting engine)\b|\bthe client in\b|\bif a client application\b"
    r"|\bclient (?:remote code execution|information disclosure) vulnerability"
    r"|\bin (?:the )?(?:windows )?(?:remote desktop|rdp|dhcp|dns|smb|ldap) client\b",
    re.IGNORECASE,
)


def _named(services: tuple[Service, ...]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(f'({service.pattern})' for service in services)})\b", re.IGNORECASE)


_ANY_PROTOCOL, _ANY_OF_WINDOWS = _named(_PROTOCOLS), _named(_OF_WINDOWS)


@lru_cache(maxsize=50_000)
def service_in(description: str) -> Service | None:
    opening = description[:_OPENING]
    if _WINDOWS.search(opening) and (found := _ANY_OF_WINDOWS.search(opening)):
        return _OF_WINDOWS[(found.lastindex or 1) - 1]
    found = _ANY_PROTOCOL.search(opening)
    return _PROTOCOLS[(found.lastindex or 1) - 1] if found else None


@lru_cache(maxsize=50_000)
def is_in_client(description: str) -> bool:
    """Whether the asset would have to connect to the attacker."""
    return bool(_CLIENT.search(description[:_OPENING]))
