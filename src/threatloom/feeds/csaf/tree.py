"""A product tree, resolved: what each product id stands for, in the graph's ids."""

import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace
from packageurl import PackageURL

from threatloom.feeds.branches import numbers
from threatloom.feeds.csaf.names import Name, read_name
from threatloom.feeds.csaf.ranges import Versions, read_range
from threatloom.feeds.csaf.shapes import Branch, Helper, Product, ProductTree, Subpath
from threatloom.ontology import ecosystems, ids, purl
from threatloom.ontology.cpe import ANY, Cpe, parse_cpe
from threatloom.ontology.facts import Span

_MAX_DEPTH = 8
_MODULE_BUILD = re.compile(r"[\w.+-]:(\d[\d.]*):\d{10,}")
_IN_MODULE = re.compile(r"([\w.+-]+):([\w.-]+)/(.+)")
_BUILD_IN_NAME = re.compile(r"\b\d+(?:\.\w+)+")


class Thing(Struct, gc=False):
    """Some versions of one product or package."""

    name: str
    vendor: str
    targets: list[str]
    """Its own id first, then those of its other names and model numbers."""
    versions: Versions
    loose: bool = False
    """Whether `versions` is a whole release, known only from a CPE or a name, rather than a build."""
    unidentified: bool = False
    """Whether it has nothing but a name."""
    family: bool = False
    cpe: Cpe | None = None
    line: Versions | None = None
    """The release that its CPE names, where `versions` may be one erratum's build."""
    release: str = ""
    stream: str = ""
    hosts: Sequence["Thing"] = ()
    """What it is part of, or installed on."""
    bundled: bool = False


class Tree:
    def __init__(self, tree: ProductTree, publisher: str) -> None:
        self.groups = {group.group_id: group.product_ids for group in tree.product_groups}
        self._things: dict[str, Thing | None] = {}
        self._paths = {
            each.full_product_name.product_id: (each.beginning_product_reference, each.subpaths)
            for each in tree.product_paths
        }
        for each in tree.relationships:
            step = Subpath(each.category, each.relates_to_product_reference)
            self._paths[each.full_product_name.product_id] = (each.product_reference, [step])
        self._walk(tree.branches, {"vendor": publisher})
        for product in tree.full_product_names:
            self._things[product.product_id] = _thing(product, {"vendor": publisher})

    def thing(self, product_id: str, depth: int = 0) -> Thing | None:
        """None for an id that is not defined, or whose place in a product is not."""
        if product_id not in self._things and product_id in self._paths and depth < _MAX_DEPTH:
            self._things[product_id] = None  # a path may lead back to itself
            start, steps = self._paths[product_id]
            thing = self.thing(start, depth + 1) if steps else None
            for step in steps[:_MAX_DEPTH]:
                host = self.thing(step.next_product_reference, depth + 1)
                thing = _placed(thing, host, step.category, product_id) if thing and host else None
            self._things[product_id] = thing
        return self._things.get(product_id)

    def _walk(self, branches: list[Branch], above: dict[str, str]) -> None:
        for branch in branches:
            path = above | {branch.category: branch.name}
            if branch.product:
                self._things[branch.product.product_id] = _thing(branch.product, path)
            self._walk(branch.branches, path)


def _thing(product: Product, path: dict[str, str]) -> Thing | None:
    helper = product.product_identification_helper or Helper()
    vendor = path["vendor"].strip()
    with suppress(UnicodeError):  # CISA's older files have UTF-8 that was read as Latin-1
        vendor = vendor.encode("latin-1").decode()
    stated = path.get("product_version_range") or path.get("product_version") or ""
    if stated and (level := " ".join(filter(None, map(path.get, ("service_pack", "patch_level"))))):
        stated += f" {level}"
    if package := _package(product, helper, vendor, path):
        return package
    written = path.get("product_name") or (stated != product.name and path.get("product_family")) or ""
    if not written and (stated == product.name or not stated):  # Red Hat files a component's name as a version
        written, stated = product.name, ""
    name = read_name(written or product.name.removesuffix(stated))
    versions = read_range(stated, name.full) if stated else Versions()
    spelt, versions = _split_release(name, versions, exact=len(path) == 1)

    cpe = None
    with suppress(ValueError):
        cpe = parse_cpe(helper.cpe)
    if cpe and not stated:  # such a name is an erratum's title, and no product's
        thing = Thing(product.name, cpe.vendor, [], _of_cpe(cpe, product.name), cpe=cpe, line=_of_cpe(cpe, ""))
        thing.loose = thing.versions.spans[0].version.endswith("*") or cpe.version == ANY
        return replace(thing, targets=[cpe.node_id]) if cpe.node_id else None
    models = (model for model in (*name.models, *helper.model_numbers, *helper.skus) if not set(model) & set("*?"))
    named = [cpe and cpe.node_id, *(ids.product_id(vendor, each) for each in (spelt, *models))]
    targets = [target for target in dict.fromkeys(named) if target and ids.kind_of(target) == "product"]
    if not targets:
        return None
    is_bare = not (cpe or "product_name" in path)
    return Thing(written or spelt, vendor, targets, versions, not stated and len(path) > 1, is_bare, name.family, cpe)


def _package(product: Product, helper: Helper, vendor: str, path: dict[str, str]) -> Thing | None:
    try:
        given = PackageURL.from_string(helper.purl or next(iter(helper.purls), ""))
    except ValueError:
        return None
    qualifiers = given.qualifiers if isinstance(given.qualifiers, dict) else {}
    target = purl.package_id(given.type, given.namespace or "", given.name)
    version = given.version or ""
    if version and qualifiers.get("epoch", "0") != "0":
        version = f"{qualifiers['epoch']}:{version}"
    stated = path.get("product_version_range") or path.get("product_version", "")
    if version and "product_version_range" not in path:
        versions = Versions([Span(version=version)])
    else:
        versions = read_range(stated) if stated and stated not in (product.name, given.name) else Versions()
    thing = Thing(given.name, vendor, [target], versions)
    if given.type in purl.DISTRIBUTION_TYPES and "distro" in qualifiers:
        thing.release = purl.release(given.namespace or "", qualifiers["distro"])
    if module := qualifiers.get("rpmmod"):
        thing.stream = _stream(version, given.name, *[*module.split(":"), ""][:2])
    return thing


def _split_release(name: Name, versions: Versions, *, exact: bool) -> tuple[str, Versions]:
    """ "Teamcenter V14.1, before V14.1.5" is Teamcenter from 14.1. Beside other numbers, V2 is part of the name."""
    release = name.release
    if not release:
        return name.full, versions
    if list(versions.spans) == [Span()]:
        whole = Span(since="" if name.and_earlier else release, through=f"{release}.*")
        return name.bare, versions._replace(spans=[Span(version=release) if exact and not name.and_earlier else whole])
    own = numbers(release)
    bounds = (numbers(span.version or span.since or span.before or span.through) for span in versions.spans)
    if not all(bound[: len(own)] == own for bound in bounds):
        return name.full, versions
    floor = "" if name.and_earlier else release
    spans = [s if s.version or s.since or s.after else replace(s, since=floor) for s in versions.spans]
    return name.bare, versions._replace(spans=spans)


def _of_cpe(cpe: Cpe, name: str) -> Versions:
    """Red Hat's CPE names a release, 7.13, and only the product's name has the build, 7.13.4."""
    if cpe.version in (ANY, "-"):
        return Versions()
    builds = (found for found in _BUILD_IN_NAME.findall(name) if found.startswith(f"{cpe.version}."))
    version = next(builds, cpe.version).removesuffix(".x")
    is_build = version.count(".") > 1 or cpe.update != ANY
    return Versions([Span(version, cpe.update.strip(ANY)) if is_build else Span(f"{version}.*")])


def _placed(thing: Thing, host: Thing, category: str, product_id: str) -> Thing:
    if not category.endswith("component_of"):
        if category == "installed_on" and "firmware" in thing.name.lower():  # people list the device, not its firmware
            own = thing.targets if read_name(thing.name).bare.lower() != "firmware" else []
            return replace(host, targets=list(dict.fromkeys(host.targets + own)), versions=thing.versions, loose=False)
        return replace(thing, hosts=[*thing.hosts, host, *host.hosts][:_MAX_DEPTH])
    if host.line and thing.versions.spans[0].version:  # the part's own version tells the builds of a release apart
        host = replace(host, versions=host.line)
    release = host.release or _release_of(host)
    is_system = bool(release) and not is_layered(release)
    if thing.unidentified:
        module = _IN_MODULE.fullmatch(thing.name)
        if is_system:
            name = module[3] if module else thing.name
            target = purl.package_id("rpm", release.partition(":")[0], name)
            thing = replace(thing, targets=[target], stream=_stream("", name, module[1], module[2]) if module else "")
        else:
            thing = replace(thing, targets=[part_id(module[3] if module else read_name(thing.name).bare)])
    if not thing.targets[0].startswith("pkg:rpm/"):
        release = ""
    elif not thing.stream and ".module" in (version := thing.versions.spans[0].version):
        built = _MODULE_BUILD.search(product_id)
        thing = replace(thing, stream=_stream(version, "", "-", built[1] if built else ""))
    hosts = [] if release and is_system else [*thing.hosts, host, *host.hosts][:_MAX_DEPTH]
    return replace(thing, vendor=host.vendor, release=release, hosts=hosts, bundled=bool(hosts), unidentified=False)


def part_id(name: str) -> str:
    """The id of a product's component that has only a name, such as "htmlUnit" or "io.quarkus/quarkus-core"."""
    return purl.package_id("generic", "", re.sub(r"[/: ]+", "-", name))


def is_layered(release: str) -> bool:
    """Whether it is a product that runs on a release, as opposed to the release or its extended support."""
    return "/" in release and not re.search(r"/(?:eus|aus|tus|e4s|els|mission|ltss)", release)


def _release_of(host: Thing) -> str:
    cpe = host.cpe
    if cpe and cpe.vendor == "redhat":
        # The virtualisation host carries the system's CPE, but has packages of its own.
        product = "hypervisor" if cpe.edition == "hypervisor" else cpe.product
        repository = cpe.edition if cpe.update == ANY else cpe.update
        return ecosystems.release_of(f"Red Hat:{product}:{cpe.version.strip(ANY)}::{repository}")
    distro, _, rest = host.name.partition(" ")
    return ecosystems.release_of(f"{distro}:{rest}") if distro in ("SUSE", "openSUSE") else ""


def _stream(version: str, package: str, module: str, stream: str) -> str:
    """A stream is named for the version of its main package, and tells nothing of the others'."""
    own = version.rpartition(":")[2]
    if stream[:1].isdigit() and (own.startswith(f"{stream}.") if own else package == module):
        return stream
    return own.partition(".")[0] or "*"
