"""Entity resolution against real answer keys, beside exact name matching.

    python benchmarks/resolve_names.py DATA GRAPH [--half tuning]

GRAPH is a sync of DATA/mirror. Each key is split by a hash of the id; the points and thresholds were chosen on the
tuning half. "Answer removed" repeats a run without each entry's true match, where every merge is a false one.
"""

import argparse
import hashlib
import json
import re
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path

from measure import print_table
from threatloom import Threatloom
from threatloom.files import documents
from threatloom.graph.fusion import actors
from threatloom.graph.fusion.accounts import Account, read_accounts
from threatloom.graph.fusion.profiles import ATTACK, ATTACK_ID, Profile, read_profiles
from threatloom.graph.fusion.proposal import Proposal
from threatloom.graph.fusion.unnumbered import match
from threatloom.ontology.names import fold, key_of_product

HEADER = ("Method", "Merges", "Right", "Precision", "Recall", "False merges, answer removed")
CVE = re.compile(r"cve\W?\d{4}\W\d{4,}", re.IGNORECASE)
Answers = Mapping[str, str]


def half_of(node_id: str) -> str:
    return ("tuning", "test")[hashlib.sha256(node_id.encode()).digest()[0] % 2]


def row(method: str, found: Answers, key: Mapping[str, set[str]], findable: int, false: int) -> list[object]:
    merges = {node: into for node, into in found.items() if node in key}
    right = sum(into in key[node] for node, into in merges.items())
    return [method, len(merges), right, f"{right / max(len(merges), 1):.3f}", f"{right / findable:.3f}", false]


def answers(proposals: Iterable[Proposal]) -> Answers:
    return {proposal.node: proposal.into for proposal in proposals}


def hidden_notices(db: sqlite3.Connection, half: str) -> tuple[list[Account], dict[str, set[str]]]:
    """CNVD's records that name one CVE, with that id gone from their text, and every link that holds one dropped."""
    rows = db.execute(
        """SELECT heads.key, min(tails.key) FROM node AS heads JOIN claim ON head = heads.id
           JOIN node AS tails ON tails.id = tail WHERE heads.key GLOB 'CNVD-*' AND relation = 'describes'
           AND retired IS NULL GROUP BY 1 HAVING count(*) = 1"""
    )
    key = {notice: {cve} for notice, cve in rows if half_of(notice) == half}
    notices = list(read_accounts(db, key, ["cnvd"]).values())
    for notice in notices:
        (cve,) = key[notice.id]
        notice.title, notice.text = CVE.sub(" ", notice.title), CVE.sub(" ", notice.text)
        notice.pages = {page for page in notice.pages if not CVE.search(page) and cve[4:] not in page}
    return notices, key


def flaws(db: sqlite3.Connection, half: str) -> None:
    notices, key = hidden_notices(db, half)
    present = read_accounts(db, set().union(*key.values()), ["nvd", "cve"])
    findable = [notice for notice in notices if key[notice.id] <= present.keys()]
    print(f"CNVD against CVE: {len(notices):,} records, of which {len(findable):,} have their CVE in the graph\n")
    by_product = defaultdict(set)
    for product, cve in db.execute(
        """SELECT tails.key, heads.key FROM claim JOIN node AS heads ON heads.id = head
           JOIN node AS tails ON tails.id = tail WHERE relation = 'affects' AND retired IS NULL
           AND heads.kind = 'vulnerability' AND tails.kind = 'product'"""
    ):
        by_product[key_of_product(product)].add(cve)
    named = {n.id: set().union(*(by_product[key_of_product(p)] for p in n.affected)) for n in notices}
    exact = {notice: min(cves) for notice, cves in named.items() if len(cves) == 1}
    exact_false = sum(len(named[notice.id] - key[notice.id]) == 1 for notice in findable)
    removed = {(notice, cve) for notice, cves in key.items() for cve in cves}
    false = len(list(match(db, findable, removed)))
    print_table(
        HEADER,
        [
            row("the only CVE of the same product name", exact, key, len(findable), exact_false),
            row("Threatloom", answers(match(db, notices)), key, len(findable), false),
        ],
    )


def hidden_clusters(data: Path, folder: Path, uuids: Mapping[str, str]) -> dict[str, set[str]]:
    """Write the clusters without their cross-references to ATT&CK, and return those."""
    key = {}
    for document in (found for path in sorted((data / "mirror/misp").iterdir()) for found in documents(path)):
        cluster = json.loads(document.read())
        for entry in cluster["values"]:
            meta, related = entry.setdefault("meta", {}), entry.get("related", [])
            stated = {name for name in meta.get("synonyms", []) if ATTACK_ID.fullmatch(name)}
            links = [url for url in meta.get("refs", []) if "attack.mitre.org" in url]
            stated |= set(ATTACK_ID.findall(" ".join(links)))
            stated |= {uuids[r["dest-uuid"]] for r in related if r["dest-uuid"] in uuids and r["type"] == "similar"}
            key[f"MISP:{entry['uuid'].lower()}"] = stated
            meta["synonyms"] = [name for name in meta.get("synonyms", []) if not ATTACK_ID.search(name)]
            meta["refs"] = [url for url in meta.get("refs", []) if url not in links]
            entry["related"] = [r for r in related if r["dest-uuid"] not in uuids]
            entry["description"] = ATTACK_ID.sub("", entry.get("description", ""))
        (folder / f"{cluster['type']}.json").write_text(json.dumps(cluster))
    return key


def exact_names(names: Callable[[Profile], Iterable[str]]) -> Callable[[list[Profile]], Answers]:
    def resolve(profiles: list[Profile]) -> Answers:
        index = defaultdict(set)
        for profile in profiles:
            for name in names(profile) if profile.source == ATTACK else ():
                index[profile.family, fold(name)].add(profile.id)
        found = {p.id: set().union(*(index[p.family, fold(name)] for name in names(p))) for p in profiles}
        return {node: min(nodes) for node, nodes in found.items() if nodes}

    return resolve


def adversaries(db: sqlite3.Connection, data: Path, half: str) -> None:
    parts = db.execute("SELECT part, key FROM record JOIN node ON node.id = node WHERE feed GLOB 'attack-*'")
    uuids = {part.partition("--")[2]: node for part, node in parts}
    successor = dict(
        db.execute(
            """SELECT heads.key, tails.key FROM claim JOIN node AS heads ON heads.id = head
               JOIN node AS tails ON tails.id = tail WHERE relation = 'revoked_by' AND retired IS NULL"""
        )
    )
    with tempfile.TemporaryDirectory() as name:
        (clusters := Path(name, "clusters")).mkdir()
        stated = hidden_clusters(data, clusters, uuids)
        Threatloom(Path(name, "graph.db")).sync([data / "mirror/attack", clusters])
        with closing(sqlite3.connect(Path(name, "graph.db"))) as scratch:
            profiles = read_profiles(scratch)
    methods = {
        "the same name": exact_names(lambda profile: [profile.title]),
        "any name or synonym in common": exact_names(lambda profile: profile.names.values()),
        "Threatloom": lambda some: answers(actors.match(some, {})),
    }
    for family in ("actor", "software"):
        members = [profile for profile in profiles if profile.family == family]
        targets = {profile.id for profile in members if profile.source == ATTACK}
        key = {p.id: {successor.get(n, n) for n in stated.get(p.id, ())} & targets for p in members}
        key = {node: nodes for node, nodes in key.items() if nodes and half_of(node) == half}
        print(f"MISP against ATT&CK, {family}: {len(key):,} entries with a cross-reference\n")
        rows = []
        for method, resolve in methods.items():
            false = 0
            for fold_of in range(4):  # a quarter at a time, so that the wrong answers stay on offer
                asked = sorted(key)[fold_of::4]
                gone = set().union(*(key[node] for node in asked))
                found = resolve([profile for profile in members if profile.id not in gone])
                false += sum(found.get(node) in targets for node in asked)
            found = {node: into for node, into in resolve(members).items() if into in targets}
            rows.append(row(method, found, key, len(key), false))
        print_table(HEADER, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--half", choices=("test", "tuning"), default="test")
    arguments = parser.parse_args()
    with closing(sqlite3.connect(f"{arguments.graph.resolve().as_uri()}?mode=ro", uri=True)) as db:
        flaws(db, arguments.half)
        adversaries(db, arguments.data, arguments.half)


if __name__ == "__main__":
    main()
