"""One vulnerability's status lists, as scopes on products and packages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from threatloom.feeds.branches import apart, backported, numbers
from threatloom.feeds.csaf.ranges import fixed_from, offered_after
from threatloom.feeds.csaf.shapes import Publisher, Remark, Vulnerability
from threatloom.feeds.csaf.tree import Thing, Tree
from threatloom.feeds.version_prose import unreadable
from threatloom.ontology.facts import Notice, Platform, Scope, Span
from threatloom.ontology.names import fold, vendor_key, words

MAX_REMEDY = 400
_DIGEST = "sha256:"
_REMEDY_ORDER = ("vendor_fix", "mitigation", "workaround", "fix_planned", "no_fix_planned", "none_available")

_Listed = dict[str, list[tuple[Thing, str]]]
"""Under each status, the things and their product ids."""

_encode = msgspec.json.Encoder().encode


def by_use(remedies: Iterable[Remark]) -> list[Remark]:
    known = (remedy for remedy in remedies if remedy.category in _REMEDY_ORDER and remedy.details.strip())
    return sorted(known, key=lambda remedy: _REMEDY_ORDER.index(remedy.category))


def remedy_text(remedy: Remark) -> str:
    return f"{' '.join(remedy.details.split())[:MAX_REMEDY]} {remedy.url}".strip()


class Statements:
    def __init__(self, flaw: Vulnerability, tree: Tree, publisher: Publisher) -> None:
        self._publisher = publisher
        self._remedies = _by_product(by_use(flaw.remediations), tree)
        self._reasons = _by_product([*flaw.flags, *(t for t in flaw.threats if t.category == "impact")], tree)
        self._groups: dict[tuple[str, bytes], _Listed] = defaultdict(lambda: defaultdict(list))
        for status, product_ids in flaw.product_status.items():
            for product_id in product_ids:
                if thing := tree.thing(product_id):
                    place = _encode([thing.release, thing.stream, _requires(thing)])
                    for target in thing.targets:
                        self._groups[target, place][status].append((thing, product_id))

    def __iter__(self) -> Iterator[tuple[str, Scope]]:
        """Each target with each distinct scope: a package's architectures and repositories all say the same."""
        found = (
            (target, scope)
            for (target, _), listed in self._groups.items()
            for scope in (*self._affected(target, listed), *self._spared(target, listed))
        )
        return iter({(target, _encode(scope)): (target, scope) for target, scope in found}.values())

    def _affected(self, target: str, listed: _Listed) -> Iterator[Scope]:
        fixes = _versions(listed, "fixed", "first_fixed", "recommended")
        scopes = []
        for status in ("known_affected", "first_affected", "last_affected", "under_investigation", "unknown"):
            for thing, product_id in listed.get(status, ()):
                remedies = self._remedies.get(product_id, [])
                texts = [remedy.details for remedy in remedies if remedy.category in ("vendor_fix", "mitigation")]
                spans = [_extended(span, status, listed) for span in thing.versions.spans]
                if spans == [Span()] and texts and (fix := fixed_from(texts[0])):
                    spans = [Span(before=fix)]
                lasts = (span.through or span.version for span in spans)
                offered = (offered_after(last, texts) for last in lasts if last and not target.startswith("pkg:"))
                scope, notice = self._scope(
                    target, thing, "affected" if "affected" in status else "under investigation"
                )
                scope.affected, scope.unaffected = spans, [*thing.versions.excepted]
                notice.fixes = list(dict.fromkeys([*fixes, *filter(None, offered)]))
                notice.remedy = remedy_text(remedies[0]) if remedies else ""
                scopes.append(scope)
        # "Before 2.5" beside "before 3.2" is one fix for each branch.
        together = [span for scope in scopes for span in scope.affected]
        if len(raised := apart(together)) == len(together):
            for scope in scopes:
                scope.affected, raised = raised[: len(scope.affected)], raised[len(scope.affected) :]
        return iter(scopes)

    def _spared(self, target: str, listed: _Listed) -> Iterator[Scope]:
        firsts = _versions(listed, "first_fixed")
        later = [Span(since=version) for version in _versions(listed, "first_affected")]
        onward = dict(zip(firsts, backported([Span(since=version) for version in firsts], later), strict=True))
        for status in ("known_not_affected", "fixed", "first_fixed"):
            for thing, product_id in listed.get(status, ()):
                scope, notice = self._scope(target, thing, "fixed" if "fixed" in status else "not affected")
                scope.unaffected = [*thing.versions.spans]
                build = scope.unaffected[0].version if len(scope.unaffected) == 1 else ""
                if thing.versions.excepted or (notice.status == "fixed" and thing.loose):
                    scope.unaffected = [unreadable(f"some builds of {thing.name}")]
                elif notice.status == "fixed" and build and target.startswith("pkg:") and _DIGEST not in build:
                    # An erratum lists only the builds that have the fix. An image's digest has no earlier or later.
                    branch = "" if thing.release else ".".join(map(str, numbers(build)[:2]))
                    scope.affected = [Span(before=build)] if thing.release or thing.bundled else []
                    scope.unaffected = [Span(since=build, through=branch and f"{branch}.*")]
                elif status == "first_fixed" and build in onward:
                    scope.unaffected = [onward[build]]
                if status == "known_not_affected" and (reasons := self._reasons.get(product_id)):
                    notice.reason = reasons[0].label.replace("_", " ") or reasons[0].details[:MAX_REMEDY]
                yield scope

    def _scope(self, target: str, thing: Thing, status: str) -> tuple[Scope, Notice]:
        publisher, own = self._publisher, _own_names(self._publisher.name, self._publisher.namespace)
        maker = vendor_key(thing.vendor)
        is_package = target.startswith("pkg:")
        is_own_package = is_package and maker in own and maker in _own_names(target)
        builds = [
            version
            for version in (span.version for span in thing.versions.spans if is_package and maker in own)
            if (version and thing.release and is_own_package) or maker in fold(version) or version.startswith(_DIGEST)
        ]
        products = thing.hosts if thing.bundled else () if is_package else [thing]
        makers = (vendor_key(each.cpe.vendor if each.cpe else each.vendor) for each in products)
        speaks = not own.isdisjoint(makers) if products else is_own_package
        relays = publisher.category == "coordinator" and bool(products)
        notice = Notice(
            publisher.name,
            status,
            condition=thing.versions.condition,
            bundled=thing.bundled,
            builds=builds,
            stream=thing.stream,
            family=thing.family,
            foreign=not (speaks or relays),
        )
        return Scope(requires=_requires(thing), by="vendor", release=thing.release, notice=notice), notice


@lru_cache(maxsize=4096)
def _own_names(*texts: str) -> frozenset[str]:
    """The vendor keys that a publisher may go by: "Red Hat Product Security" speaks for "redhat"."""
    parts = words(" ".join(texts))[:40]
    runs = (" ".join(parts[start : start + count]) for start in range(len(parts)) for count in (1, 2, 3))
    return frozenset(map(vendor_key, (*runs, *texts))) - {""}


def _by_product(remarks: Iterable[Remark], tree: Tree) -> dict[str, list[Remark]]:
    found = defaultdict(list)
    for remark in remarks:
        for product_id in (*remark.product_ids, *(p for group in remark.group_ids for p in tree.groups.get(group, ()))):
            found[product_id].append(remark)
    return found


def _requires(thing: Thing) -> list[list[Platform]]:
    return [
        [Platform(t, span=None if span == Span() else span) for t in host.targets for span in host.versions.spans]
        for host in thing.hosts
    ]


def _versions(listed: _Listed, *statuses: str) -> list[str]:
    things = (thing for status in statuses for thing, _ in listed.get(status, ()) if not thing.loose)
    named = {span.version for thing in things for span in thing.versions.spans if span.version}
    return sorted(named, key=lambda version: (numbers(version), version))


def _extended(span: Span, status: str, listed: _Listed) -> Span:
    """The first or last affected version stands for all those up to the nearest other end."""
    if not (version := span.version) or status not in ("first_affected", "last_affected"):
        return span
    own = numbers(version)
    if status == "last_affected":
        starts = [start for start in _versions(listed, "first_affected") if numbers(start) <= own]
        return Span(since=starts[-1] if starts else "", through=version)
    ends = [Span(through=end) for end in _versions(listed, "last_affected") if numbers(end) >= own]
    ends += [Span(before=end) for end in _versions(listed, "first_fixed", "fixed") if numbers(end) > own]
    return replace(min(ends, key=lambda end: numbers(end.through or end.before), default=Span()), since=version)
