import random
from itertools import combinations

import pytest

from chained import FLAW, asset, reached
from threatloom.assess.chains import cutting
from threatloom.assess.chains.results import Cut
from threatloom.cli.chain_rows import cut_lines

PRODUCTS = ["gate", "gate", "proxy", "crasher", "helper", "beacon", "files", "console", "fetcher", "portal", "relic"]


def simulate(hosts, reach, fixed=()):
    """The hosts on which an attacker gets any hold, by applying the documented rules until nothing changes."""
    held, stands, asks = set(), {"internet"}, set()
    for _ in range(2 * len(hosts) + 1):
        for name, (zone, products) in hosts.items():
            has = {product for product in products if (name, product) not in fixed}
            if not any(zone == source or zone in reach.get(source, ()) for source in stands | asks):
                continue
            if (
                has & {"gate", "proxy", "portal", "relic"}
                or has >= {"files", "console"}
                or ("beacon" in has and zone in stands)
            ):
                stands.add(zone)
                held.add(name)
            held |= {name} if "files" in has else set()
            asks |= {zone} if "fetcher" in has else set()
    return held


def random_network(dice):
    zones = [f"z{number}" for number in range(dice.randint(2, 4))]
    hosts = {}
    for number in range(dice.randint(len(zones), 7)):
        twin = hosts and number >= len(zones) and dice.random() < 0.3
        zone = zones[number] if number < len(zones) else dice.choice(zones)
        products = sorted(set(dice.sample(PRODUCTS, dice.randint(1, 3))))
        hosts[f"h{number}"] = dice.choice(list(hosts.values())) if twin else (zone, products)
    reach = {zone: [other for other in zones if other != zone and dice.random() < 0.45] for zone in zones}
    return (
        hosts,
        reach | {"internet": dice.sample(zones, dice.randint(1, 2))},
        dice.sample(list(hosts), dice.randint(1, 2)),
    )


def cheapest(hosts, reach, targets):
    """The fewest mitigations, and then the fewest upgrades, by trying every set."""
    parts = [(name, p) for name, (_, products) in hosts.items() for p in products if p not in ("crasher", "helper")]
    relics, others = ([part for part in parts if (part[1] == "relic") == kind] for kind in (True, False))

    def cuts(*fixed):
        return simulate(hosts, reach, fixed).isdisjoint(targets)

    for count in range(len(relics) + 1):
        if enough := [some for some in combinations(relics, count) if cuts(*some, *others)]:
            sizes = range(len(others) + 1)
            return count, next(n for n in sizes for c in combinations(others, n) for some in enough if cuts(*some, *c))
    raise AssertionError("fixing everything leaves a route")


@pytest.mark.parametrize("seed", range(4))
def test_random_networks_agree_with_brute_force(network, loom, seed, monkeypatch):
    dice, with_routes = random.Random(seed), 0
    for number in range(15):
        hosts, reach, targets = random_network(dice)
        file = network(*(asset(name, zone, *own) for name, (zone, own) in hosts.items()), targets=targets, **reach)
        falls_back = number % 5 == 4
        monkeypatch.setattr(cutting, "MAX_WAYS", 0 if falls_back else 1000)
        result = loom.assess(file)
        assert reached(result) == {c.target for c in result.chains} == simulate(hosts, reach) & set(targets)
        fixed = {(name, cut.component) for cut in result.cut for name in cut.assets}
        assert simulate(hosts, reach, fixed).isdisjoint(targets)
        assert result.network.minimal == (not falls_back or not result.chains)
        if not falls_back:
            mitigations = sum(product == "relic" for _, product in fixed)
            assert (mitigations, len(fixed) - mitigations) == cheapest(hosts, reach, targets)
        if result.cut:
            with_routes += 1
            left = [result.network.risk, *(cut.risk_left for cut in result.cut)]
            assert (left, left[-1], result.cut[-1].targets_left) == (sorted(left, reverse=True), 0, 0)
            assert not loom.assess(file, assume_fixed=[f"{name}:{product}" for name, product in fixed]).chains
    assert with_routes >= 5


def test_the_choke_point_leads_the_plan_and_an_exploited_flaw_off_the_routes_stays(network, loom, cli):
    assets = [asset("a", "dmz", "gate"), asset("b", "dmz", "proxy"), asset("hub", "middle", "gate")]
    assets += [asset("ledger", "core", "gate", "proxy"), asset("kiosk", "lab", "nginx")]
    file = network(*assets, internet=["dmz"], dmz=["middle"], middle=["core"], lab=[])
    result = loom.assess(file)
    assert [(cut.assets, cut.choke_point, cut.risk_left) for cut in result.cut] == [(["hub"], True, 0)]
    assert [(step.asset, step.fixed_in, step.cut) for step in result.plan[:2]] == [
        ("hub", "2.0", 1),
        ("kiosk", "2.0", None),
    ]
    assert len(result.plan) == 6
    assert f"{FLAW['nginx']} exploited" in cli("assess", file)[1]


def test_each_change_has_the_risk_left_after_it(network, loom):
    result = loom.assess(network(asset("ledger", "dmz", "gate", "proxy", value="high"), internet=["dmz"]))
    assert result.network.risk == pytest.approx(2 * 0.6 * 0.95)
    assert [(cut.component, cut.risk_left) for cut in result.cut] == [
        ("gate", pytest.approx(2 * 0.2 * 0.95)),
        ("proxy", 0),
    ]


def test_without_a_fix_the_link_to_close_is_named(network, loom, cli):
    file = network(asset("gateway", "dmz", "relic"), asset("ledger", "core", "relic"))
    (cut,) = loom.assess(file).cut
    assert (cut.kind, cut.assets, cut.fixed_in, cut.close) == ("mitigation", ["gateway"], None, ["internet → dmz"])
    assert "close internet → dmz" in cli("assess", file)[1]


def test_two_versions_of_a_component_are_told_apart():
    cuts = [
        Cut("upgrade", "gate", ["shop"], [now], fixed, "", [], [], None, [])
        for now, fixed in (("1.0", "2"), ("3.0", "4"))
    ]
    assert [line.split()[:4] for line in cut_lines(cuts)] == [["gate", "1.0", "→", "2"], ["gate", "3.0", "→", "4"]]


def test_a_fallback_says_so(network, cli, monkeypatch):
    monkeypatch.setattr(cutting, "MAX_WAYS", 0)
    assert "cheapest cut was cut short" in cli("assess", network(asset("ledger", "dmz", "gate"), internet=["dmz"]))[1]
