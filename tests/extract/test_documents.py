import csv
import io
import json
import threading
import tracemalloc
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import made
from report_files import encrypted_pdf, pdf, word
from threatloom.errors import InputError
from threatloom.extract import inputs
from threatloom.extract.formats import read_source

SAID = "Red Kestrel used Wyrmlock in a long campaign that went on for most of the year, and it is still going on."
FACTS = {("Red Kestrel", "uses", "Wyrmlock"), ("bad[.]example[.]com", "indicates", "Quillrat")}
PAGE = f"""<!DOCTYPE html><html><head><title>A campaign</title>
<meta property="article:published_time" content="2021-03-04T10:00:00Z"></head><body>
<header>TLP:GREEN</header><nav><a href="/x">Blue Kestrel used Credsniff.</a></nav><script>var a = "x[.]example"</script>
<article><h1>A campaign</h1><p>{SAID}</p><p>{"The rest of the story is long, and tells of other things. " * 6}</p>
<table><tr><td>bad[.]example[.]com</td><td>Quillrat server</td></tr></table></article>
<footer><a href="/y">Blue Kestrel</a></footer></body></html>"""
FORMS = {
    "a.html": PAGE.encode(),
    "a.md": f"TLP:GREEN\n\n{SAID}\n\n| `bad[.]example[.]com` | Quillrat server |".encode(),
    "a.adoc": f"= TLP:GREEN\n\n{SAID}\n\n|===\n|bad[.]example[.]com |Quillrat server\n|===".encode(),
    "a.txt": f"TLP:GREEN\r\n\r\n{SAID}\r\n\r\nQuillrat servers:\r\nbad[.]example[.]com\r\n".encode("utf-16"),
    "a.docx": word("A campaign", SAID, [("bad[.]example[.]com", "Quillrat server")], "TLP:GREEN"),
    "a.pdf": pdf(
        ["TLP:GREEN", "", "# A campaign", "", SAID[:-3] + "on, and we saw that Red", "Kestrel used a lot of it."],
        ["TLP:GREEN", "", "# Quillrat servers", "", "bad[.]example[.]com"],
        ["TLP:GREEN", "", "The end."],
    ),
}


def facts(reading):
    return {(each.head, each.relation, each.tail) for each in reading.triples}


@pytest.mark.parametrize("name", FORMS)
def test_every_format_gives_the_same_facts(catalogued, tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name])
    (reading,) = catalogued.read(tmp_path, dry_run=True, with_text=True)
    assert (facts(reading), reading.tlp) == (FACTS, "green")
    assert "Blue Kestrel" not in reading.text
    assert [reading.text[each.start : each.end] for each in reading.entities] == [e.text for e in reading.entities]


def test_a_pdf_loses_its_headers_and_mends_its_hyphens(catalogued, tmp_path):
    first = ["Acme Labs, page 1", "", "In the spring of that year we found that the flaw with the number CVE-2021-"]
    rest = ["44228 was a problem, and also that the flaw that is called CVE-2023-4966 is being ex-", "ploited."]
    (tmp_path / "a.pdf").write_bytes(pdf(first + rest, ["Acme Labs, page 2"], ["Acme Labs, page 3"], []))
    (reading,) = catalogued.read(tmp_path / "a.pdf", dry_run=True, with_text=True)
    assert [each.id for each in reading.entities] == ["CVE-2021-44228", "CVE-2023-4966"]
    assert [each.id for each in reading.exploited] == ["CVE-2023-4966"]
    assert "Acme Labs" not in reading.text
    assert reading.warnings == ["there is no text on page 4; a scan needs OCR"]


def test_each_bad_file_is_named_with_its_cause_and_the_rest_is_read(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_BYTES", 100_000)
    french = "Le groupe a utilisé une porte dérobée contre plusieurs hôpitaux dans toute la région depuis janvier."
    bad = {
        "big.txt": (b"word " * 30_000, "larger than the limit"),
        "chinese.txt": ("该组织利用漏洞攻击了多个目标。".encode(), "not in English"),
        "cut.docx": (FORMS["a.docx"][:2000], "damaged"),
        "cut.pdf": (FORMS["a.pdf"][:40], "damaged"),
        "empty.md": (b"", "no text"),
        "french.md": (french.encode(), "not in English"),
        "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(100), "encrypted"),
        "locked.pdf": (encrypted_pdf(), "encrypted"),
        "logo.png": (b"\x89PNG\0\0", "no PDF, HTML"),
        "scan.pdf": (pdf([]), "scan"),
    }
    made.write(tmp_path / "in" / "sound.md", "CVE-2031-1001 is being exploited.")
    for name, (content, _) in bad.items():
        (tmp_path / "in" / name).write_bytes(content)
    status, out, err = cli("read", tmp_path / "in", "--format", "json")
    *failed, sound = json.loads(out)
    assert (status, sound["status"]) == (2, "added")
    for reading, line, (name, (_, cause)) in zip(failed, err.splitlines(), bad.items(), strict=True):
        assert cause in reading["reason"] and name in line and cause in line


def test_an_unknown_kind_is_no_fault_in_a_folder(cli, tmp_path):
    made.write(tmp_path / "in" / "data.json", {})
    assert cli("read", tmp_path / "in")[0] == 2
    with zipfile.ZipFile(tmp_path / "in" / "more.zip", "w") as archive:
        archive.writestr("a.md", "CVE-2031-1001 is new.")
    status, out, _ = cli("read", tmp_path / "in")
    assert status == 0 and "more.zip!a.md" in out
    assert cli("read", tmp_path / "absent")[0] == 2


def test_a_reports_text_stays_text(cli, tmp_path):
    text = (
        "# \x1b[2J Frostvane malware\n\n=SUM(A1) and the Frostvane malware connects to http://evil-example.net/a now."
    )
    report = made.write(tmp_path / "a.md", text)
    screen = cli("read", report, "--dry-run", "--all")[1]
    assert "hxxp://evil-example[.]net/a" in screen and "http:" not in screen and "\x1b[2J" not in screen
    rows = list(csv.DictReader(io.StringIO(cli("read", report, report, "--dry-run", "--format", "csv")[1])))
    assert [row["sentence"][:5] for row in rows] == ["'=SUM"] * 2


def test_memory_does_not_grow_with_the_folder(catalogued, tmp_path):
    for number in range(24):
        made.write(tmp_path / f"{number}.md", f"{SAID} " * 10 + " " * 20_000)
    readings = catalogued.read_each(tmp_path, dry_run=True, with_text=True)
    next(readings)
    tracemalloc.start()
    held = [tracemalloc.get_traced_memory()[0] for _ in readings]
    tracemalloc.stop()
    assert held[-1] - held[2] < 200_000


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from(["a.pdf", "a.docx", "a.html"]), st.integers(0, 10_000), st.binary(max_size=8), st.booleans())
def test_a_damaged_file_gives_text_or_a_cause(name, at, noise, is_cut):
    content = FORMS[name]
    at = at * len(content) // 10_000
    try:
        source = read_source(content[:at] + noise + content[at + len(noise) :] * (not is_cut), name, may_be_text=False)
    except InputError as error:
        assert str(error).startswith("it ")
    else:
        assert isinstance(source.text, str)


@pytest.fixture
def site():
    """A loopback server of `pages`, where a string is a redirect. It notes what was `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            page = server.pages.get(self.path.partition("?")[0])
            self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
            if isinstance(page, str):
                self.send_header("Location", page)
            self.end_headers()
            self.wfile.write(page if isinstance(page, bytes) else b"")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_url(catalogued, cli, site):
    site.pages["/a"] = FORMS["a.html"]
    (reading,) = catalogued.read(f"{site.url}/a?token=secret", dry_run=True)
    assert (reading.document, reading.published, facts(reading)) == (f"{site.url}/a", "2021-03-04", FACTS)
    status, _, err = cli("read", f"{site.url}/gone")
    assert status == 3 and "404" in err


def test_a_feed_is_followed_only_on_its_own_host(catalogued, site, tmp_path):
    elsewhere = site.url.replace("127.0.0.1", "localhost")
    items = "".join(
        f"<item><title>News</title><link>{link}</link><pubDate>Fri, 05 Mar 2021 10:00:00 GMT</pubDate>"
        f"<description>&lt;p&gt;APT91 used Credsniff. It calls {site.url}/named.&lt;/p&gt;</description></item>"
        for link in (f"{site.url}/a", f"{elsewhere}/b", f"{site.url}/away")
    )
    feed = f'<?xml version="1.0"?><rss version="2.0"><channel><title>Us</title>{items}</channel></rss>'
    site.pages |= {"/feed": feed.encode(), "/a": FORMS["a.html"], "/away": f"{elsewhere}/c"}
    page, summary, away = catalogued.read(f"{site.url}/feed", dry_run=True)
    assert (facts(page), page.published) == (FACTS, "2021-03-05")
    assert ("APT91", "uses", "Credsniff") in facts(summary)
    assert away.status == "unreachable" and "leads away" in away.reason
    assert len(catalogued.read(made.write(tmp_path / "feed.xml", feed), dry_run=True)) == 3
    assert site.asked == ["/feed", "/a", "/away"]


def test_atom_entries_are_reports_of_their_own(loom, site):
    entries = "".join(
        f"<entry><id>urn:{number}</id><title>News</title><updated>2021-03-05T10:00:00Z</updated>"
        f'<category term="TLP:AMBER"/><content type="html">CVE-2031-100{number} is being exploited.</content></entry>'
        for number in range(3)
    )
    site.pages["/atom"] = f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>'.encode()
    first, *rest = loom.read(f"{site.url}/atom")
    assert (first.status, first.tlp, first.published, len(first.exploited)) == ("added", "amber", "2021-03-05", 1)
    assert [each.id for each in loom.forget(first.document)] == [first.id]
    assert {each.id for each in loom.forget(f"{site.url}/atom")} == {each.id for each in rest}
