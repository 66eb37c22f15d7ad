"""The graph, and every answer from it, depends on which files were loaded and not on their order."""

import random
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import made
from store.samples import A, B, C, at, attack, content, cve5, flaw, link, old_flaw, rows, ssvc, stix
from threatloom import Threatloom
from threatloom.files import files_under
from threatloom.graph.database import reading
from threatloom.graph.page import read_page
from threatloom.graph.tables import GRAPH

cves, days = st.sampled_from([A, B, C]), st.integers(1, 3)
texts = st.sampled_from(["A walrus flaw.", "A penguin flaw."])


def some(*choices, least=0):
    return st.lists(st.sampled_from(choices), unique=True, min_size=least)


@st.composite
def documents(draw):
    id, day = draw(cves), draw(days)
    match draw(st.sampled_from(["nvd", "nvd", "nvd", "old", "cve", "osv", "kev", "epss", "attack"])):
        case "nvd":
            return flaw(
                id,
                day,
                *draw(some("acme:gate", "acme:door", "acme_inc:gate", "lone:tool")),
                cwes=draw(some("CWE-79", "CWE-89")),
                text=draw(texts),
                vulnStatus=draw(st.sampled_from(["Analyzed", "Analyzed", "Rejected"])),
                metrics=ssvc(draw(st.sampled_from(["none", "active"])), draw(st.sampled_from(["yes", "no"]))),
                cisaExploitAdd=draw(st.sampled_from([None, "2025-01-02"])),
            )
        case "old":
            return old_flaw(id, draw(texts), at(day, "00:00Z"))
        case "cve":
            affected = [made.cna("Acme", name, {"version": "2"}) for name in draw(some("Gate", "Wall"))]
            return cve5(id, day, draw(st.sampled_from(["PUBLISHED", "REJECTED"])), affected)
        case "osv":
            name = draw(st.sampled_from(["gate", "door"]))
            return made.osv("GHSA-aaaa-bbbb-cccc", "npm", name, ("0", "2"), aliases=[id], modified=at(day) + "Z")
        case "kev":
            return made.kev(*draw(some(A, B, C, least=1)), released=at(day))
        case "epss":
            return made.epss({id: day / 10}, at(day)[:10])
    red = stix("intrusion-set", "G9001", "Red", aliases=draw(some("Heron", "Egret")))
    pick = stix(draw(st.sampled_from(["tool", "malware"])), "S9001", "Pick")
    return attack(red, *[pick, link(red, "uses", pick)][: draw(st.integers(0, 2))], day=day)


def stated_page(loom, name):
    """Without inferences, each of which is made on demand from the graph of its day."""
    with reading(loom.db, GRAPH) as db:
        return read_page(db, name, None, 1, 500)


def answers(loom):
    nodes = [key for (key,) in rows(loom, "SELECT key FROM node WHERE live ORDER BY key")]
    status = loom.status()
    pages = [stated_page(loom, node) for node in nodes]
    things = sorted({page.id for page in pages})
    return msgspec.json.encode(
        [
            [status.nodes, status.edges, status.feeds],
            pages,
            [loom.search(text, retired=True) for text in ("flaw", "walrus", "gate", "heron")],
            [loom.search(kind="vulnerability"), loom.search(exploited=True)],
            [loom.path(*ends) for ends in combinations(things[:2] + things[2:][-2:], 2)],
        ]
    )


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(documents(), min_size=4, max_size=12), st.data())
def test_any_order_in_one_sync_or_several(feeds, data):
    with TemporaryDirectory() as scratch:
        files = [made.write(Path(scratch, str(number)), feed) for number, feed in enumerate(feeds)]
        whole, piecemeal = Threatloom(Path(scratch, "a.db")), Threatloom(Path(scratch, "b.db"))
        assert whole.sync(files).failures == []
        waiting = data.draw(st.permutations(files))
        while waiting:
            count = data.draw(st.integers(1, 4))
            piecemeal.sync(waiting[:count])
            waiting = waiting[count:]
        assert content(piecemeal) == content(whole)
        assert answers(piecemeal) == answers(whole)


@pytest.mark.real_data
def test_the_mirror_shuffled(data, mirror, loom):
    files = files_under(data / "mirror")
    random.Random(1).shuffle(files)
    for part in range(3):
        loom.sync(files[part::3])
    assert content(loom, hash_of) == content(mirror, hash_of)
    assert loom.status().edges == mirror.status().edges
    for name in ("CVE-2021-44228", "CWE-79", "apache tomcat", "G0016", "microsoft"):
        assert stated_page(loom, name) == stated_page(mirror, name)
        assert loom.search(name, limit=300) == mirror.search(name, limit=300)
        assert loom.path(name, "T1190") == mirror.path(name, "T1190")


def hash_of(row):
    return hash(repr(row))


@pytest.mark.real_data
def test_the_mirror_has_the_cves_that_its_makers_count(mirror):
    query = "SELECT count(DISTINCT node) FROM record WHERE feed IN ('nvd', 'cve') AND status IN (?, 'rejected')"
    assert (rows(mirror, query, ""), rows(mirror, query, "rejected")) == ([(273_770,)], [(12_560,)])
