from datetime import timedelta

import pytest

from feedserver import ERROR_PAGE, Reply


@pytest.fixture
def changed(server, clock, sync):
    """A graph with Red Hat's archive, and two records published since."""
    old = {"RHSA-2026:1": clock.now() - timedelta(days=1)}
    server.put_osv("Red Hat", old)
    assert sync("OSV:red hat") == {}
    clock.advance(days=1)
    server.put_osv("Red Hat", old | {"RHSA-2026:2": clock.now(), "RHSA-2026:3": clock.now() - timedelta(hours=5)})


def test_the_first_load_is_the_archive(changed, sink):
    assert (sink.names(), sink.current) == (["all.zip"], ["osv:redhat"])


def test_changed_records_arrive_as_one_file_and_only_once(changed, server, sink, sync, downloads):
    assert sync("osv:Red Hat") == {}
    assert (len(sink.loaded), sink.ids()) == (1, ["RHSA-2026:2", "RHSA-2026:3"])
    assert not list(downloads.iterdir())
    assert sync("osv:Red Hat") == {}
    assert ([request.status for request in server.requests], sink.current) == ([304], ["osv:redhat"])


def test_many_changes_take_the_archive_again(changed, sink, sync, monkeypatch):
    monkeypatch.setattr("threatloom.feeds.live.osv.MAX_SINGLE_RECORDS", 1)
    assert sync("osv:Red Hat") == {}
    assert sink.names() == ["all.zip"]


@pytest.mark.parametrize("name", ["modified_id.csv", "RHSA-2026:3.json"])
def test_a_missing_list_or_record_takes_the_archive_again(changed, server, sink, sync, name):
    del server.files[f"/osv/Red Hat/{name}"]
    assert sync("osv:Red Hat") == {}
    assert sink.names() == ["all.zip"]


@pytest.mark.parametrize("name", ["modified_id.csv", "RHSA-2026:3.json"])
@pytest.mark.parametrize("body", [ERROR_PAGE, b""])
def test_an_error_page_is_a_failure_that_loses_no_change(changed, server, sink, sync, name, body):
    server.script[f"/osv/Red Hat/{name}"] = [Reply(200, body)]
    assert f"{name} is not" in sync("osv:Red Hat")["osv:Red Hat"]
    assert not sink.current
    sync("osv:Red Hat")
    assert sink.ids() == ["RHSA-2026:2", "RHSA-2026:3"]


def test_one_failing_ecosystem_does_not_stop_the_others(server, sink, sync):
    server.put_everything()
    server.rules["/osv/PyPI/all.zip"] = lambda _: Reply(500)
    assert sync("osv")["osv"].startswith("PyPI: ")
    assert len(sink.current) == 20
    assert {"osv:golang", "osv:cargo", "osv:rocky"} < set(sink.current)


def test_an_ecosystem_added_by_name_is_kept_up_to_date(server, clock, sink, sync):
    server.put_everything()
    server.put_osv("CRAN", {"RSEC-1": clock.now()})
    sync("osv:cran")
    assert sync("osv") == {}
    assert "osv:cran" in sink.current
