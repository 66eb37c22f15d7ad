"""`assess` of 10,000 components, beside appthreat-vulnerability-db's search of the same components.

    python benchmarks/speed_assess.py DATA GRAPH --peer PEER_PYTHON [--keep FOLDER]

Each side is timed as a whole process. The peer loads the mirror's NVD and OSV files first, which is not timed.
"""

import argparse
import random
import re
import sqlite3
import tempfile
from pathlib import Path

import msgspec

from measure import THREATLOOM, print_table, run
from threatloom.assess.inventories import read_inventories
from threatloom.graph.edges import decode_scopes
from threatloom.ontology.cpe import Cpe

SIZE = 10_000
PEER = Path(__file__).with_name("peer_assess.py")


def named_versions(graph: Path, kind: str) -> list[tuple[str, str]]:
    """One component for each statement in NVD or OSV that names a version: its node's id, and its purl or CPE."""
    rows = sqlite3.connect(graph).execute(
        """SELECT node.key, value FROM node JOIN claim ON tail = node.id AND relation = 'affects'
           JOIN record ON record.id = claim.record
           WHERE kind = ? AND claim.retired IS NULL AND feed IN ('nvd', 'osv') ORDER BY node.key, value""",
        [kind],
    )
    named = []
    for node, value in rows:
        scope = decode_scopes(value)[0]
        span = scope.affected[-1] if scope.affected and not scope.by else None
        version = span and (span.version or span.through or span.since or span.before)
        if version and re.fullmatch(r"[0-9][\w.-]*", version):
            cpe = Cpe(scope.part or "a", *node.split(":", 1), version)
            named.append((node, f"{node}@{version}" if kind == "package" else str(cpe)))
    return named


def workloads(data: Path, graph: Path, seed: int) -> dict[str, list[str]]:
    shuffled = random.Random(seed)

    def sample(names: list[str], size: int) -> list[str]:
        return list(dict.fromkeys(shuffled.sample(names, len(names))))[:size]

    views = (a for path in sorted(data.glob("inventories/*/*")) for each in read_inventories(path) for a in each.assets)
    real = sorted({c.purl for view in views for c in view.components if c.purl and c.version})
    packages = [purl for _, purl in named_versions(graph, "package")]
    products = named_versions(graph, "product")
    one_each = list(dict(shuffled.sample(products, len(products))).values())
    return {
        "Packages: the real SBOMs', and others that advisories name": list(
            dict.fromkeys(real + sample(packages, SIZE))
        )[:SIZE],
        "Products: 10,000 different ones": sample(one_each, SIZE),
        "Products drawn by flaw, so mostly old browsers, kernels and the like": sample([c for _, c in products], SIZE),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--peer", required=True, help="a Python that has appthreat-vulnerability-db 7.0.3 and PyYAML")
    parser.add_argument("--keep", type=Path, help="where to keep the peer's database and the lists, for the next run")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        environment = {"VDB_HOME": str(folder / "peer"), "NVD_START_YEAR": "2002"}
        if not (folder / "peer").exists():
            run([arguments.peer, PEER, "load", arguments.data / "mirror"], environment)
        rows = []
        for number, (label, names) in enumerate(workloads(arguments.data, arguments.graph, arguments.seed).items()):
            listing = folder / f"components-{number}.txt"
            listing.write_text("\n".join(names))
            command = [*THREATLOOM, "--db", arguments.graph, "assess", listing]
            ours, as_json = run(command), run([*command, "--format", "json"])
            peer, detailed = (
                run([arguments.peer, PEER, "search", listing, m], environment) for m in ("ids", "details")
            )
            findings = len(msgspec.json.decode(as_json.stdout, type=_Findings).findings)
            times = (f"{each.seconds:.1f} s" for each in (ours, as_json, peer, detailed))
            rows.append(
                [
                    label,
                    f"{len(names):,}",
                    f"{findings:,}",
                    f"{int(peer.stdout):,}",
                    *times,
                    f"{peer.seconds / ours.seconds:.1f}x, {detailed.seconds / ours.seconds:.1f}x",
                    f"{ours.peak_mib:,.0f} MiB",
                ]
            )
    print_table(
        [
            "Workload",
            "Components",
            "Findings",
            "Peer's",
            "Screen",
            "JSON",
            "Peer, ids only",
            "Peer, with records",
            "Ratios",
            "Memory",
        ],
        rows,
    )


class _Findings(msgspec.Struct):
    findings: list[msgspec.Raw]


if __name__ == "__main__":
    main()
