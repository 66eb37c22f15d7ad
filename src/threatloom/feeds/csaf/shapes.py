"""The parts of a CSAF 2.0 or 2.1 document that are read.

A malformed optional part is dropped, so whatever narrows a statement is required: it then takes its holder with it.
"""

from msgspec import Struct


class Part(Struct, gc=False):
    pass


class Helper(Part):
    cpe: str = ""
    purl: str = ""
    purls: list[str] = []
    model_numbers: list[str] = []
    skus: list[str] = []


class Product(Part):
    product_id: str
    name: str
    product_identification_helper: Helper | None = None


class Branch(Part):
    category: str
    name: str
    product: Product | None = None
    branches: list["Branch"] = []


class Relationship(Part):
    category: str
    full_product_name: Product
    product_reference: str
    relates_to_product_reference: str


class Subpath(Part):
    category: str = ""
    next_product_reference: str = ""


class ProductPath(Part):
    full_product_name: Product
    beginning_product_reference: str
    subpaths: list[Subpath]


class Group(Part):
    group_id: str
    product_ids: list[str]


class ProductTree(Part):
    branches: list[Branch] = []
    full_product_names: list[Product] = []
    relationships: list[Relationship] = []
    product_paths: list[ProductPath] = []
    product_groups: list[Group] = []


class Note(Part):
    category: str = ""
    text: str = ""


class Link(Part):
    category: str = ""
    url: str = ""


class Remark(Part):
    """A flag, threat or remediation."""

    category: str = ""
    label: str = ""
    details: str = ""
    url: str = ""
    product_ids: list[str] = []
    group_ids: list[str] = []


class Vector(Part, rename="camel"):
    vector_string: str = ""
    base_score: float | None = None
    version: str = ""


class Score(Part):
    cvss_v2: Vector | None = None
    cvss_v3: Vector | None = None
    cvss_v4: Vector | None = None


class Metric(Part):
    content: Score


class Weakness(Part):
    id: str


class Vulnerability(Part):
    cve: str = ""
    cwe: Weakness | None = None
    cwes: list[Weakness] = []
    product_status: dict[str, list[str]] = {}
    flags: list[Remark] = []
    threats: list[Remark] = []
    remediations: list[Remark] = []
    scores: list[Score] = []
    metrics: list[Metric] = []
    references: list[Link] = []


class Publisher(Part):
    name: str
    category: str = ""
    namespace: str = ""


class Revision(Part):
    date: str = ""


class Tracking(Part):
    id: str
    current_release_date: str
    initial_release_date: str = ""
    version: str = ""
    revision_history: list[Revision] = []


class Tlp(Part):
    label: str = ""


class Distribution(Part):
    tlp: Tlp | None = None


class Header(Part):
    publisher: Publisher
    tracking: Tracking
    category: str = ""
    title: str = ""
    distribution: Distribution | None = None
    notes: list[Note] = []
    references: list[Link] = []


class Advisory(Part):
    document: Header
    product_tree: ProductTree | None = None
    vulnerabilities: list[Vulnerability] = []
