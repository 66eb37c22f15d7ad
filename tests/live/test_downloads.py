import gzip
import logging
import os

import pytest

from feedserver import ERROR_PAGE, Cut, Reply
from threatloom.errors import DownloadError, InputError

BODY = bytes(range(48, 123)) * 40


@pytest.fixture(autouse=True)
def published(server):
    server.put("/feed", BODY)


def fail_after_1000_bytes(server, sync_from):
    server.script["/feed"] = [Cut(1000), *[Reply(503)] * 5]
    with pytest.raises(DownloadError, match="503"):
        sync_from("/feed")


def test_a_file_is_loaded_with_progress_and_then_deleted(server, sink, sync_from, downloads):
    sync_from("/feed")
    assert sink.loaded == [(f"{server.url}/feed", BODY)]
    assert sink.reports[-1] == ("feed", 3000, 3000)
    assert not list(downloads.iterdir())


def test_only_a_changed_file_is_fetched_again(server, sink, sync_from):
    sync_from("/feed")
    sync_from("/feed")
    assert (server.requests[0].status, sink.loaded) == (304, [])
    server.put("/feed", b"new")
    sync_from("/feed")
    assert sink.loaded[0][1] == b"new"


def test_a_new_version_of_the_program_fetches_files_again(sink, sync_from, monkeypatch):
    sync_from("/feed")
    monkeypatch.setattr("threatloom.feeds.live.downloader.__version__", "99")
    sync_from("/feed")
    assert sink.names() == ["feed"]


@pytest.mark.parametrize(("written", "is_trusted"), [("11:00:00", True), ("12:00:00", False)])
def test_a_date_serves_as_validator_unless_it_is_this_very_second(server, sync_from, written, is_trusted):
    server.rules["/feed"] = lambda _: Reply(200, BODY, {"Last-Modified": f"Sun, 01 Nov 2026 {written} GMT"})
    sync_from("/feed")
    sync_from("/feed")
    assert ("If-Modified-Since" in server.requests[0].headers) == is_trusted


def test_a_cut_download_resumes(server, sink, sync_from):
    server.script["/feed"] = [Cut(1000), Cut(1000)]
    sync_from("/feed")
    assert [request.headers["Range"] for request in server.requests] == [None, "bytes=999-", "bytes=1998-"]
    assert sink.loaded[0][1] == BODY


def test_a_download_goes_on_for_as_long_as_it_makes_headway(server, sink, sync_from, monkeypatch):
    monkeypatch.setattr("threatloom.feeds.live.downloader.HEADWAY_BYTES", 500)
    server.rules["/feed"] = lambda _: Cut(200)
    sync_from("/feed")
    assert sink.loaded[0][1] == BODY


def test_the_next_sync_resumes(server, sink, sync_from):
    fail_after_1000_bytes(server, sync_from)
    sync_from("/feed")
    assert [request.status for request in server.requests] == [206]
    assert sink.loaded[0][1] == BODY


def test_a_file_that_changed_meanwhile_starts_over(server, sink, sync_from):
    fail_after_1000_bytes(server, sync_from)
    server.put("/feed", BODY[::-1])
    sync_from("/feed")
    assert sink.loaded[0][1] == BODY[::-1]


@pytest.mark.parametrize(
    "reply",
    [
        Reply(206, b"x" * 2001, {"Content-Range": "bytes 999-2999/3000", "ETag": '"another"'}),
        Reply(206, b"x" * 2000, {"Content-Range": "bytes 1000-2999/3000"}),
        Reply(416),
    ],
)
def test_a_range_that_does_not_fit_is_never_spliced(server, sink, sync_from, reply):
    server.script["/feed"] = [Cut(1000), reply]
    sync_from("/feed")
    assert sink.loaded[0][1] == BODY


def test_an_interrupted_load_does_not_cost_the_download(server, sink, sync_from, monkeypatch):
    def interrupt(path, name):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sink, "load", interrupt)
        sync_from("/feed")
    sync_from("/feed")
    assert server.requests[0].headers["Range"] == "bytes=2999-"
    assert sink.loaded[0][1] == BODY


def test_an_abandoned_download_is_deleted(server, sync_from, downloads):
    fail_after_1000_bytes(server, sync_from)
    for file in downloads.iterdir():
        os.utime(file, (0, 0))
    server.put("/another", BODY)
    sync_from("/another")
    assert not list(downloads.iterdir())


def test_a_file_that_is_always_cut_short_is_not_loaded(server, sink, sync_from, downloads):
    server.rules["/feed"] = lambda _: Reply(200, BODY[:100], {"Content-Length": 3000})
    with pytest.raises(DownloadError, match="cut short"):
        sync_from("/feed")
    assert not sink.loaded
    assert not list(downloads.iterdir())


def test_a_body_compressed_in_transit_starts_over(server, sink, sync_from):
    packed, headers = gzip.compress(BODY), {"Content-Encoding": "gzip", "ETag": '"1"'}
    cut = Reply(200, packed[:60], headers | {"Content-Length": len(packed)})
    server.script["/feed"] = [cut, Reply(200, packed, headers)]
    sync_from("/feed")
    assert "Range" not in server.requests[1].headers
    assert sink.loaded[0][1] == BODY


@pytest.mark.parametrize("headers", [{}, {"Content-Length": None}])
def test_the_size_is_limited_whether_declared_or_not(server, sync_from, monkeypatch, headers):
    monkeypatch.setattr("threatloom.feeds.live.resuming.MAX_FILE_BYTES", 2000)
    server.script["/feed"] = [Reply(200, BODY, headers)]
    with pytest.raises(DownloadError, match="larger than the limit"):
        sync_from("/feed")


@pytest.mark.parametrize(("value", "wait"), [("20", 20), ("Sun, 01 Nov 2026 12:00:45 GMT", 45), ("soon", 1)])
def test_retry_after_is_obeyed(server, clock, sync_from, value, wait):
    server.script["/feed"] = [Reply(429, headers={"Retry-After": value})]
    sync_from("/feed")
    assert clock.sleeps == [wait]


def test_a_long_retry_after_ends_the_attempt(server, clock, sync_from):
    server.script["/feed"] = [Reply(503, headers={"Retry-After": "3600"})]
    with pytest.raises(DownloadError, match="pause of 3600 s"):
        sync_from("/feed")
    assert not clock.sleeps


@pytest.mark.parametrize("status", [204, 206, 304, 401, 403, 404])
def test_a_refusal_or_an_answer_not_asked_for_is_an_error(server, sync_from, status):
    server.script["/feed"] = [Reply(status)]
    with pytest.raises(DownloadError, match=f"/feed answered {status}"):
        sync_from("/feed")


@pytest.mark.parametrize(("target", "message"), [("/feed", "redirects more than"), ("file:///x", "cannot be used")])
def test_a_redirect_to_nowhere_is_an_error(server, sync_from, target, message):
    server.redirect("/feed", target)
    with pytest.raises(DownloadError, match=message):
        sync_from("/feed")


def test_an_error_page_is_reported_every_time(server, sync_from):
    server.put("/feed", ERROR_PAGE)
    for _ in range(2):
        with pytest.raises(InputError, match="/feed: it is of no known kind"):
            sync_from("/feed")


def test_credentials_are_sent_and_never_shown(server, sink, sync_from, caplog):
    caplog.set_level(logging.DEBUG)
    base = server.url.replace("//", "//ann:hunter2@")
    sync_from(f"{base}/feed?token=sesame")
    assert server.requests[0].headers["Authorization"] == "Basic YW5uOmh1bnRlcjI="
    assert server.requests[0].query == {"token": "sesame"}
    kept = repr(vars(sink))
    with pytest.raises(DownloadError) as error:
        sync_from(f"{base}/missing?token=sesame")
    assert "hunter2" not in f"{kept} {error.value} {caplog.text}"
    assert "sesame" not in f"{kept} {error.value}"


def test_credentials_do_not_follow_a_redirect_to_another_host(server, other_server, sync_from):
    other_server.put("/feed", BODY)
    server.redirect("/feed", f"{other_server.url}/feed")
    sync_from(server.url.replace("//", "//ann:hunter2@") + "/feed")
    assert "Authorization" not in other_server.requests[0].headers


@pytest.mark.parametrize("address", ["http://ann:hunter2/x@127.0.0.1/", "ftp://ann:hunter2@127.0.0.1/", "http://"])
def test_a_malformed_address_is_not_repeated(sync_from, address):
    with pytest.raises(InputError, match="not an http or https address") as error:
        sync_from(address)
    assert "hunter2" not in str(error.value)
