"""On which ports a component may listen. An inventory seldom says, so what is not known counts as possible."""

import re
from collections.abc import Collection
from typing import NamedTuple

from threatloom.assess.chains import services
from threatloom.ontology.purl import DISTRIBUTION_TYPES, type_of

Ports = tuple[tuple[int, int], ...]
"""Ranges, with both ends."""

_WEB = frozenset({80, 443, 3000, 5000, 8000, 8008, 8080, 8081, 8443, 8888, 9000, 9443})
_DEDICATED = {
    "postgres(?:ql)?": {5432},
    "mysql|mariadb": {3306},
    "sql.server": {1433, 1434},
    "oracle.database(?:.server)?": {1521},
    "redis": {6379},
    "mongodb": {27017},
    "memcached": {11211},
    "openssh|dropbear(?:.ssh)?": {22},
    "samba": {139, 445},
    "bind9?|dnsmasq|unbound": {53},
    "exim4?|postfix|sendmail": {25, 465, 587},
    "dovecot": {110, 143, 993, 995},
    "proftpd|vsftpd|pure.ftpd": {21},
    "openldap|slapd": {389, 636},
    "net.snmp|snmpd": {161},
    "ntpd?|chrony": {123},
}
_SERVERS = _DEDICATED | {"http.server|httpd|apache2|nginx|lighttpd|jetty|iis": _WEB, "tomcat": _WEB | {8009}}
_SERVER_NAMES = [
    (re.compile(rf"(?:^|[ :/])(?:{name})(?:[ _-]server|[ -]?[\d.]+)?$"), p) for name, p in _SERVERS.items()
]
_NOT_WEB = services.PORTS.union(*_DEDICATED.values()) - _WEB
_KNOWN = _NOT_WEB | _WEB
_CLIENT = re.compile(
    r"(?:^|[ :/])(?:chrome|chromium|firefox|firefox.esr|thunderbird|safari|microsoft.edge|edge.chromium"
    r"|internet.explorer|acrobat(?:.reader)?(?:.dc)?|flash.player|winrar|7.zip|vlc(?:.media.player)?|putty|notepad\W*"
    r"|libreoffice|microsoft.(?:office|word|excel)|openssh.clients?)$"
)
_TOOL = re.compile(
    r"(?:sudo|login|passwd|shadow(?:-utils)?|tar|gzip|bzip2|unzip|cpio|patch|make|curl|wget|git|vim(?:-\w+)?|apt|dpkg"
    r"|coreutils|binutils(?:-.+)?|gcc(?:-.+)?|cpp(?:-\d+)?|g\+\+(?:-\d+)?|.+-(?:dev|devel|doc|man|headers))"
)
"""Commands that listen on nothing, and the parts of a distribution's package that are never run."""


class Listener(NamedTuple):
    kind: str
    """One of seen (an inventory gives its ports), server (its usual ports are known), library (a part of some
    application), shared (a system, or one of its packages), client (or a command), unknown."""
    ports: frozenset[int] = frozenset()


def listener_of(component_id: str, name: str, seen: frozenset[int]) -> Listener:
    if seen:
        return Listener("seen", seen)
    is_package = component_id.startswith("pkg:")
    if is_package and type_of(component_id) not in (*DISTRIBUTION_TYPES, "generic"):
        return Listener("library")
    names = (component_id.lower(), name.lower())
    if any(map(_CLIENT.search, names)) or _TOOL.fullmatch(re.split("[:/]", names[0] or names[1])[-1]):
        return Listener("client")
    for pattern, ports in _SERVER_NAMES:
        if any(map(pattern.search, names)):
            return Listener("server", frozenset(ports))
    return Listener("shared" if is_package or re.search(r"openssl|linux|windows|glibc", names[0]) else "unknown")


def protocol_ports(listener: Listener, description: str) -> tuple[int, ...]:
    """The ports of the one service that a flaw is in. An appliance's flaw in its "SMB settings" is in no such one."""
    service = services.service_in(description) if listener.kind in ("shared", "server") else None
    return service.ports if service else ()


def may_listen(listener: Listener, protocol: tuple[int, ...], ports: Ports, taken: Collection[int]) -> bool:
    """`taken` are the ports that are known to be those of some component of the asset."""
    if listener.kind == "client":
        return False
    if not ports:
        return True
    if listener.kind == "seen":
        return _has(ports, listener.ports)
    if listener.kind == "library":
        return _has_other(ports, _NOT_WEB)
    if usual := protocol or listener.ports:  # it may have been moved, but not to another service's port
        return _has(ports, usual) or _has_other(ports, _KNOWN)
    return listener.kind == "shared" or _has_other(ports, _NOT_WEB.intersection(taken))


def ports_text(ports: Ports) -> str:
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in ports)


def _has(ports: Ports, wanted: Collection[int]) -> bool:
    return any(low <= port <= high for low, high in ports for port in wanted)


def _has_other(ports: Ports, excluded: Collection[int]) -> bool:
    return any(port not in excluded for low, high in ports for port in range(low, high + 1))
