"""From a component as an inventory gives it to the questions that the graph can answer."""

import re
from functools import cache

from msgspec import Struct
from msgspec.structs import replace
from packageurl import PackageURL

from threatloom.assess import systems, windows
from threatloom.assess.inventories.model import Component
from threatloom.assess.knowledge import Knowledge
from threatloom.assess.naming import EDITIONS, Namer
from threatloom.assess.report import UncheckedKind
from threatloom.assess.subject import Subject
from threatloom.ontology.cpe import ANY, Cpe, parse_cpe
from threatloom.ontology.names import fold, key_of_product, product_key, typed_keys
from threatloom.ontology.purl import DISTRIBUTION_TYPES, package_id

Gap = tuple[UncheckedKind, str]

_BACKPORTED = "the fix may be backported"
_FAMILIES = {"linux": "linux:kernel", "macos": "apple:macos"}
_GEM_PLATFORM = re.compile(r"-(?:x86|x64|arm|aarch|java|universal).*")


class Identity(Struct, frozen=True, cache_hash=True):
    id: str = ""
    subjects: tuple[Subject, ...] = ()
    gap: Gap | None = None
    """Why these subjects, if any, do not amount to a full check."""
    keys: tuple[str, ...] = ()
    """Product keys, known to the graph or not, under which it meets other products' conditions."""


class Identifier:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._namer = Namer(knowledge)
        self.identify = cache(self._identify)

    def _identify(self, component: Component, asset_release: str) -> Identity:
        """`asset_release` is that of the asset's Linux distribution, if it is known."""
        if component.fault:
            return Identity(gap=("no-version" if component.port else "unreadable", component.fault))
        try:
            purl = PackageURL.from_string(component.purl) if component.purl else None
            cpes = [parse_cpe(cpe) for cpe in component.cpes]
        except ValueError as error:
            return Identity(gap=("unreadable", str(error)))
        if purl and purl.type in DISTRIBUTION_TYPES:
            package = (purl.type, purl.namespace or "", purl.name)
            return self._distribution_package(component, package, self._by_cpe(component, cpes), asset_release)
        if purl:
            return self._package(component, purl, self._by_cpe(component, cpes))
        if system := windows.subject_of(component, cpes, self._knowledge):
            if system.targets:
                return Identity(system.targets[0], (system,), None, system.keys)
            return Identity(gap=self._unknown(), keys=system.keys)

        product = self._by_cpe(component, cpes) if cpes else self._by_name(component)
        built_for = component.release or systems.release_in_version(component.version)
        if component.role != "software" or not (built_for or asset_release):
            return product
        distro = systems.distribution_of(built_for or asset_release)
        name = cpes[0].product if cpes else "-".join(component.name.lower().split())
        if distro and not component.port and systems.is_package_version(component.version, marked=bool(built_for)):
            return self._distribution_package(
                component, (distro.package_type, distro.name, name), product, asset_release
            )
        if not built_for:
            return product
        doubt = f"it was built for {built_for}, so {_BACKPORTED}"
        subjects = (replace(s, version=s.version.partition(" ")[0], doubt=s.doubt or doubt) for s in product.subjects)
        return replace(product, subjects=tuple(subjects))

    def _package(self, component: Component, purl: PackageURL, product: Identity) -> Identity:
        name = purl.name
        if purl.type == "golang" and purl.subpath and component.name.endswith(purl.subpath):
            name += f"/{purl.subpath}"  # Syft puts the end of a module's path there
        package = package_id(purl.type, purl.namespace or "", name)
        version = _GEM_PLATFORM.sub("", component.version) if purl.type == "gem" else component.version
        subjects = (Subject((package,), version, doubt=component.doubt), *product.subjects)
        if purl.type in self._knowledge.covered or product.subjects:
            return Identity(package, subjects, None, product.keys)
        doubt = "only its name ties it to that product"
        guesses = (replace(self._subject((key,), version), doubt=doubt, guessed=True) for key in self._namesakes(purl))
        return Identity(package, (*subjects, *guesses), ("uncovered", f"no {purl.type} advisories are loaded"))

    def _namesakes(self, purl: PackageURL) -> list[str]:
        """Keys of the products that have the package's name, from a vendor that its namespace names."""
        makers = [part for part in re.split(r"[./@]", purl.namespace or "") if part] or [purl.name]
        names = {purl.name, re.sub(r"-(?:embed-)?core$", "", purl.name)}
        keys = {product_key(maker, name) for maker in makers for name in names}
        if not purl.namespace and (leading := self._namer.leading(fold(purl.name))):
            keys.add(leading)
        return [key for key in sorted(keys) if self._knowledge.products(key)]

    def _distribution_package(
        self, component: Component, package: tuple[str, str, str], product: Identity, asset_release: str
    ) -> Identity:
        """`package` is its purl's type, namespace and name; `product` is the upstream project, if that is stated."""
        package_type, distro, name = package
        hints = (component.release, asset_release, systems.release_in_version(component.version))
        release = next((hint for hint in hints if ":" in hint), next(filter(None, hints), ""))
        release = release or systems.release_of(distro)
        distro = release.partition(":")[0] or distro
        source = component.source or name
        # Advisories for rpm name binary packages as often as source packages; the others name only sources.
        names = dict.fromkeys([source, name] if package_type == "rpm" else [source])
        targets = tuple(package_id(package_type, distro, each) for each in names)
        version = component.version if package_type == "rpm" else component.source_version or component.version

        gap: Gap | None = None
        if release not in self._knowledge.covered:
            unnamed = ":" not in release and any(part.startswith(f"{distro}:") for part in self._knowledge.covered)
            lack = (
                f"its {distro} release is not given" if unnamed else f"no advisories for {release or distro} are loaded"
            )
            gap = "uncovered", lack
        elif not component.source and not self._knowledge.dossier(targets, release).flaws:
            gap = "unknown-source", "its source package is not given, and advisories name source packages"

        upstreams = product.subjects
        if not upstreams and source not in ("linux", "kernel") and (key := self._namer.leading(fold(source))):
            upstreams = (replace(self._subject((key,), ""), guessed=True),)
        doubt = f"no advisory of {release or distro} speaks of it, so {_BACKPORTED}"
        bare = systems.upstream_version(version)
        upstreams = tuple(replace(s, version=bare, update="", doubt=doubt, upstream=True) for s in upstreams)
        subject = Subject(targets, version, release=release, doubt=component.doubt)
        return Identity(package_id(package_type, distro, name), (subject, *upstreams), gap, product.keys)

    def _by_cpe(self, component: Component, cpes: list[Cpe]) -> Identity:
        named = [(cpe, key_of_product(node_id)) for cpe in cpes if (node_id := cpe.node_id)]
        subjects = []
        for cpe, key in named:
            if self._knowledge.products(key):
                version, update = (component.version, ANY) if cpe.version == ANY else (cpe.version, cpe.update)
                variant = tuple(item for item in zip(cpe._fields[5:], cpe[5:], strict=True) if item[1] != ANY)
                subject = self._subject((key,), version, cpe.product, component.doubt)
                subjects.append(replace(subject, update=update.strip(ANY), variant=variant or subject.variant))
        node_id = str(named[0][0].node_id) if named else ""
        gap = None if subjects else self._unknown()
        return Identity(node_id, tuple(dict.fromkeys(subjects)), gap, tuple(key for _, key in named))

    def _by_name(self, component: Component) -> Identity:
        vendor, name = component.vendor, component.name
        if not component.typed and component.role == "software":
            return Identity(gap=("unknown-product", "it has no purl or CPE"))
        full = name if fold(name).startswith(fold(vendor)) else f"{vendor} {name}"
        if distro := systems.distribution_named(full, component):
            version = systems.release_of(f"{full} {component.version}").partition(":")[2]
            keys = (distro.cpe_key,)
            if not self._knowledge.products(distro.cpe_key):
                return Identity(gap=("patch-level", systems.NO_PATCH_LEVEL), keys=keys)
            subject = self._subject(keys, version, doubt=component.doubt)
            return Identity(subject.targets[0], (subject,), None, keys)

        if not component.version and (family := _FAMILIES.get(fold(name))):
            return Identity(gap=("no-version", "no version is given"), keys=(family,))
        meaning = self._namer.meaning(vendor, name)
        if not meaning.keys:
            return Identity(gap=self._unknown(self._namer.advice(full)), keys=tuple(typed_keys(full)))
        version = component.version or meaning.version
        subject = self._subject(meaning.keys, version, name, component.doubt or meaning.doubt)
        subjects = [subject]
        if meaning.version and not version.startswith(meaning.version):  # Exchange Server 2019, version 15.2.721.2
            doubt = f"its build cannot be set against NVD's names for the updates of {meaning.version}"
            subjects.append(replace(subject, version=meaning.version, doubt=doubt, guessed=True, if_exploited=True))
        if meaning.relatives:
            doubt = f"{full} may or may not be that product"
            subjects.append(
                replace(self._subject(meaning.relatives, version, name, doubt), guessed=True, if_exploited=True)
            )
        return Identity(subject.targets[0], tuple(subjects), None, meaning.keys)

    def _subject(self, keys: tuple[str, ...], version: str, name: str = "", doubt: str = "") -> Subject:
        named = EDITIONS.search(f"{name} {version}".lower().replace("_", " "))
        edition = named[1] if named and named[1] not in keys[0] else None
        if keys[0] == "jenkins:jenkins":  # only its long-term line has three parts
            edition = "lts" if version.count(".") == 2 else "-"
        targets = tuple(product for key in keys for product in self._knowledge.products(key))
        return Subject(targets, version, variant=(("sw_edition", edition),) if edition else (), doubt=doubt, keys=keys)

    def _unknown(self, advice: str = "") -> Gap:
        if not self._knowledge.has_products:
            return "uncovered", "neither NVD nor the CVE list is loaded"
        return "unknown-product", f"no loaded feed names this product{advice}"
