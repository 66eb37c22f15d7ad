"""Whether one flaw gives what another needs, on one system."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from threatloom.assess.chains import gains, phrases
from threatloom.assess.chains.conditions import BESIDES, Scored
from threatloom.assess.chains.results import Conditions
from threatloom.infer.stated import Stated

WEAKEST = 0.15
"""The least strength of a join."""

_OPENS = (gains.LOGIN, gains.ADMIN, gains.REQUEST, gains.CREDENTIALS, gains.DATA, gains.FILE_READ, gains.SESSION)
_MAY_LOG_IN = {
    gains.SESSION: {"user": 0.5, "admin": 0.5},
    gains.LEAK: {"user": 0.25, "admin": 0.2},
    gains.CODE: {"user": 0.3, "admin": 0.3},
}
"""These need a victim or luck, so no route counts on them."""
_WORD = re.compile(r"[a-z][a-z0-9]{2,}")
_REACH = {gain: -place for place, gain in enumerate(gains.WORDS)}
_RANKS = {"none": 0, "user": 1, "admin": 2}


class Link(Struct, eq=False):
    """A flaw, as far as chains go."""

    flaw: Stated
    words: set[str]
    conditions: Conditions
    gives: dict[str, float]
    """Without the code execution that a score merely leaves open."""
    needs: str
    """One of none, user, admin."""
    is_local: bool
    corrupts: bool
    """Whether it corrupts memory, so that an exploit must know addresses."""

    def most(self, *names: str) -> float:
        return max(self.gives.get(name, 0) for name in names)

    @property
    def runs_code(self) -> float:
        return self.most(*gains.RUNS_CODE)

    @property
    def best(self) -> str:
        """The most far-reaching gain."""
        return next(iter(self.gives), gains.CRASH)

    @property
    def demands(self) -> tuple[bool, int]:
        """How far in the attacker must be already. The less, the earlier in a chain."""
        return self.is_local, _RANKS[self.needs]


class Join(NamedTuple):
    strength: float
    condition: str


def link_of(scored: Scored, conditions: Conditions) -> Link:
    """Flaws that are published as a chain are often each scored as the whole, so here the words count over that."""
    text, needs = phrases.prepared(scored.flaw.text), conditions.privilege.name
    if needs == "none" and phrases.NEEDS_USER.find(text) and not phrases.NEEDS_NOTHING.find(text):
        needs = "user"
    gives = {gain.name: gain.confidence for gain in conditions.gains if gain.confidence > BESIDES}
    is_local = conditions.access.name == "local" and conditions.user_action.name == "none"
    return Link(
        scored.flaw,
        set(_WORD.findall(text)) - {"cve"},
        conditions,
        gives,
        needs,
        is_local,
        bool(phrases.CORRUPTS.find(text)),
    )


def join(first: Link, then: Link) -> Join | None:
    return max((each for each in _joins(first, then) if each.strength >= WEAKEST), default=None)


def faint_join(first: Link, then: Link) -> Join | None:
    """A need is often left unsaid. The flaw that gives less then comes first, unless it is a crash."""
    gain, later = first.best, then.best
    if gain == gains.CRASH or (first.is_local and gain == gains.ROOT):
        return None
    if then.gives.keys() == {gains.CRASH} and (first.runs_code or then.demands <= first.demands):
        return None  # it can be crashed without the first one's help
    if later == gains.CRASH or _REACH[gain] <= _REACH[later]:
        return Join(WEAKEST / 3, f"{gains.WORDS[gain]} → a need that is not stated")
    return None


def are_alike(one: Link, other: Link) -> bool:
    """Whether they need and give the same, and so are alternatives."""
    return one.demands == other.demands and one.best == other.best and not (join(one, other) or join(other, one))


def _joins(first: Link, then: Link) -> Iterator[Join]:
    """A flaw that gives nothing more than the first one is an alternative to it, and not a next step."""
    useful = then.gives.keys() - {gains.CRASH}
    if first.is_local and first.most(gains.ROOT):
        return
    escalates = then.most(gains.ROOT, gains.ADMIN)
    if first.runs_code and escalates and (then.is_local or then.needs != "none"):
        is_harder = _RANKS[then.needs] > _RANKS[first.needs] or then.is_local > first.is_local
        if is_harder or not first.most(gains.ROOT):
            sure = 0.5 if first.most(gains.ROOT) else 1
            need = "local access" if then.is_local else gains.LOGINS[then.needs]
            yield Join(first.runs_code * escalates * sure, f"code execution → {need}")
    if useful and _RANKS[then.needs] > _RANKS[first.needs]:
        worth = (1 if then.runs_code or escalates else 0.6) * (0.7 if then.is_local else 1)
        for gain, chance in first.gives.items():
            if logins := gains.LOGS_IN.get(gain) or _MAY_LOG_IN.get(gain):
                yield Join(chance * logins[then.needs] * worth, f"{gains.WORDS[gain]} → {gains.LOGINS[then.needs]}")
    if useful - first.gives.keys():
        yield from _openings(first, then)


def _openings(first: Link, then: Link) -> Iterator[Join]:
    """What a score does not show: a flaw may be out of reach, or hard to use, until another has been."""
    if not first.most(gains.CODE, gains.ROOT):
        worth = then.runs_code or 0.7 * then.most(*_OPENS)
        for gain in _OPENS:
            if gain in first.gives and not then.is_local and (then.runs_code or gain not in then.gives):
                sure = 0.6 if gain in (gains.LOGIN, gains.ADMIN, gains.REQUEST) else 0.35
                yield Join(first.gives[gain] * worth * sure, f"{gains.WORDS[gain]} → a guarded interface")
        wanted = "the memory's layout" if then.corrupts else "a path or a secret"
        leak = first.most(gains.LEAK) * then.runs_code
        yield Join(leak * (0.5 if then.corrupts else 0.25), f"leaked information → {wanted}")
        yield Join(first.most(gains.FILE_WRITE) * then.most(gains.CODE, gains.ROOT) * 0.3, "file write → a file to run")
        yield Join(first.most(gains.TAMPERING) * then.runs_code * 0.25, "altered data → a setting or an input")
    if gains.PROTECTION not in then.gives:
        yield Join(first.most(gains.PROTECTION) * then.runs_code * 0.45, "a bypassed protection → a way past it")
    elif gains.PROTECTION not in first.gives:
        yield Join(first.runs_code * then.gives[gains.PROTECTION] * 0.4, "code execution → a protection to get past")
