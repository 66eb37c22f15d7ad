"""Lists of single affected versions, and what it means to be absent from one."""

from threatloom.assess.dossier import Statement
from threatloom.ontology.versions import Scheme, Version

THOROUGH = 10
"""A list of this many versions was compiled with care, so a later version than all of them is taken to be fixed."""


def lists_only_newest(scheme: Scheme) -> bool:
    """Oracle names only the update of each Java line that was current when it published the flaw."""
    return scheme.name == "java"


def may_be_left_out(version: Version | None, statements: list[Statement]) -> bool:
    """Whether the lists in these statements could well have missed `version`."""
    if not version:
        return False
    scheme = statements[0].ranges.scheme
    branch = scheme.branch(version)
    listed = [entry for statement in statements for entry, _ in statement.ranges.listed]
    near = [entry for entry in listed if scheme.branch(entry) == branch]
    if lists_only_newest(scheme):
        return _any_later(near, version)
    if scheme.appliance:
        # NVD often has only the few builds that Cisco's own bug report was filed against.
        sample = scheme.name == "cisco" and len(listed) < THOROUGH
        whole_branch = any(entry.text.count(".") == 1 and entry.text.replace(".", "").isdigit() for entry in near)
        return sample or (whole_branch and len(near) == 1) or _any_later(near or listed, version)
    if statements[0].scope.part in ("o", "h"):
        return _any_later(near or listed, version)
    return _any_later(near, version) and any(entry.key < version.key for entry in near)


def _any_later(entries: list[Version], version: Version) -> bool:
    return any(version.key < entry.key for entry in entries)
