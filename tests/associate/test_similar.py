"""`similar`, for one flaw and for a user's findings."""

import csv
import io
import json

import pytest

import made
from store.samples import cwe, many
from threatloom.associate.similar import clusters

FIRST, AGAIN, SIBLING, COUSIN, SCRIPT, GONE = (f"CVE-2099-{number:04}" for number in range(1, 7))
OVERFLOW = "Heap overflow in tiff_read_strip in strip.c in Acme Gate lets a crafted walrus image run code."


def flaw(id, product, text, **more):
    return made.cve(id, made.match(f"a:{product}", before="9"), text=text, **more)


@pytest.fixture
def world(load):
    load(
        made.nvd(
            flaw(FIRST, "acme:gate", OVERFLOW, cwes=["CWE-122", "CWE-79"]),
            flaw(
                AGAIN,
                "acme:gate",
                "tiff_read_strip in strip.c still has a heap overflow with a walrus image.",
                vector=made.MEDIUM,
            ),
            flaw(SIBLING, "acme:gate", "Passwords get logged.", cwes=["CWE-532"]),
            flaw(COUSIN, "acme:door", "Buffers are mishandled.", cwes=["CWE-787"]),
            flaw(SCRIPT, "other:blog", "Comments echo.", cwes=["CWE-79"]),
            flaw(GONE, "acme:gate", OVERFLOW, vulnStatus="Rejected"),
        ),
        many(60, cwes=["CWE-79"]),
        cwe("""<Weaknesses><Weakness ID="787" Name="Write"/><Weakness ID="122" Name="Heap"><Related_Weaknesses>
            <Related_Weakness Nature="ChildOf" CWE_ID="787" View_ID="1000"/></Related_Weaknesses>
            </Weakness></Weaknesses>"""),
    )


def matches(loom, id, **options):
    return {match.id: match for match in loom.similar(id, **{"top": 100} | options).matches}


def test_a_variant_comes_first_and_a_shared_hub_says_little(world, loom):
    found = matches(loom, FIRST)
    assert next(iter(found)) == AGAIN and not found.keys() & {FIRST, GONE}
    assert found[SIBLING].structure > 2 * found[SCRIPT].structure > 0
    assert "walrus" in found[AGAIN].shared_words
    assert matches(loom, AGAIN)[FIRST].similarity == found[AGAIN].similarity


def test_paths_lead_from_the_flaw_to_its_match_with_the_relevance_that_path_gives(world, loom, load):
    load(
        made.nvd(
            flaw(COUSIN, "acme:door", "A heap buffer is mishandled.", cwes=["CWE-787"], lastModified=made.days_ago(0))
        )
    )
    found = matches(loom, FIRST)
    assert {tuple(path.nodes[1:-1]) for path in found[COUSIN].paths} == {
        ("CWE-122", "CWE-787"),
        ("acme:gate", "acme", "acme:door"),
    }
    for other in (SIBLING, SCRIPT, COUSIN):
        own, best = found[other].paths[0], loom.path(FIRST, other).paths[0]
        assert (own.nodes, own.edges, own.relevance) == (best.nodes, best.edges, best.relevance)


def test_strength_weighs_impact_and_is_unknown_without_any(world, loom, load):
    before = matches(loom, FIRST)[AGAIN]
    load(made.kev(AGAIN), made.nvd(*(flaw(f"CVE-2099-100{n}", "lone:tool", "Quokka.", vector=None) for n in (1, 2))))
    assert before.strength < matches(loom, FIRST)[AGAIN].strength < before.similarity
    strengths = [match.strength for match in matches(loom, FIRST, by="strength").values()]
    assert strengths == sorted(strengths, reverse=True)
    assert matches(loom, "CVE-2099-1001")["CVE-2099-1002"].strength is None


def test_a_description_that_names_a_flaw_ties_the_two(world, loom, load, cli):
    load(made.nvd(flaw("CVE-2099-1001", "lone:tool", f"Bundles {SIBLING}.")))
    assert f"names {SIBLING}" in cli("similar", SIBLING, "--top", 1)[1]
    (edge,) = matches(loom, "CVE-2099-1001")[SIBLING].paths[0].edges
    assert (edge.head, edge.tail, edge.basis) == ("CVE-2099-1001", SIBLING, "extracted")


def test_an_advisory_stands_in_for_a_cve_without_a_record(world, loom, load):
    told = {"details": "The zebra template compiler evaluates input."}
    load(made.osv("GHSA-aaaa-bbbb-cccc", "npm", "zebra", ("0", "2"), aliases=["CVE-2099-1001"], **told))
    load(made.osv("GHSA-dddd-eeee-ffff", "npm", "zebra", ("0", "3"), **told))
    (match,) = loom.similar("GHSA-dddd-eeee-ffff", top=1).matches
    assert (match.id, match.paths[0].nodes[1]) == ("CVE-2099-1001", "pkg:npm/zebra")
    assert "CVE-2099-1001" not in matches(loom, "GHSA-aaaa-bbbb-cccc")


def test_chinese_is_compared_by_pairs_of_characters(world, loom, load):
    texts = ("路由器存在命令注入漏洞", "该路由器固件存在命令注入", "博客评论跨站脚本")
    load(made.nvd(*(made.cve(f"CVE-2099-100{n}", text=text) for n, text in enumerate(texts))))
    assert list(matches(loom, "CVE-2099-1000")) == ["CVE-2099-1001"]


def test_formats_and_hostile_text(world, load, cli):
    load(made.nvd(flaw("CVE-2099-1001", "acme:gate", "=walrus\x1b[2J " + OVERFLOW)))
    assert len(json.loads(cli("similar", FIRST, "--top", 2, "--format", "json")[1])) == 2
    assert "\x1b" not in cli("similar", FIRST)[1]
    row = next(csv.DictReader(io.StringIO(cli("similar", FIRST, "--format", "csv")[1])))
    assert row["title"].startswith("'=walrus?")
    assert row["paths"] == f"{FIRST} → acme:gate → CVE-2099-1001"


def test_pieces_of_versions_are_not_given_as_shared_words(world, loom, load):
    load(made.nvd(*(flaw(f"CVE-2099-100{n}", "lone:tool", "Quokka 9.0.0.M1 to 9.1 RC2.") for n in (1, 2))))
    assert loom.similar("CVE-2099-1001", by="Similarity").matches[0].shared_words == ["quokka"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["CVE-2099-7777"], "nothing is named"),
        ([GONE], "was rejected"),
        (["CWE-79"], "is not a flaw"),
        (["CVE-2099-5555"], "no loaded feed describes"),
        ([], "either a flaw's id or --inventory"),
        ([FIRST, "--top", 5000], "from 1 to 1,000"),
        ([FIRST, "--threshold", 0.5], "--threshold with --inventory"),
        (["--inventory", "a.csv", "--threshold", "nan"], "threshold must be"),
    ],
)
def test_what_cannot_be_answered_gets_a_message(load, cli, arguments, message):
    load(
        made.nvd(
            flaw(GONE, "acme:gate", "Gone.", vulnStatus="Rejected", cwes=["CWE-79"]),
            flaw(FIRST, "acme:gate", "Here.", cwes=["CWE-79"]),
        ),
        made.epss({"CVE-2099-5555": 0.1}),
    )
    status, out, err = cli("similar", *arguments)
    assert (status, out) == (2, "") and message in err


def test_findings_cluster_under_the_most_urgent(world, load, loom, cli, tmp_path, monkeypatch):
    load(made.kev(AGAIN))
    rows = [{"asset": "web", "cpe": made.cpe("a:acme:gate:1")}, {"asset": "www", "cpe": made.cpe("a:other:blog:1")}]
    inventory = made.table(tmp_path / "inventory.csv", *rows)
    found = loom.similar_findings(inventory)
    (cluster,) = found.clusters
    assert (cluster.flaws, cluster.exploited, cluster.assets) == ([AGAIN, FIRST], [AGAIN], ["web"])
    assert cluster.matches == [matches(loom, AGAIN)[FIRST]] and "acme:gate" in cluster.shared
    assert set(found.alone) == {SIBLING, SCRIPT}
    assert "2 of 4 flaws fall in 1 cluster" in cli("similar", "--inventory", inventory)[1]
    (row,) = csv.DictReader(io.StringIO(cli("similar", "--inventory", inventory, "--format", "csv")[1]))
    assert row["matches"] == f"{FIRST} {cluster.matches[0].similarity}"
    assert loom.similar_findings(inventory, threshold=1).clusters == []
    monkeypatch.setattr(clusters, "MAX_FLAWS", 1)
    cut = loom.similar_findings(inventory)
    assert len(cut.not_compared) == 3 and "Only the 1 most urgent" in cut.notes[-1]


def test_an_inventory_without_findings_says_what_went_unchecked(world, cli, tmp_path):
    inventory = made.table(tmp_path / "inventory.csv", {"product": "Never Heard Of", "version": "1"})
    status, out, err = cli("similar", "--inventory", inventory)
    assert status == 0 and "no all-clear" in out and "could not be checked" in err


@pytest.mark.real_data
def test_shellshock_and_spectre_find_their_kin(mirror):
    assert mirror.similar("CVE-2014-6271").matches[0].id == "CVE-2014-7169"
    assert {"CVE-2017-5715", "CVE-2017-5754"} <= {match.id for match in mirror.similar("CVE-2017-5753", top=5).matches}
