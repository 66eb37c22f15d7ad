"""The report's sections on chains."""

from collections.abc import Iterator

from threatloom.assess.chains import wording
from threatloom.assess.chains.results import Chain, ChainStep, Cut, Network
from threatloom.assess.chains.steps import TECHNIQUES
from threatloom.assess.report import Assessment
from threatloom.export.html.drawing import draw
from threatloom.export.html.markup import Content, Element, badge, lines, table, tag
from threatloom.ontology.wording import counted, some

MOST_SURFACES = 25


def cut_section(cuts: list[Cut], network: Network) -> Iterator[Element]:
    yield tag("h2", "The cut")
    which = "the cheapest set of changes that leaves" if network.minimal else "a set of changes that leaves"
    today = wording.amount_text(network.risk)
    risk = f"The risk is {today} today: each target's value times the likelihood of its best route, summed."
    yield tag("p", f"This is {which} no route to a target. {risk}")
    yield table(("", "Change", "Where", "Flaws", "After it"), (_cut_row(*each) for each in enumerate(cuts, 1)))


def routes_section(result: Assessment, network: Network) -> Iterator[Element]:
    yield tag("h2", "Routes" if network.traced else "Chains within an asset")
    picture, drawn = draw(result.chains, result.cut)
    legend = [
        f"{drawn} of {counted(len(result.chains), 'chain')}, the likeliest in red.",
        "Each row is one asset further in, so an asset may be in several.",
        "A question mark is a possible match.",
        *["The cut removes the flaws struck out."] * bool(result.cut),
    ]
    yield tag("figure", picture, tag("figcaption", " ".join(legend)))
    yield from (_chain(number, chain) for number, chain in enumerate(result.chains, 1))


def surface_section(result: Assessment) -> Iterator[Element]:
    whole, *parts = result.surface
    shown = [each for level in ("zone", "asset") for each in [p for p in parts if p.level == level][:MOST_SURFACES]]

    def bar(surface: float) -> Element:
        return tag("meter", value=surface, max=whole.surface)

    yield tag("h2", "Attack surface")
    total = wording.amount_text(whole.surface)
    rest = f" The largest {len(shown)} of {len(parts):,} are shown." * (len(shown) < len(parts))
    yield tag("p", f"Exploitability times impact times exposure, summed over the flaws: {total} in all.{rest}")
    yield table(
        ("Level", "Name", "Surface", "Share"),
        ((s.level, s.name, wording.amount_text(s.surface), bar(s.surface)) for s in shown),
    )


def _cut_row(number: int, cut: Cut) -> tuple[Content, ...]:
    name = tag(
        "span", tag("b", cut.component), f" {some(cut.versions)} ", badge("choke point", "good", cut.choke_point)
    )
    close = f"Or close {some(cut.close, 6)} to these assets." if cut.close else ""
    return (
        str(number),
        lines(name, cut.action, close, cut.doubt and f"Confirm first: {cut.doubt}"),
        lines(some(cut.assets, 12), some(cut.owners)),
        some(cut.vulnerabilities, 4),
        wording.left_text(cut),
    )


def _chain(number: int, chain: Chain) -> Element:
    steps = table(("Asset", "Flaw", "Needs", "Gains", "Technique", "Likelihood"), map(_step_row, chain.steps))
    flaws = tag("span.aside", " " + some((step.vulnerability for step in chain.steps), 4))
    summary = tag("summary", f"{number}. {wording.chain_title(chain)}", flaws)
    return tag("details", summary, steps, **({"open": ""} if number == 1 else {}))


def _step_row(step: ChainStep) -> tuple[Content, ...]:
    flaw = tag(
        "span",
        tag("span.id", step.vulnerability),
        " ",
        badge("exploited", "bad", step.exploited),
        badge("possible", "unsure", not step.firm),
        badge("accepted", "unsure", step.accepted),
    )
    return (
        lines(step.asset, step.via if step.needed else "already reached"),
        lines(flaw, f"{step.component} {step.version}"),
        lines(step.needs, *map(wording.setting_text, step.conditions.settings)),
        lines(step.gains, wording.step_basis(step)),
        lines(step.technique, TECHNIQUES[step.technique]),
        wording.likelihood_text(step.likelihood),
    )
