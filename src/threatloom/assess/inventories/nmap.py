"""Nmap's XML output."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from threatloom.assess.inventories import findings
from threatloom.assess.inventories.assets import host_asset, inventory, port_number, unix_day
from threatloom.assess.inventories.components import component
from threatloom.assess.inventories.decoding import stream_xml
from threatloom.assess.inventories.linux import banner_release
from threatloom.assess.inventories.model import Asset, Component, Inventory, ScannerFinding
from threatloom.errors import InputError
from threatloom.files import Document

if TYPE_CHECKING:
    from lxml.etree import _Element

_INEXACT = re.compile(r" or | - |\.[xX]\b|before|after")


def read(document: Document) -> Inventory:
    assets, warnings = [], []
    for element in stream_xml(document, "host", "finished"):
        if element.get("exit") == "error":
            warnings.append(f"the scan ended early: {element.get('errormsg', 'Nmap gave no reason')}")
        elif element.tag == "host" and element.find("status[@state='down']") is None:
            assets.append(_asset(document.name, element))
    if not assets:
        raise InputError("the scan found no host that was up")
    return inventory(document.name, "Nmap", assets, warnings)


def _asset(file: str, host: "_Element") -> Asset:
    names = sorted(host.iterfind("hostnames/hostname"), key=lambda name: name.get("type") != "user")
    addresses = [address.get("addr", "") for address in host.iterfind("address") if address.get("addrtype") != "mac"]
    asset = host_asset(file, [name.get("name", "") for name in names], addresses)
    asset.coverage = "uncredentialed"
    asset.scanned = unix_day(host.get("starttime") or host.getroottree().getroot().get("start", ""))
    systems = list(_fingerprinted(host))
    hinted: list[Component] = []
    for port in host.iterfind("ports/port"):
        if port.find("state[@state='open']") is not None:
            service, *others = _service(port)
            asset.components += [service, *(other for other in others if other.role == "software")]
            hinted += [other for other in others if other.role != "software"]
            asset.findings += _script_findings(port, service)
    asset.components += systems or hinted
    for scripts in host.iterfind("hostscript"):
        asset.findings += _script_findings(scripts, Component("host"))
    return asset


def _service(port: "_Element") -> list[Component]:
    """The product that listens, then whatever else its banner names."""
    number, service = port_number(port.get("portid", "")), port.find("service")
    said = dict(service.items()) if service is not None and service.get("method") != "table" else {}
    named = [component("", cpes=[cpe.text or ""]) for cpe in port.iterfind("service/cpe")]
    programs = [made for made in named if made.role == "software" and made.cpes]
    systems = [replace(made, doubt="Nmap guessed it from a banner") for made in named if made.role != "software"]
    if not said.get("product") and not programs:
        name = "unknown" if service is None else service.get("name", "unknown")
        remedy = "" if said else "; scan with -sV"
        fault = f"Nmap did not identify the product on port {number}{remedy}"
        return [Component(name, port=number, fault=fault), *systems]

    first = programs[0] if programs else Component("")
    version = said.get("version", "")
    release = banner_release(f"{version} {said.get('extrainfo', '')}")
    doubt = f"Nmap gives the version only as {version!r}" if _INEXACT.search(version) else ""
    if release or doubt:
        version = version.partition(" ")[0]
    listener = replace(
        first, name=said.get("product") or first.name, version=version or first.version, typed=True, doubt=doubt
    )
    return [replace(program, port=number, release=release) for program in (listener, *programs[1:])] + systems


def _fingerprinted(host: "_Element") -> Iterator[Component]:
    """The operating systems that fit best. Nmap lists them best first."""
    matches = host.findall("os/osmatch")
    for match in matches:
        if (accuracy := match.get("accuracy")) == matches[0].get("accuracy"):
            doubt = f"Nmap guessed it from the host's network stack ({accuracy}% fit)"
            cpes = [cpe.text for cpe in match.iterfind("osclass/cpe") if cpe.text]
            for made in [component("", cpes=[cpe]) for cpe in cpes] or [component(match.get("name", ""), role="os")]:
                yield replace(made, doubt=doubt)


def _script_findings(parent: "_Element", target: Component) -> Iterator[ScannerFinding]:
    for script in parent.iterfind("script"):
        for table in script.iter("table"):
            said = {element.get("key"): element.text or "" for element in table.iterfind("elem")}
            if said.get("type") == "cve" and said.get("id"):  # vulners; its other rows are exploits for these
                doubt = "the vulners script goes by the banner's version alone"
                yield ScannerFinding(target, said["id"], "Nmap", score=findings.score(said.get("cvss")), doubt=doubt)
            elif (state := said.get("state", "")).startswith(("VULNERABLE", "LIKELY VULNERABLE")):
                scores = [
                    findings.score((e.text or "").partition(" ")[0]) for e in table.iterfind("*[@key='scores']/*")
                ]
                risk = re.search(r"Risk factor: (\w+)", script.get("output", ""))
                finding = ScannerFinding(
                    target,
                    f"NMAP-{script.get('id')}",
                    "Nmap",
                    title=said.get("title", ""),
                    severity=findings.severity(risk[1]) if risk else "",
                    score=max(filter(None, scores), default=None),
                    doubt="Nmap reports it only as likely" if state.startswith("LIKELY") else "",
                )
                ids = [element.text or "" for element in table.iterfind("table[@key='ids']/elem")]
                yield from findings.by_cve(finding, (name[4:] for name in ids if name.startswith("CVE:")))
