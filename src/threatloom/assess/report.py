"""What `assess` answers."""

from typing import Literal

from msgspec import Struct

from threatloom.assess.chains.results import Chain, Cut, Network, Surface
from threatloom.graph.status import Feed

Verdict = Literal["affected", "possible"]
UncheckedKind = Literal[
    "feed",
    "never-scanned",
    "stale-scan",
    "uncredentialed",
    "findings-only",
    "empty",
    "unreadable",
    "unknown-product",
    "unknown-source",
    "uncovered",
    "no-version",
    "unordered-version",
    "patch-level",
]


class Finding(Struct, gc=False):
    asset: str
    component: str
    vulnerability: str
    verdict: Verdict
    version: str
    component_id: str
    """The package's purl without version, or the product's vendor:product; empty if it is neither."""
    fixed_in: str | None
    title: str
    why_matched: str
    how_to_fix: str
    why_ranked: str
    exploited: bool
    exploited_by: str | None
    """Whose word that is: a catalogue, or the source of a sighting."""
    public_exploit: bool
    ransomware: bool
    kev_due: str | None
    epss: float | None
    cvss: float | None
    severity: str | None
    risk: float
    """Likelihood times severity times the asset's value."""
    sources: tuple[str, ...]
    """The feed whose statement matched ("cna" or "cisa" follows if it only passed that on), and any scanner."""
    scanner: str | None
    """The scanner that reported it, if one did."""
    aliases: tuple[str, ...]
    owner: str | None
    first_seen: str = ""
    age_days: int = 0
    change: Literal["new", "open"] | None = None
    """Against the baseline, if one was given."""
    reopened: str | None = None
    """Why an earlier decision no longer holds it back."""
    basis: Literal["stated", "inferred"] = "stated"
    """Whether a feed or scanner ties the flaw to the component, or only inference does."""
    forecast: float | None = None
    """The chance of a first exploitation within 30 days; None if it is already exploited, or has no CVE record."""
    disagreement: str | None = None
    """Where EPSS is far from the forecast, or from known exploitation: how."""


class Step(Struct, gc=False):
    """One change to one component of one asset."""

    asset: str
    component: str
    fixed_in: str | None
    """The lowest version that clears `vulnerabilities`; None where the remedy is not a version."""
    version: str
    action: str
    vulnerabilities: tuple[str, ...]
    """Most urgent first."""
    exploited: int
    kev_due: str | None
    risk: float
    why: str
    owner: str | None
    on_branch: str | None = None
    """Where `fixed_in` leaves the installed release branch: the version within it that clears the most."""
    on_branch_clears: int = 0
    doubt: str | None = None
    """For `possible` findings: what there is to confirm."""
    brings: tuple[str, ...] = ()
    """Exploited flaws that `fixed_in` has and the installed version has not."""
    cut: int | None = None
    """Its place in the assessment's `cut`, from 1, if it is there."""
    risk_left: float | None = None


class Action(Struct):
    """One owner's steps that take a component to the same release branch, as one."""

    owner: str | None
    component: str
    fixed_in: str | None
    action: str
    assets: list[str]
    versions: list[str]
    vulnerabilities: list[str]
    exploited: int
    kev_due: str | None
    risk: float
    why: str
    on_branch: str | None
    on_branch_clears: int
    doubt: str | None
    component_id: str = ""
    components: list[str] = []
    """Every name that the inventories give it, and the other packages built from the same source."""
    upgrade_to: str | None = None
    """`on_branch` where there is one, else `fixed_in`."""
    left_open: list[str] = []
    """The flaws that `on_branch` does not clear."""
    brings: tuple[str, ...] = ()


class System(Struct):
    """Flaws tied to an operating system or kernel by name alone, with nothing to show the patch level."""

    component: str
    version: str
    reason: str
    assets: list[str]
    vulnerabilities: list[str]
    exploited: list[str]


class Unchecked(Struct, gc=False):
    asset: str | None
    component: str | None
    version: str | None
    kind: UncheckedKind
    reason: str
    feed: str | None = None
    """A feed's name, followed by that of its part where only that is meant."""


class Cleared(Struct, gc=False):
    """A match that something better overruled, such as a distribution's own fix."""

    asset: str
    component: str
    version: str
    vulnerability: str
    reason: str


class Decided(Struct, gc=False):
    """A finding that a user's decision holds back."""

    finding: Finding
    decision: int
    status: str
    reason: str
    author: str
    expires: str | None


class Scan(Struct, frozen=True):
    """One inventory's look at an asset."""

    format: str
    scanned: str | None
    coverage: str


class AssetSummary(Struct):
    name: str
    files: list[str]
    formats: list[str]
    scanned: str | None
    coverage: str
    components: int
    checked: int
    affected: int
    possible: int
    value: str | None
    owner: str | None
    zone: str | None
    hostnames: list[str]
    addresses: list[str]
    image: str | None
    listed: bool | None
    """Whether the table of assets has it; None without such a table."""
    kind: str = "host"
    """Or image, application, or file where the inventory gives no name of its own."""
    scans: tuple[Scan, ...] = ()


class Gone(Struct, gc=False):
    """A finding of the baseline that is not among today's."""

    asset: str
    component: str
    vulnerability: str
    version: str
    first_seen: str
    age_days: int
    kev_due: str | None
    owner: str | None
    reason: str
    scanner: str | None
    sources: tuple[str, ...]
    component_id: str
    scans: tuple[Scan, ...]
    """The asset's scans when it was last seen. Only their like can show that it is fixed."""


class Changes(Struct):
    since: str
    new: int
    still_open: int
    fixed: list[Gone]
    not_rescanned: list[Gone]


class Assessment(Struct, kw_only=True):
    generated: str
    plan: list[Step] = []
    actions: list[Action] = []
    """`plan`, grouped across assets."""
    confirm: list[Action] = []
    """What to do about `possible` findings, once they are confirmed."""
    no_fix: list[Action] = []
    """Firm findings that no known version clears."""
    systems: list[System] = []
    unchecked: list[Unchecked] = []
    assets: list[AssetSummary] = []
    feeds: list[Feed] = []
    warnings: list[str] = []
    omitted: list[str] = []
    """Which lists were shortened because the estate is large."""
    failed: list[str] = []
    """Which of the `fail_on` conditions tripped."""
    changes: Changes | None = None
    chains: list[Chain] = []
    cut: list[Cut] = []
    """The cheapest changes that leave no route to a target, choke points first."""
    network: Network | None = None
    surface: list[Surface] = []
    decided: list[Decided] = []
    cleared: list[Cleared] = []
    findings: list[Finding] = []
    """Most urgent first."""

    @property
    def blind(self) -> bool:
        """Whether nothing could be checked, so that having no findings means nothing."""
        return not (self.findings or self.decided or any(asset.checked for asset in self.assets))
