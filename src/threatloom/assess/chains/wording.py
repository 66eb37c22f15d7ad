"""Chains and cuts in words, for the terminal and the report alike."""

from collections.abc import Iterator

from threatloom.assess.chains import gains
from threatloom.assess.chains.results import Chain, ChainStep, Condition, Conditions, Cut, Network, Setting
from threatloom.assess.chains.settings import switch_text
from threatloom.ontology.wording import counted, percent, some

ACCESS = {
    "network": "network access",
    "adjacent": "access from the same zone",
    "local": "local access",
    "physical": "physical access",
}
_PRIVILEGE = {"none": "no login", "user": "a user's rights", "admin": "an admin's rights"}
_ACTION = {"none": "no victim's action", "required": "a victim's action"}
_STATES = {"met": "as in its config", "unmet": "not so in its config", "unknown": "not known"}


def likelihood_text(likelihood: float) -> str:
    return "<0.01%" if likelihood < 0.0001 else percent(likelihood)


def amount_text(amount: float) -> str:
    """A risk or a surface."""
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"


def chain_title(chain: Chain) -> str:
    facts = [f"likelihood {likelihood_text(chain.likelihood)}"]
    facts += ["not firm"] * (not chain.firm) + [f"{counted(chain.alike, 'other asset')} would serve"] * bool(
        chain.alike
    )
    return f"{chain.start} → {chain.target}: {', '.join(facts)}"


def marks(step: ChainStep) -> list[str]:
    said = {"possible match": not step.firm, "accepted risk": step.accepted}
    unknown = (each for each in step.conditions.settings if each.state == "unknown")
    return [mark for mark, holds in said.items() if holds] + [f"needs {switch_text(setting)}" for setting in unknown]


def left_text(cut: Cut) -> str:
    if not cut.targets_left:
        return "no route left"
    return f"risk {amount_text(cut.risk_left)}, {counted(cut.targets_left, 'target')} left"


def too_long_text(max_steps: int) -> str:
    return f"The search was cut short at {counted(max_steps, 'step')}: longer routes exist, and are not listed."


def needs_of(conditions: Conditions) -> Iterator[tuple[str, Condition]]:
    yield ACCESS[conditions.access.name], conditions.access
    yield _PRIVILEGE[conditions.privilege.name], conditions.privilege
    yield _ACTION[conditions.user_action.name], conditions.user_action


def gains_of(conditions: Conditions) -> Iterator[tuple[str, Condition]]:
    return ((gains.WORDS[gain.name], gain) for gain in conditions.gains)


def basis_text(condition: Condition) -> str:
    sure = f", {condition.confidence:.0%}" if condition.basis == "inferred" else ""
    return f"{condition.basis}{sure}: {condition.source}"


def step_basis(step: ChainStep) -> str:
    """Where the gain that the route goes on with comes from."""
    return next(basis_text(gain) for words, gain in gains_of(step.conditions) if words == step.gains)


def setting_text(setting: Setting, *, checked: bool = True) -> str:
    return f"{switch_text(setting)}{', to run code' * setting.only_for_code}{f' ({_STATES[setting.state]})' * checked}"


def verdict_text(network: Network) -> str:
    reached = [target.asset for target in network.targets if target.reached]
    start = some("the internet" if each == "internet" else each for each in network.starts)
    if not reached:
        where = some((target.asset for target in network.targets), 2) or "any target"
        return f"No route from {start} to {where} was found in what could be checked."
    if set(reached) <= set(network.starts):
        others = " No route to another was found in what could be checked." * (len(reached) < len(network.targets))
        return f"The attack starts on the target {some(reached)}.{others}"
    if len(network.targets) == 1:
        return f"{reached[0]} can be reached from {start}."
    return f"{len(reached):,} of {counted(len(network.targets), 'target')} can be reached from {start}."


def caveats(network: Network, most: int = 8) -> list[str]:
    """All that keeps a short list of chains from being good news."""
    lines = []
    if network.unchecked and network.traced:
        lines.append(f"Within reach, and not fully checked: {some(network.unchecked, most)}.")
    if network.ruled_out:
        flaws = (f"{each.vulnerability} on {each.asset} ({each.reason})" for each in network.ruled_out)
        lines.append(f"Ruled out by config: {some(flaws, most, '; ')}.")
    return lines + network.assumptions + network.cut_short
