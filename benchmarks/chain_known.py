"""Score the joins and the ranking of `chains` on known exploit chains, and conditions on labelled privileges.

    python benchmarks/chain_known.py DATA_FOLDER GRAPH [--part tuning|test|all]

Half of the groups of chains, and half of the privilege labels, were there for tuning; the other half is the test part.
Partners' ids and the sentences that speak of chains are masked, and no list of exploited flaws or exploits is used.
"""

import argparse
import csv
import hashlib
import json
import lzma
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import permutations
from pathlib import Path
from statistics import fmean

from sklearn.metrics import f1_score

from measure import print_table
from threatloom import Threatloom
from threatloom.assess.chains import gains
from threatloom.assess.chains.candidates import same_product
from threatloom.assess.chains.conditions import BESIDES
from threatloom.assess.chains.pairs import days_apart
from threatloom.assess.chains.partners import Finder
from threatloom.assess.chains.reader import ConditionReader
from threatloom.assess.chains.results import Conditions
from threatloom.assess.chains.vectors import Vector
from threatloom.graph.sql import EACH, listed
from threatloom.infer.inferrer import inferring

TOP = 10
NEEDED = {"access": "none", "nonprivileged": "user", "admin/root": "admin"}


def digest(text: str) -> int:
    return int(hashlib.sha256(text.encode()).hexdigest(), 16)


def in_part(key: str, part: str) -> bool:
    return part == "all" or (digest(key) % 2 == 0) == (part == "tuning")


def read_sets(data: Path, part: str) -> dict[str, list[tuple[str, ...]]]:
    sets = defaultdict(set)
    with (data / "corpora/exploit_chains/chains.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if in_part(row["group"], part):
                sets[row["label"]].add(tuple(sorted(row["cves"].split(";"))))
    return {label: sorted(found) for label, found in sets.items()}


def described(reader: ConditionReader, flaws: set[str]) -> set[str]:
    """Those that NVD or the CVE list describes. KEV's own text is withheld, since KEV names chains."""
    rows = reader.db.execute(
        f"""SELECT key FROM node JOIN record ON record.node = node.id
            WHERE key IN {EACH} AND feed IN ('nvd', 'cve') AND retired IS NULL AND summary != ''""",
        [listed(flaws)],
    )
    reader.read(found := sorted({flaw for (flaw,) in rows}))
    return reader.scored.keys() & found


def share(hits: list[bool]) -> str:
    return f"{fmean(hits):.1%} ({sum(hits)} of {len(hits)})"


def score_chains(reader: ConditionReader, data: Path, part: str) -> None:
    sets, finder = read_sets(data, part), Finder(reader, evidence=False)
    known = described(reader, {flaw for found in sets.values() for each in found for flaw in each})
    chains, others = ([each for each in sets[label] if known.issuperset(each)] for label in ("chain", "not_chain"))
    print(f"The graph describes all of {len(chains)} of {len(sets['chain'])} chains,", end=" ")
    print(f"and of {len(others)} of {len(sets['not_chain'])} non-chains.\n")
    partners = defaultdict(set)
    for flaw, other in (pair for chain in chains for pair in permutations(chain, 2)):
        partners[flaw].add(other)
    kin = {
        flaw: same_product(reader, reader.scored[flaw].flaw) for flaw in {*partners, *(f for s in others for f in s)}
    }

    def ours(flaw: str) -> list[str]:
        found = finder.partners(flaw, TOP)
        return list(dict.fromkeys(p.id for p in sorted(found.enables + found.enabled_by, key=lambda p: -p.score)))

    def by_date(flaw: str) -> list[str]:
        reader.read(near := kin[flaw][:300])
        days = {each: reader.scored[each].flaw.published for each in near if each in reader.scored}
        return sorted(days, key=lambda each: (days_apart(reader.scored[flaw].flaw.published, days[each]), digest(each)))

    def one_product(flaws: tuple[str, ...]) -> bool:
        return any(set(flaws) - {flaw} <= set(kin[flaw]) for flaw in flaws)

    def row(name: str, judge: Callable[[tuple[str, ...]], bool], rank: Callable[[str], list[str]]) -> list[str]:
        found = [not partners[flaw].isdisjoint(rank(flaw)[:TOP]) for flaw in sorted(partners)]
        return [name, share(list(map(judge, chains))), share(list(map(judge, others))), share(found)]

    print_table(
        ("Method", "Chains judged chainable", "Non-chains accepted", "A partner in the top 10"),
        [
            row("Same product, nearest date", one_product, by_date),
            row("The same, ties by nearest CVE number", one_product, kin.__getitem__),
            row("Threatloom", finder.is_chain, ours),
        ],
    )


def score_neighbours(reader: ConditionReader, data: Path, part: str) -> None:
    """No list has these pairs, so most are no chains. It shows how much a join alone says."""
    finder = Finder(reader, evidence=False)
    flaws = described(reader, {flaw for chain in read_sets(data, part)["chain"] for flaw in chain})
    kin = {flaw: set(same_product(reader, reader.scored[flaw].flaw)) - flaws for flaw in sorted(flaws)}
    pairs = [(flaw, other) for flaw, own in kin.items() for other in sorted(own, key=digest)[:5]]
    known = described(reader, {other for _, other in pairs})
    joined = [finder.is_chain([flaw, other]) for flaw, other in pairs if other in known]
    print(f"Judged chainable with a random flaw of the same product: {share(joined)}\n")


def labelled_gain(impact: str) -> str:
    for start, name in (("privileged", "code"), ("dos", "crash"), ("information-disclosure_other-", "credentials")):
        if impact.startswith(start):
            return name
    if impact.startswith("information"):
        return "credentials" if "credit" in impact else "information"
    return impact


def gain_by_rules(vector: Vector) -> str:
    secrecy, integrity, availability = (loss != "N" for loss in vector.losses)
    if vector.losses[:2] == "HH":
        return "code"
    return "other" if integrity else "information" if secrecy else "crash" if availability else "other"


def our_gain(conditions: Conditions) -> str:
    """The labels have one class for each flaw, so take the most far-reaching of the surest gains."""
    classes = dict.fromkeys((gains.ROOT, gains.CODE, gains.FILE_WRITE, gains.ADMIN), "code") | {
        gains.CREDENTIALS: "credentials",
        gains.LOGIN: "access",
        gains.FILE_READ: "information",
        gains.LEAK: "information",
        gains.CRASH: "crash",
    }
    likely = [gain for gain in conditions.gains if gain.confidence > BESIDES]
    said = [gain for gain in likely if gain.basis == "extracted"]
    return next((classes.get(gain.name, "other") for gain in said or likely), "other")


def privilege_rows(reader: ConditionReader, data: Path, part: str) -> Iterator[list[object]]:
    with lzma.open(data / "corpora/cve_privileges/train.json.xz") as file:
        rows = {row["cve-number"].upper(): row for row in map(json.loads, file) if in_part(row["description"], part)}
    reader.read(sorted(rows))
    # The rules need a stated vector.
    flaws = [flaw for flaw in sorted(rows) if flaw in reader.scored and reader.scored[flaw].confidence is None]
    tasks = {
        "Privilege needed: none, user, admin": (
            lambda row: NEEDED.get(row["privilege-required"]),
            lambda vector: {"N": "none", "L": "user", "H": "admin"}[vector.privilege],
            lambda conditions: conditions.privilege.name,
        ),
        "Gain: code, credentials, access, information, crash, other": (
            lambda row: labelled_gain(row["impact"]),
            gain_by_rules,
            our_gain,
        ),
        "Privilege gained with code: root or admin, user": (
            lambda row: {"admin/root": "root", "nonprivileged": "user"}.get(row["impact"].partition("(rce)_")[2]),
            lambda vector: "root" if vector.complete or (vector.access == "L" and not vector.user_action) else "user",
            lambda conditions: "root" if conditions.gain(gains.ROOT, gains.ADMIN) else "user",
        ),
    }
    for name, (label, rules, ours) in tasks.items():
        truth = {flaw: answer for flaw in flaws if (answer := label(rows[flaw]))}
        answers = (
            [rules(reader.scored[flaw].vector) for flaw in truth],
            [ours(reader.conditions(flaw)) for flaw in truth],
        )
        yield [name, f"{len(truth):,}", *(f"{f1_score(list(truth.values()), a, average='macro'):.3f}" for a in answers)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--part", choices=("tuning", "test", "all"), default="test")
    arguments = parser.parse_args()
    with Threatloom(arguments.graph)._reading() as db, inferring(db, arguments.graph) as inferrer:
        conditions_reader = ConditionReader(inferrer, arguments.graph, 10_000)
        score_chains(conditions_reader, arguments.data, arguments.part)
        score_neighbours(conditions_reader, arguments.data, arguments.part)
        scores = privilege_rows(conditions_reader, arguments.data, arguments.part)
        print_table(("Macro-F1", "CVEs", "CVSS rules alone", "Threatloom"), scores)
