"""From a component as an inventory names it to the products and packages of the graph."""

import re
from functools import cache

from msgspec import Struct
from msgspec.structs import replace
from packageurl import PackageURL

from threatloom.assess import systems, windows
from threatloom.assess.inventories.model import Component
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.report import UncheckedKind
from threatloom.assess.subject import Subject
from threatloom.ontology.cpe import ANY, Cpe, parse_cpe
from threatloom.ontology.names import fold, key_of_product, product_key, typed_keys, vendor_key, words
from threatloom.ontology.purl import DISTRIBUTION_TYPES, package_id
from threatloom.ontology.wording import some

BACKPORTED = "the fix may be backported"
_MAX_SUGGESTIONS = 50
"""For how many unknown names near ones are looked up, since each takes a while."""
_EDITIONS = re.compile(r"(?<![a-z])(esr|lts|fips|ndcpp|enterprise|community)\b")
_TRAILING_VERSION = re.compile(
    r"(.*?\S)[\s,/-]+(?:version |v)?([0-9]\S*(?: (?:update|build|sp|patch) ?[0-9.]+)?)", re.I
)


class Identity(Struct, frozen=True):
    id: str = ""
    subjects: tuple[Subject, ...] = ()
    gap: tuple[UncheckedKind, str] | None = None
    """Why these subjects, if any, do not amount to a full check."""
    keys: tuple[str, ...] = ()
    """Product keys, known to the graph or not, under which it meets other products' conditions."""


class Identifier:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._suggestions_left = _MAX_SUGGESTIONS
        self.identify = cache(self._identify)
        self._typed = cache(self._typed_key)

    def _identify(self, component: Component, asset_release: str) -> Identity:
        """`asset_release` is that of the asset's Linux distribution, if it is known."""
        if component.fault:
            return Identity(gap=("unreadable", component.fault))
        try:
            purl = PackageURL.from_string(component.purl) if component.purl else None
            cpes = [parse_cpe(cpe) for cpe in component.cpes]
        except ValueError as error:
            return Identity(gap=("unreadable", str(error)))
        if purl and purl.type in DISTRIBUTION_TYPES:
            return self._distribution_package(
                component, purl.type, purl.namespace or "", purl.name, cpes, asset_release
            )
        if purl:
            return self._package(component, purl, cpes)
        if system := windows.subject_of(component, cpes, self._knowledge):
            gap = None if system.targets else self._unknown(component.name)
            return Identity(next(iter(system.targets), ""), (system,) * bool(system.targets), gap, system.keys)
        identity = self._by_cpe(component, cpes) if cpes else self._by_name(component)
        built_for = component.release or systems.release_in_version(component.version)
        distro = systems.distribution_of(built_for) if component.role == "software" else None
        if distro and not component.port and "-" in component.version and " " not in component.version:
            name = cpes[0].product if cpes else component.name.lower()
            return self._distribution_package(
                component, distro.package_type, distro.name, name, cpes, asset_release, identity
            )
        if built_for and component.role == "software":
            doubt = f"it was built for {built_for}, so {BACKPORTED}"
            return replace(identity, subjects=tuple(replace(s, doubt=s.doubt or doubt) for s in identity.subjects))
        return identity

    def _package(self, component: Component, purl: PackageURL, cpes: list[Cpe]) -> Identity:
        package = package_id(purl.type, purl.namespace or "", purl.name)
        version = component.version or purl.version or ""
        if purl.type == "gem":
            version = re.sub(r"-(?:x86|x64|arm|aarch|java|universal).*", "", version)
        subjects = [Subject((package,), version, doubt=component.doubt)]
        stated = self._by_cpe(replace(component, version=version), cpes)
        subjects += stated.subjects
        if purl.type in self._knowledge.covered or stated.subjects:
            return Identity(package, tuple(subjects), None, stated.keys)
        doubt = "only its name ties it to that product"
        subjects += [replace(s, version=version, doubt=doubt, guessed=True) for s in self._namesakes(component, purl)]
        return Identity(package, tuple(subjects), ("uncovered", f"no {purl.type} advisories are loaded"))

    def _namesakes(self, component: Component, purl: PackageURL) -> list[Subject]:
        """Products whose vendor is in the package's namespace and whose name is the package's."""
        makers = [part for part in re.split(r"[./@]", purl.namespace or "") if part] or [purl.name]
        names = {purl.name, re.sub(r"-(?:embed-)?core$", "", purl.name)}
        keys = {product_key(maker, name) for maker in makers for name in names}
        if not purl.namespace:
            keys |= {product_key(cpe.vendor, cpe.product) for cpe in _guessed_cpes(component)}
        return [self._subject(key, "") for key in sorted(keys) if self._knowledge.products(key)]

    def _distribution_package(
        self,
        component: Component,
        package_type: str,
        distro: str,
        name: str,
        cpes: list[Cpe],
        asset_release: str,
        upstream: Identity | None = None,
    ) -> Identity:
        hints = (component.release, asset_release, systems.release_in_version(component.version))
        release = next((hint for hint in hints if ":" in hint), next(filter(None, hints), ""))
        distro = release.partition(":")[0] or distro
        source = component.source or name
        # Advisories for rpm name binary packages as often as source packages; the others name only sources.
        names = dict.fromkeys([source, name] if package_type == "rpm" else [source])
        targets = tuple(package_id(package_type, distro, each) for each in names)
        version = component.version if package_type == "rpm" else component.source_version or component.version
        subject = Subject(targets, version, release=release, doubt=component.doubt)

        gap: tuple[UncheckedKind, str] | None = None
        if release not in self._knowledge.covered:
            known = ":" in release or not self._knowledge.covered
            gap = (
                "uncovered",
                f"no advisories for {release or distro} are loaded" if known else f"its {distro} release is not given",
            )
        elif not component.source and not self._knowledge.dossier(targets, release).statements:
            gap = "unknown-source", "its source package is not given, and advisories name source packages"
        upstream = upstream or self._by_cpe(component, cpes)
        guessed = not upstream.subjects
        doubt = f"no advisory of {release or distro} speaks of it, so {BACKPORTED}"
        upstreams = [
            replace(
                s, version=systems.upstream_version(version), update="", doubt=doubt, guessed=guessed, upstream=True
            )
            for s in upstream.subjects or self._upstream_namesake(source)
        ]
        return Identity(package_id(package_type, distro, name), (subject, *upstreams), gap, upstream.keys)

    def _upstream_namesake(self, source: str) -> list[Subject]:
        key = None if source in ("linux", "kernel") else self._leading(fold(source))
        return [self._subject(key, "")] if key else []

    def _by_cpe(self, component: Component, cpes: list[Cpe]) -> Identity:
        named = [(cpe, key_of_product(cpe.node_id)) for cpe in cpes if cpe.node_id]
        subjects = []
        for cpe, key in named:
            if self._knowledge.products(key):
                version, update = (component.version, ANY) if cpe.version == ANY else (cpe.version, cpe.update)
                variant = tuple(item for item in zip(cpe._fields[5:], cpe[5:], strict=True) if item[1] != ANY)
                subject = self._subject(key, version, component)
                subjects.append(replace(subject, update=update.strip(ANY), variant=variant or subject.variant))
        node_id = str(named[0][0].node_id) if named else ""
        gap = None if subjects else self._unknown(node_id or component.name, suggest=False)
        return Identity(node_id, tuple(dict.fromkeys(subjects)), gap, tuple(key for _, key in named))

    def _by_name(self, component: Component) -> Identity:
        if not component.typed and component.role == "software":
            return Identity(gap=("unknown-product", "it has no purl or CPE"))
        name, version = re.sub(r"\s+\([^0-9][^)]*\)", "", component.name).strip(), component.version
        key: str | None
        if component.role == "os" and (release := systems.release_of(f"{component.vendor} {name} {version}")):
            distro = systems.distribution_of(release)
            assert distro
            key, doubt, version = distro.cpe_key, "", release.partition(":")[2]
        else:
            key, doubt = self._typed(component.vendor, name)
            if not key and (split := _TRAILING_VERSION.fullmatch(name)):
                key, doubt = self._typed(component.vendor, split[1])
                version = version or split[2]
        if not key or not self._knowledge.products(key):
            full = name if fold(name).startswith(fold(component.vendor)) else f"{component.vendor} {name}"
            return Identity(gap=self._unknown(full, suggest=not key), keys=(key,) if key else tuple(typed_keys(full)))
        subject = self._subject(key, version, component)
        return Identity(subject.targets[0], (replace(subject, doubt=subject.doubt or doubt),), None, (key,))

    def _typed_key(self, vendor: str, name: str) -> tuple[str | None, str]:
        """The product key that a typed name means, and any doubt about that."""
        for spelt in dict.fromkeys([name, " ".join(_EDITIONS.sub("", name.lower()).split())]):
            if vendor:
                for stated in (product_key(vendor, spelt), *typed_keys(f"{vendor} {spelt}")[:-1]):
                    if self._knowledge.products(stated):
                        return stated, ""
            # "Tomcat" may be both a vendor's only product and Apache's: take the one that the feeds mostly mean.
            *with_vendor, alone = typed_keys(spelt)
            key = next((key for key in with_vendor if self._knowledge.products(key)), None)
            if key := key or self._leading(fold(spelt)) or self._leading(alone):
                maker = key.partition(":")[0]
                if not vendor or maker in vendor_key(vendor) or maker in words(spelt)[:-1]:
                    return key, ""
                if maker == fold(spelt) or key == alone:
                    return key, f"the feeds know {self._knowledge.products(key)[0]}, but not from {vendor}"
        return None, ""

    def _leading(self, name_key: str) -> str | None:
        """Of the products with one name, the key of that which has most of the flaws, if one clearly does."""
        weights: dict[str, int] = {}
        for product in self._knowledge.products(name_key):
            key = key_of_product(product)
            weights[key] = weights.get(key, 0) + self._knowledge.weight(product) - 1
        best = max(weights, key=lambda key: weights[key], default=None)
        return best if best and weights[best] >= 0.75 * sum(weights.values()) else None

    def _subject(self, key: str, version: str, component: Component | None = None) -> Subject:
        edition = _EDITIONS.search(f"{component.name} {version}".lower()) if component else None
        if edition and edition[1] not in key:
            variant = (("sw_edition", edition[1]),)
        else:  # Jenkins numbers only its long-term line in three parts
            variant = (("sw_edition", "lts"),) if key == "jenkins:jenkins" and version.count(".") == 2 else ()  # type: ignore[assignment]
        doubt = component.doubt if component else ""
        return Subject(self._knowledge.products(key), version, variant=variant, doubt=doubt, keys=(key,))

    def _unknown(self, name: str, *, suggest: bool = False) -> tuple[UncheckedKind, str]:
        if not self._knowledge.has_products:
            return "uncovered", "neither NVD nor the CVE list is loaded"
        near = []
        if suggest:
            namesakes = (p for n in range(2) for p in self._knowledge.products("".join(words(name)[n:])))
            near = list(namesakes)
            if not near and self._suggestions_left:
                self._suggestions_left -= 1
                near = self._knowledge.near_products(name)
        advice = f"; if it is {some(near, 3, ' or ')}, write that as vendor and product" if near else ""
        return "unknown-product", f"no loaded feed names this product{advice}"


def _guessed_cpes(component: Component) -> list[Cpe]:
    cpes = []
    for text in component.guessed_cpes:
        try:
            cpes.append(parse_cpe(text))
        except ValueError:
            continue  # a tool's bad guess says nothing
    return cpes
