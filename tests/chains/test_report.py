import csv
import io
import json

import pytest
from lxml import html

import made
from chained import FLAW, asset

ODD = '<script>alert(1)</script>"&\x1b[2J'


@pytest.fixture
def file(network):
    return network(asset(ODD, "dmz", "portal", "nginx"), asset("ledger", "core", "proxy", "relic", "helper"))


def test_the_page_is_whole_and_names_stay_text(file, cli):
    status, out, _ = cli("assess", file, "--format", "html")
    page = html.fromstring(out)
    assert (status, page.xpath("//script | //link | //img | //@src | //@href"), "\x1b" in out) == (0, [], False)
    assert page.xpath("//h2/text()")[:3] == ["The cut", "Routes", "The plan"]
    assert {FLAW["nginx"], "ledger", "internet"} <= set(page.xpath("//svg//text/text()"))
    assert all(text in page.text_content() for text in ("<script>alert(1)", "Phishing", FLAW["helper"]))


@pytest.mark.parametrize("output", ["html", "sarif"])
@pytest.mark.parametrize(("tlp", "is_shared"), [("CLEAR", True), ("AMBER", False)])
def test_a_restricted_report_shows_neither_words_nor_id(file, cli, tmp_path, output, tlp, is_shared):
    text = f"# Case Nightjar\n\nTLP:{tlp}\n\n{FLAW['proxy']} is being exploited at Nightjar Bank."
    (report,) = json.loads(cli("read", made.write(tmp_path / "case.md", text), "--format", "json")[1])
    out = cli("assess", file, "--format", output)[1]
    assert ("Nightjar" in out, report["id"] in out, "exploited (extracted" in out) == (is_shared, is_shared, True)


@pytest.mark.parametrize("columns", [80, 120])
def test_screens_fit_and_are_inert(file, cli, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("LINES", "24")
    for options in ([], ["--list", "chains"], ["--list", "cut"]):
        out = cli("assess", file, *options)[1]
        assert (max(map(len, out.splitlines())) <= columns, "\x1b" in out, FLAW["nginx"] in out) == (True, False, True)
        assert options or len(out.splitlines()) < 24


def test_steps_as_csv_come_with_the_caveats(file, cli):
    _, out, err = cli("assess", file, "--list", "chains", "--format", "csv")
    first = next(csv.DictReader(io.StringIO(out)))
    assert (first["chain"], first["step"], first["vulnerability"], "Phishing" in err) == ("1", "1", FLAW["nginx"], True)


def test_a_faint_route_is_listed_but_not_drawn(network, cli):
    file = network(asset("a", "dmz", "nginx"), asset("b", "dmz", "relic"), asset("ledger", "core", "proxy"))
    page = html.fromstring(cli("assess", file, "--format", "html")[1])
    assert (len(page.xpath("//details")), page.xpath("//svg/g/title/text()")) == (2, ["internet", "a", "ledger"])


def test_the_demo_shows_a_chain_and_its_cut(cli):
    result = json.loads(cli("demo", "--format", "json")[1])
    assert list(dict.fromkeys(step["asset"] for step in result["chains"][0]["steps"])) == ["gateway", "shop", "ledger"]
    assert [(cut["component"], cut["risk_left"]) for cut in result["cut"]] == [("PAN-OS", 0)]
