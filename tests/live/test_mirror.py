import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from feedserver import ERROR_PAGE, Reply, listing
from threatloom.errors import DownloadError, InputError

FILES = ["kev.json", "2026.json", "a%20b.json"]


@pytest.fixture(autouse=True)
def published(server):
    for path in ("/mirror/kev.json", "/mirror/nvd/2026.json", "/mirror/osv/Red Hat/a b.json", "/private.json"):
        server.put(path, b"{}")


@pytest.mark.parametrize("address", ["/mirror/", "/mirror"])
def test_every_file_below_the_folder_is_offered_once(sink, sync_from, address):
    sync_from(address)
    assert sink.names() == FILES
    sync_from(address)
    assert not sink.loaded


def test_pythons_own_file_server_is_a_mirror(tmp_path, sink, sync_from):
    file = tmp_path / "mirror" / "ü & #1" / "100%.json"
    file.parent.mkdir(parents=True)
    file.write_text("{}")
    os.utime(file, (1e9, 1e9))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as files:
        threading.Thread(target=files.serve_forever, args=(0.002,), daemon=True).start()
        loaded = []
        for _ in range(2):
            sync_from(f"http://127.0.0.1:{files.server_port}/mirror")
            loaded.append(sink.names())
        files.shutdown()
    assert loaded == [["100%25.json"], []]


def test_links_that_leave_the_folder_are_not_followed(server, other_server, sync_from):
    outside = [
        "/private.json",
        "../private.json",
        "%2e%2e/private.json",
        "/mirror-old/",
        f"{other_server.url}/mirror/x",
    ]
    idle = ["?C=M;O=A", "./", "#top", ".git/", "mailto:ann", "http://[bad"]
    server.rules["/mirror/"] = lambda _: listing(*outside, *idle, "kev.json", "/mirror/kev.json#again")
    sync_from("/mirror/")
    assert [request.path for request in server.requests + other_server.requests] == ["/mirror/", "/mirror/kev.json"]


def test_a_folder_that_redirects_elsewhere_is_not_walked(server, sink, sync_from):
    server.redirect("/mirror/nvd/", "/")
    with pytest.raises(DownloadError, match="/mirror/nvd/: it redirects out of the folder"):
        sync_from("/mirror/")
    assert "private.json" not in sink.names()


@pytest.mark.parametrize("reply", [Reply(404), Reply(200, ERROR_PAGE)])
@pytest.mark.parametrize("path", ["/mirror/nvd/2026.json", "/mirror/nvd/"])
def test_what_fails_does_not_stop_the_rest(server, sink, sync_from, path, reply):
    server.script[path] = [reply]
    with pytest.raises(DownloadError, match=path):
        sync_from("/mirror/")
    assert sink.names() == ["kev.json", "a%20b.json"]
    sync_from("/mirror/")
    assert sink.names() == ["2026.json"]


def test_an_empty_folder_is_no_failure(server, sink, sync_from):
    server.script["/mirror/nvd/"] = [Reply(200, b"<html><title>Index of /mirror/nvd/</title></html>")]
    sync_from("/mirror/")
    assert sink.names() == ["kev.json", "a%20b.json"]


def test_a_broken_file_is_reported_every_time(server, sink, sync_from):
    server.put("/mirror/kev.json", b"broken")
    for _ in range(2):
        sync_from("/mirror/")
        assert sink.broken == [f"{server.url}/mirror/kev.json"]


def test_a_page_that_lists_nothing_is_an_error(server, sync_from):
    server.script["/mirror/"] = [Reply(200, ERROR_PAGE)]
    with pytest.raises(InputError, match="lists no files"):
        sync_from("/mirror/")


@pytest.mark.parametrize(("limit", "message"), [("MAX_DEPTH", "1 folders deep"), ("MAX_ENTRIES", "more than 1 files")])
def test_a_walk_that_is_cut_short_says_so(sync_from, monkeypatch, limit, message):
    monkeypatch.setattr(f"threatloom.feeds.live.mirror.{limit}", 1)
    with pytest.raises(DownloadError, match=message):
        sync_from("/mirror/")


def test_credentials_serve_for_the_whole_mirror(server, sink, sync_from):
    sync_from(server.url.replace("//", "//ann:hunter%2F2@") + "/mirror")
    assert {request.headers["Authorization"] for request in server.requests} == {"Basic YW5uOmh1bnRlci8y"}
    assert sink.names() == FILES
    assert "hunter" not in repr(vars(sink))
