"""What stays the same about a component when its version changes, or another tool lists it."""

from functools import cache

from threatloom.ontology.names import key_of_product


@cache
def component_key(component_id: str, name: str) -> str:
    if component_id.startswith("pkg:"):
        return component_id
    return key_of_product(component_id) if ":" in component_id else name.casefold()


def product_name(name: str, version: str) -> str:
    """Inventories often write a system's version into its name."""
    return name.removesuffix(f" {version}") if "." in version or len(version) < 3 else name


@cache
def labels_of(component_id: str, name: str, version: str) -> set[str]:
    """Two components that are the same share one of these."""
    return {component_key(component_id, name), product_name(name, version).casefold()}


def same_component(one: tuple[str, str, str], other: tuple[str, str, str]) -> bool:
    """Each is an id, a name and a version. The name counts too, since an inventory or a feed may lack the id."""
    if one[0] and other[0]:
        return component_key(one[0], "") == component_key(other[0], "")
    return product_name(*one[1:]).casefold() == product_name(*other[1:]).casefold()
