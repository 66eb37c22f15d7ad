"""From files and folders to the estate's members, each with its current sightings and a name of its own."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from threatloom.assess.asset_table import apply_table
from threatloom.assess.inventories import AssetRow, UnknownFormatError, read_inventories
from threatloom.assess.inventories.model import Inventory
from threatloom.assess.joining import join
from threatloom.assess.member import COVERAGES, Member, Sighting, address_of
from threatloom.errors import InputError
from threatloom.files import files_under
from threatloom.ontology.wording import counted, some


def read_estate(
    paths: Sequence[Path], rows: list[AssetRow] | None, ignore: Iterable[Path], warnings: list[str]
) -> list[Member]:
    """`ignore` are the job's other inputs, which may lie in the same folders."""
    sightings = [
        Sighting(asset, inventory.name, inventory.format)
        for inventory in _inventories(paths, {path.resolve() for path in ignore}, warnings)
        for asset in inventory.assets
    ]
    members = list(map(_member, join(sightings)))
    warnings += _drop_earlier_scans(members)
    if rows is not None:
        members = apply_table(members, rows)
    make_names_unique(members)
    for member in members:
        if len(versions := {sighting.asset.version for sighting in member.sightings} - {""}) > 1:
            warnings.append(f"{member.name}: versions {some(sorted(versions))} are assessed together, as one asset")
    return sorted(members, key=lambda member: member.name)


def _inventories(paths: Sequence[Path], ignore: set[Path], warnings: list[str]) -> list[Inventory]:
    by_file: dict[Path, list[Inventory]] = {}
    for path in paths:
        skipped = []
        files = [file for file in files_under(path) if file == path or file.resolve() not in ignore]
        for file in files:
            try:
                by_file[file.resolve()] = by_file.get(file.resolve()) or read_inventories(file)
            except UnknownFormatError as error:
                if file == path:
                    raise
                skipped.append(f"skipped {error}")
        if len(skipped) == len(files):
            raise InputError(f"{path}: this folder holds no inventory" + "".join(f"; {each}" for each in skipped[:1]))
        warnings += skipped
    inventories = [inventory for found in by_file.values() for inventory in found]
    warnings += [
        warning if warning.startswith("skipped ") else f"{inventory.name}: {warning}"
        for inventory in inventories
        for warning in inventory.warnings
    ]
    return inventories


def _member(sightings: list[Sighting]) -> Member:
    assets = [sighting.asset for sighting in sightings]
    named = min(sightings, key=lambda s: (not s.names, bool(address_of(s.asset.name)), len(s.asset.name), s.asset.name))
    return Member(
        named.asset.name,
        sightings,
        sorted({hostname for asset in assets for hostname in asset.hostnames}),
        sorted({address for sighting in sightings for address in sighting.addresses}),
        next((asset.value for asset in assets if asset.value), None),
        next((asset.owner for asset in assets if asset.owner), ""),
        next((asset.zone for asset in assets if asset.zone), ""),
    )


def _drop_earlier_scans(members: list[Member]) -> list[str]:
    dropped = defaultdict(list)
    for member in members:
        current = []
        for old in member.sightings:
            if any(_supersedes(new, old) for new in member.sightings):
                dropped[old.file].append(member.name)
            else:
                current.append(old)
        member.sightings = current
    return [
        f"{file}: {counted(len(names), 'asset')} left out in favour of a later scan: {some(names)}"
        for file, names in dropped.items()
    ]


def _supersedes(new: Sighting, old: Sighting) -> bool:
    """Whether `new` is a later look at all that `old` saw. An application's name is no proof of that."""
    if not (
        new.format == old.format
        and new.asset.scanned > old.asset.scanned > ""
        and COVERAGES.index(new.asset.coverage) >= COVERAGES.index(old.asset.coverage)
    ):
        return False
    if old.format == "table":  # any tool may have written it, about any part of the host
        return _listed(old) <= _listed(new)
    if not new.asset.components and new.asset.coverage != "findings-only":
        return False
    if new.asset.coverage == "uncredentialed":  # each interface shows its own services
        return old.addresses <= new.addresses
    return old.is_host or bool(old.asset.image)


def _listed(sighting: Sighting) -> set[str]:
    return {"" if component.role == "os" else component.name.casefold() for component in sighting.asset.components}


def make_names_unique(members: list[Member]) -> None:
    """Namesakes are told apart by what will be the same next month, so not by a file's whole path."""
    by_name = defaultdict(list)
    for member in members:
        by_name[member.name.casefold()].append(member)
    for namesakes in by_name.values():
        if len(namesakes) > 1:
            scanned = [member for member in namesakes if member.sightings]
            paths = _distinct_endings({member.sightings[0].file for member in scanned})
            for member in scanned:
                first = member.sightings[0]
                mark = first.asset.package or next(iter(member.addresses), paths[first.file])
                member.name = f"{member.name} ({mark})" if first.asset.named else paths[first.file]
    taken: Counter[str] = Counter()
    for member in members:
        taken[member.name] += 1
        if taken[member.name] > 1:
            member.name += f" #{taken[member.name]}"


def _distinct_endings(files: set[str]) -> dict[str, str]:
    parts = {file: PurePath(file).parts for file in files}
    counts = Counter(own[start:] for own in parts.values() for start in range(len(own)))
    return {
        file: next(("/".join(own[-n:]) for n in range(1, len(own)) if counts[own[-n:]] == 1), file)
        for file, own in parts.items()
    }
