"""What `trends` answers."""

from typing import Literal

from msgspec import Struct


class Point(Struct, gc=False):
    """One period. Its count is the sum of the three parts, which are None where nothing was fitted."""

    series: str
    start: str
    count: int
    state: Literal["complete", "thin", "partial"]
    """Thin if the graph lacks records of it; partial if it reaches past the dates asked for."""
    trend: float | None = None
    season: float | None = None
    irregular: float | None = None


class Growth(Struct):
    direction: Literal["rising", "falling", "unclear"]
    yearly: float
    """0.2 is a fifth more each year."""
    low: float
    high: float


class Season(Struct):
    period: Literal["week", "month", "year"]
    peak: str
    """Such as "Tuesday", "second Tuesday", "day 1" or "January, July"."""
    share: float
    """Of the flaws, in the peak. That of a month takes in the two days after it."""
    even_share: float
    """What the share would be without a season."""
    p: float


class Burst(Struct):
    scale: str
    start: str
    end: str
    count: int
    expected: float
    p: float
    mostly: str | None = None
    """The product, or else the vendor, that has at least half of its flaws."""
    flaws: list[str] = []
    """A few of them."""


class Gap(Struct):
    start: str
    end: str


class Series(Struct):
    name: str
    total: int
    fitted: bool = False
    """Whether there is enough history to look for anything."""
    growth: Growth | None = None
    seasons: list[Season] = []
    bursts: list[Burst] = []
    thin: list[Gap] = []
    notes: list[str] = []
    points: list[Point] = []


class LifeCycle(Struct):
    events: list[list[str]]
    """In order; those of one day stand together."""
    flaws: int
    median_days: float
    """From the first to the last."""


class Sequel(Struct):
    """How often one event is followed within 30 days by another, of another flaw of the same product."""

    first: str
    then: str
    cases: int
    share: float
    usual_share: float
    """Half a year earlier and later."""


class Shift(Struct):
    id: str
    before: float
    after: float


class Epoch(Struct):
    period: str
    """Such as 2024 or 2024-Q3."""
    flaws: int
    kernel: float | None
    """How like the epoch listed before it this one is, from 0 to 1."""
    rising: list[Shift]
    falling: list[Shift]


class Wave(Struct):
    """One maker's products that carry a flaw."""

    vendor: str
    products: list[str]
    date: str | None
    days: int | None
    """Since the flaw was disclosed."""
    through: list[str]
    """The advisories and later flaws that tell of them; none if only the flaw's own record does."""


class Ripple(Struct):
    flaw: str
    component: str | None
    """A product, or else its maker. None if the description names neither, and then every maker has a wave."""
    disclosed: str | None
    exploited: str | None
    fixed: str | None
    products: int
    waves: list[Wave]


class Trends(Struct):
    subject: str | None
    kind: str
    name: str
    since: str | None = None
    until: str | None = None
    scale: str = "month"
    series: list[Series] = []
    life_cycles: list[LifeCycle] = []
    sequels: list[Sequel] = []
    evolution: list[Epoch] = []
    ripples: list[Ripple] = []
    notes: list[str] = []
