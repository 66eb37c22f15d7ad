"""`--assume-fixed`: a flaw, a component or an asset, or either of the first two on one asset."""

from collections.abc import Mapping, Sequence
from functools import cache

from threatloom.assess.chains.spelling import suggestion
from threatloom.assess.examine import Examination
from threatloom.assess.member import Member
from threatloom.assess.scopes import names_component
from threatloom.errors import InputError

_NOTHING: frozenset[str] = frozenset()
_ALL = "*"


class AssumedFixed:
    def __init__(self, given: Sequence[str], estate: Sequence[Member]) -> None:
        self.texts = [text.strip() for each in given for text in each.split(",") if text.strip()]
        assets = {member.name.casefold(): member.name for member in estate} if self.texts else {}
        self._rules = [_split(text, assets) for text in self.texts]
        self._matching = cache(_matching)

    def flaws(self, member: Member, found: Examination) -> frozenset[str]:
        if not self._rules:
            return _NOTHING
        return _NOTHING.union(*(self._matching(what, found) for on, what in self._rules if on in (None, member.name)))

    def check(self, examined: Mapping[str, list[Examination]]) -> None:
        """Refuse what matches nothing, or a slip would pass for a fix that changes nothing."""
        for asset, what in self._rules:
            found = set(examined.get(asset, ())) if asset else {each for own in examined.values() for each in own}
            if what != _ALL and not any(self._matching(what, each) for each in found):
                known = {name for each in found for match in each.matches for name in (each.name, match.flaw)}
                near = suggestion(what, sorted(known if asset else {*known, *examined}))
                raise InputError(f"--assume-fixed: no finding{f' on {asset}' * bool(asset)} matches {what!r}{near}")


def _split(text: str, assets: dict[str, str]) -> tuple[str | None, str]:
    """Names of images, purls and CPEs hold colons of their own."""
    if asset := assets.get(text.casefold()):
        return asset, _ALL
    for place in reversed(range(len(text))):
        if text[place] in ":/" and (asset := assets.get(text[:place].strip().casefold())):
            return asset, text[place + 1 :].strip() or _ALL
        if text[place] == "@" and (asset := assets.get(text[place + 1 :].strip().casefold())):
            return asset, text[:place].strip() or _ALL
    return None, text


def _matching(what: str, found: Examination) -> frozenset[str]:
    whole = what == _ALL or names_component(what, found)
    named = what.upper()
    return frozenset(m.flaw for m in found.matches if whole or named in map(str.upper, (m.flaw, *m.records)))
