import re
import subprocess
import sys

import pytest

import made

EXPLOITED, LIKELY, DULL = "CVE-2099-0001", "CVE-2099-0002", "CVE-2099-0003"
ROWS = {"product": "Acme gateway", "version": "1.0"}, {"product": "Quill editor", "version": "1.0"}


def test_the_forecast_outweighs_epss_and_each_disagreement_is_said(recent, load, history, assess, cli, tmp_path):
    old = history.record(
        DULL, "2015-01-01", "A local user can crash Quill Editor.", "editor", lastModified=made.days_ago(0)
    )
    load(made.nvd(old), made.epss({EXPLOITED: 0.001, LIKELY: 0.001, DULL: 0.5}))
    exploited, likely, dull = assess(*ROWS).findings
    assert [each.vulnerability for each in (exploited, likely, dull)] == [EXPLOITED, LIKELY, DULL]
    assert [each.forecast for each in (exploited, likely, dull)] == [None, *(f.probability for f in recent.forecast())]
    assert likely.risk == pytest.approx(likely.forecast**0.75 * 0.001**0.25 * 0.98, rel=1e-4)

    assert "EPSS 0.1% disagrees" in exploited.why_ranked
    assert re.search(r"EPSS 0.1% \(low\) and forecast [\d.]+% \(high\) disagree", likely.why_ranked)
    assert f"`threatloom forecast {LIKELY}`" in likely.disagreement
    assert likely.disagreement.startswith("the forecast rates it high")
    assert dull.disagreement.startswith("EPSS rates it high")
    assert likely.disagreement in " ".join(cli("assess", tmp_path / "inventory.csv", "--list", "findings")[1].split())


def test_like_views_are_no_disagreement(recent, load, assess):
    load(made.epss({EXPLOITED: 0.9, LIKELY: 0.5, DULL: 0.001}))
    assert [each.disagreement for each in assess(*ROWS).findings] == [None] * 3


def test_a_flaw_without_a_cve_still_ranks(load, assess):
    load(made.osv("GHSA-2222-3333-4444", "npm", "left", ("0", "2.0.0")))
    (finding,) = assess({"purl": "pkg:npm/left@1.0.0"}).findings
    assert (finding.forecast, finding.risk > 0, "forecast" in finding.why_ranked) == (None, True, False)


def test_a_second_assessment_scores_nothing(recent, assess, tmp_path):
    assess(*ROWS)
    code = "import sys, threatloom; threatloom.Threatloom().assess(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "inventory.csv"], capture_output=True, check=True)
    assert b"threatloom.forecast.present" in done.stdout
    assert b"threatloom.forecast.forecaster" not in done.stdout
