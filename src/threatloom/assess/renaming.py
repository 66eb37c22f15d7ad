"""Which of today's assets each of a baseline's is, when a new tag, file name or scanner has changed its name."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from threatloom.assess.baseline import Baseline, EarlierAsset
from threatloom.assess.images import parse_image
from threatloom.assess.member import Member, address_of, short_name
from threatloom.errors import InputError
from threatloom.ontology.wording import some

_Asset = EarlierAsset | Member
_Keys = Callable[[_Asset], Iterable[str]]
_DATE_OR_VERSION = re.compile(r"[0-9]+(?:[._-][0-9]+)+|[0-9]{6,}")


def names_today(baseline: Baseline, members: Sequence[Member]) -> dict[str, str]:
    """The present name of each of the baseline's assets that is still there."""
    today = {member.name for member in members}
    names = {name: name for name in (*baseline.open, *(asset.name for asset in baseline.assets)) if name in today}
    then = [asset for asset in baseline.assets if asset.name not in names]
    now = [member for member in members if member.name not in names]
    for keys_then, keys_now in _LIKENESSES:
        before, after = _sole_holders(then, keys_then), _sole_holders(now, keys_now)
        taken = set()
        for key in sorted(before.keys() & after.keys()):
            if before[key] not in names and after[key] not in taken:
                names[before[key]] = after[key]
                taken.add(after[key])
        then = [asset for asset in then if asset.name not in names]
        now = [member for member in now if member.name not in taken]
    if not names and len(then) == len(now) == 1 and then[0].kind == now[0].kind == "file":
        names[then[0].name] = now[0].name  # neither inventory says what it is of, so the user's word stands
    if not names:
        raise InputError(
            f"{baseline.path}: this baseline is of another estate. "
            f"It has {some(asset.name for asset in then)}, and none of {some(sorted(today))}"
        )
    return names


def _sole_holders(assets: Iterable[_Asset], keys: _Keys) -> dict[str, str]:
    holders = defaultdict(set)
    for asset in assets:
        for key in keys(asset):
            holders[key].add(asset.name)
    return {key: min(names) for key, names in holders.items() if len(names) == 1}


def _host_names(asset: _Asset) -> list[str]:
    names = (asset.name, *asset.hostnames) if asset.kind == "host" else ()
    return [name.casefold() for name in names if not address_of(name)]


def _short_names(asset: _Asset) -> Iterable[str]:
    return map(short_name, _host_names(asset))


def _addresses(asset: _Asset) -> list[str]:
    return asset.addresses


def _nameless_addresses(asset: _Asset) -> list[str]:
    return asset.addresses if address_of(asset.name) else []


def _repository(asset: _Asset) -> list[str]:
    return [parse_image(asset.image).repository] if asset.image else []


def _undated_name(asset: _Asset) -> list[str]:
    return [_DATE_OR_VERSION.sub("", asset.name.casefold())] if asset.kind in ("application", "file") else []


_LIKENESSES: list[tuple[_Keys, _Keys]] = [
    (_host_names, _host_names),
    (_host_names, _short_names),
    (_short_names, _host_names),
    (_addresses, _nameless_addresses),
    (_nameless_addresses, _addresses),
    (_repository, _repository),
    (_undated_name, _undated_name),
]
