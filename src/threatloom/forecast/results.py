"""What `forecast` answers."""

from msgspec import Struct

from threatloom.ontology.schema import Basis
from threatloom.ontology.wording import percent


class Link(Struct, frozen=True, gc=False):
    head: str
    relation: str
    tail: str
    basis: Basis = "stated"


class Route(Struct, gc=False):
    """A path from the flaw to a piece of evidence."""

    text: str
    contribution: float
    """Its share of its factor's `effect`."""
    edges: list[Link]


class Factor(Struct, gc=False):
    name: str
    text: str
    effect: float
    """What it adds to the log-odds."""
    without: float
    """The model's probability if the flaw were typical in this one respect."""
    paths: list[Route] = []


class Forecast(Struct, gc=False):
    id: str
    published: str | None
    probability: float | None
    """None where there is nothing to forecast, which `reasons` explains."""
    reasons: list[str]
    as_of: str
    model_as_of: str
    """The last day that the model's weights know of."""
    title: str = ""
    epss: float | None = None
    """The graph's; None for a past day, since it keeps no earlier scores."""
    factors: list[Factor] = []
    subgraph: list[Link] = []


def chance_text(probability: float) -> str:
    return "<0.001%" if probability < 1e-5 else percent(probability)
