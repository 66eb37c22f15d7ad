import math

import pytest

from made import CRITICAL, MEDIUM, cna, cve, epss, kev, match, nvd, osv
from threatloom.graph.trust import Rival, rank_scores, relconf
from threatloom.ontology.cvss import read_cvss

A, B, C, D, E = (f"CVE-2099-000{n}" for n in range(1, 6))
V2 = "AV:N/AC:L/Au:N/C:C/I:C/A:C"


@pytest.mark.parametrize(
    ("winner", "loser"),
    [
        ((MEDIUM, "NVD", "nvd", "2024-01-01"), (CRITICAL, "acme", "cve", "2025-01-01")),
        ((MEDIUM, "acme", "cve", "2025-01-01"), (CRITICAL, "GitHub", "osv", "2023-01-01")),
        ((MEDIUM, "acme", "cve", "2025-01-01"), ("", "globex", "cve", "2025-01-01")),
        ((MEDIUM, "acme", "cve", "2019-01-01"), (V2, "NVD", "nvd", "2025-01-01")),
    ],
    ids=["trust", "recency", "detail", "scale"],
)
def test_which_score_stands(winner, loser):
    rivals = [Rival(read_cvss(vector, scorer, 9.9, "3.1"), feed, day) for vector, scorer, feed, day in (winner, loser)]
    assert rank_scores(rivals) == rank_scores(rivals[::-1]) == [rival.cvss for rival in rivals]


def test_the_losing_score_is_still_shown(load, loom):
    given = [
        {"source": by, "cvssData": {"vectorString": v}}
        for by, v in (("psirt@acme.example", CRITICAL), ("nvd@nist.gov", MEDIUM))
    ]
    load(nvd(cve(A, metrics={"cvssMetricV31": given})))
    assert [(score.scorer, score.score) for score in loom.show(A).scores] == [("NVD", 5.3), ("psirt@acme.example", 9.8)]


def test_relconf_weighs_only_the_evidence_that_is_there():
    assert relconf({"stated": [0.95]}) == relconf({"stated": [0.95]}, context=0.1) == 0.95
    assert relconf({"stated": [0.9, 0.9]}) == 0.99
    assert relconf({"stated": [0.9], "extracted": [0.6]}, context=1) == pytest.approx(0.4 * 0.9 + 0.35 * 0.6 + 0.25)


def test_an_edge_is_surer_for_each_independent_source_and_for_its_context(load, loom):
    stated = [cna("Acme", "Gate", {"version": "1"})]
    gate = match("a:acme:gate:1")
    load(
        nvd(cve(A, affected=stated), cve(B, gate), cve(C, gate, text="A flaw in Gate."), cve(D, gate, affected=stated))
    )
    sure = [loom.show(id).edges[0].confidence for id in (A, B, C, D)]
    assert sure == sorted(set(sure))
    assert sure[0] == 0.9


def test_enrichment_against_nvd_alone(load, loom):
    load(nvd(cve(A, match("a:acme:gate"), cwes=["CWE-79"])))
    alone = loom.enrichment()
    assert alone.score == alone.nvd_alone == round(2 * math.log(2), 2)
    load(osv("ADV-1", "npm", "gate", ("0", "2"), aliases=[A], database_specific={"cwe_ids": ["CWE-79"]}))
    both = loom.enrichment()
    assert both.score == round(math.log(3) + math.log(2), 2)
    assert [(feed.feed, feed.share, feed.edges, feed.only_here) for feed in both.feeds] == [
        ("nvd", 0.5, 2, 1),
        ("osv", 0.5, 2, 1),
    ]


def test_sightings_and_public_exploits_move_the_ranking(load, assess):
    ids = (A, B, C, D, E)
    sightings = f"""cve,date,kind,source,url
{B},2026-01-02,exploit-published,github,https://example.com/poc
{C},2026-01-02,exploit-published,lab,
{D},2026-01-02,exploited,honeypot,
"""
    load(
        nvd(*(cve(id, match("a:acme:gate:1")) for id in ids)),
        epss(dict.fromkeys(ids, 0.1) | {E: 0.01}),
        kev(E),
        sightings,
    )
    findings = assess({"product": "Acme Gate", "version": "1"}).findings
    assert [(f.vulnerability, f.why_ranked.partition(", EPSS")[0]) for f in findings[1:4]] == [
        (D, "exploited (seen by honeypot, 2026-01-02)"),
        (C, "public exploit (lab)"),
        (B, "unverified exploit (github)"),
    ]
    assert (findings[0].exploited_by, findings[4].vulnerability) == ("CISA KEV", A)
