"""Products whose own way of giving a version is not the feeds'."""

import re

from msgspec.structs import replace

from threatloom.assess.subject import Subject

_EXCHANGE_YEARS = {"14": "2010", "15.0": "2013", "15.1": "2016", "15.2": "2019"}
RUNS = {"paloalto:panorama": "paloalto:panos"}
"""Devices whose flaws are filed under their system's name, though not all of that system's flaws are theirs."""


def as_feeds_know_it(subject: Subject) -> Subject:
    key, version = subject.keys[0], subject.version
    if key == "jenkins:jenkins":  # only its long-term line has three parts
        return replace(subject, variant=(("sw_edition", "lts" if version.count(".") == 2 else "-"),))
    is_vsphere = key.startswith(("vmware:vcenter", "vmware:esx"))
    if is_vsphere and (found := re.match(r"([0-9]\.[0-9])\.([0-9])\b", version)):
        doubt = subject.doubt or "its number does not say which lettered patch it has, as in 7.0 U3o"
        return replace(subject, version=found[1] if found[2] == "0" else f"{found[1]} U{found[2]}", doubt=doubt)
    return subject


def release_name(key: str, version: str) -> str:
    """NVD's name for the release that a build number belongs to, where it has one."""
    found = re.match(r"(14)\.|(15)\.0?([0-2])\.", version) if key == "microsoft:exchangeserver" else None
    return _EXCHANGE_YEARS[".".join(filter(None, found.groups()))] if found else ""
