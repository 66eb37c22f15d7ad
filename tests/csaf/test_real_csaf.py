"""The mirror's CSAF files, against counts and bounds taken from them without the reader."""

import json
import re
import sqlite3
import tarfile
from collections import Counter, defaultdict
from contextlib import closing

import pytest

import made
from threatloom import Threatloom

pytestmark = pytest.mark.real_data


@pytest.fixture(scope="module")
def documents(data):
    found = []
    for path in sorted((data / "mirror" / "csaf").iterdir()):
        with tarfile.open(path) as archive:
            found += [json.load(archive.extractfile(member)) for member in archive if member.isfile()]
    return found


@pytest.fixture(scope="module")
def graph(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("csaf") / "graph.db"
    report = Threatloom(path).sync(data / "mirror" / "csaf")
    assert (report.failures, report.skipped) == ([], [])
    return path


def test_counts_agree(documents, graph):
    flaws = [(d["document"]["tracking"]["id"], v) for d in documents for v in d["vulnerabilities"]]
    with closing(sqlite3.connect(graph)) as db:
        assert db.execute("SELECT count(*) FROM record").fetchone()[0] == len(documents) == 330

        def pairs(*relations):
            query = """SELECT own.key, heads.key, tails.key FROM claim JOIN record ON record.id = claim.record
                JOIN node own ON own.id = record.node JOIN node heads ON heads.id = head
                LEFT JOIN node tails ON tails.id = tail WHERE relation = ?"""
            return {row for relation in relations for row in db.execute(query, [relation])}

        assert pairs("describes") == {(id, id, v["cve"]) for id, v in flaws if id != v["cve"]}
        assert pairs("has_weakness") == {(id, v["cve"], v["cwe"]["id"]) for id, v in flaws if "cwe" in v}
        assert pairs("cvss") == {(id, v["cve"], None) for id, v in flaws if v.get("scores")}
        assert pairs("remedy") == {(id, v["cve"], None) for id, v in flaws if v.get("remediations")}
        assert {row[:2] for row in pairs("affects", "does_not_affect")} == {(id, v["cve"]) for id, v in flaws}


def _bounded(documents):
    """Each CISA product whose range ends in a bound, with a version just inside and the first outside."""
    for document in documents:
        id = document["document"]["tracking"]["id"]
        for vendor in document["product_tree"]["branches"] if not id.startswith("CVE") else ():
            for product in vendor["branches"]:
                for branch in product["branches"]:
                    bounds = re.findall(r"<(=?) ?([^<>|]+)", branch["name"])
                    own = branch["product"]["product_id"]
                    flaws = {
                        v["cve"] for v in document["vulnerabilities"] if own in v["product_status"]["known_affected"]
                    }
                    if not bounds or not flaws:
                        continue
                    bound = re.sub(r" (?:- )?\(.*", "", bounds[-1][1].replace("_", " ")).strip()
                    inside, fixed = (bound, _step(bound, 1)) if bounds[-1][0] else (_step(bound, -1), bound)
                    if inside and fixed:
                        yield id, vendor["name"], product["name"], branch["name"], inside, fixed, flaws


def _step(version, by):
    """The last number that can be moved, moved. Going down, the zeros after it become 99."""
    for number in reversed(list(re.finditer(r"\d+", version))):
        if int(number[0]) + by >= 0:
            rest = re.sub(r"\d+", "99", version[number.end() :])
            return f"{version[: number.start()]}{int(number[0]) + by:0{len(number[0])}}{rest}"
    return None


def test_a_row_just_inside_a_bound_is_found_and_one_at_the_fix_is_not(documents, graph, tmp_path):
    cases = list(_bounded(documents))
    rows = [
        {"asset": f"{side}-{number}", "vendor": case[1], "product": case[2], "version": version}
        for number, case in enumerate(cases)
        for side, version in (("in", case[4]), ("out", case[5]))
    ]
    entries = Counter()
    for document in documents:
        for vendor in document["product_tree"]["branches"]:
            for product in vendor["branches"]:
                entries[document["document"]["tracking"]["id"], product["name"]] += len(product.get("branches", ()))
    found = defaultdict(dict)
    for finding in Threatloom(graph).assess(made.table(tmp_path / "plant.csv", *rows)).findings:
        found[finding.asset][finding.vulnerability] = finding
    firm = raised = clear = both = with_fix = overlapping = 0
    for number, (*case, flaws) in enumerate(cases):
        inside = [found[f"in-{number}"].get(flaw) for flaw in flaws]
        is_firm = all(finding and finding.verdict == "affected" for finding in inside)
        is_clear = flaws.isdisjoint(found[f"out-{number}"])
        firm, raised, clear = firm + is_firm, raised + all(inside), clear + is_clear
        both += is_firm and is_clear
        with_fix += is_firm and all(finding.fixed_in for finding in inside)
        # Advisories list some products twice, and the other entry may rightly take in this one's fix.
        overlapping += is_firm and not is_clear and entries[case[0], case[2]] > 1
        if not (is_firm and (is_clear or entries[case[0], case[2]] > 1)):
            print("missed" if not all(inside) else "possible" if not is_firm else "not clear", *case, sep=" ¦ ")
    print(f"{len(cases)} products: {firm} affected, {raised} raised, {clear} clear, {both} both, {with_fix} with a fix")
    print(f"{overlapping} are not clear at the fix, and have another entry in their advisory")
    assert both >= 0.9 * len(cases)


def test_vex_for_a_few_flaws_covers_no_release(data, graph):
    result = Threatloom(graph).assess(data / "inventories" / "spdx" / "ubi9-minimal-9.3-1361.json")
    assert (result.findings, result.assets[0].checked) == ([], 0)
