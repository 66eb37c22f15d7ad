"""What `next`, `flows` and `templates` answer."""

from msgspec import Struct

from threatloom.anticipate.flows import Kind
from threatloom.ontology.schema import Basis


class Reason(Struct):
    source: str
    text: str
    factor: float
    """How many times it raised the odds, against an average technique."""
    model_written: bool = False


class SubTechnique(Struct):
    id: str
    name: str
    uses: int
    """The reports, groups and software that list it."""


class Detection(Struct):
    id: str
    name: str
    technique: str
    log_sources: list[str]


class Mitigation(Struct):
    id: str
    name: str
    how: str


class NextStep(Struct):
    id: str
    name: str
    probability: float
    tactics: list[str]
    reasons: list[Reason]
    flows: list[str]
    """The real flows and plans in which it directly follows the latest technique."""
    sub_techniques: list[SubTechnique]
    detections: list[Detection]
    mitigations: list[Mitigation]
    after: list[str]
    warnings: list[str]
    basis: Basis = "inferred"


class Listed(Struct):
    name: str
    kind: Kind
    own: bool
    """Whether the user added it, or it came with Threatloom."""
    model_written: bool
    written_by: str
    arrows: int
    """The distinct pairs of techniques that it joins."""
    techniques: list[str]


class Change(Struct):
    flows: list[Listed]
    reports: int = 0
    """Unordered sets of techniques."""
    warnings: list[str] = []
