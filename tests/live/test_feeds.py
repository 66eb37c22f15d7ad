from pathlib import Path

import pytest

from feedserver import ERROR_PAGE, Reply
from threatloom.errors import InputError
from threatloom.feeds.live import FEEDS
from threatloom.feeds.live.addresses import DEFAULTS, address
from threatloom.feeds.live.registry import OPT_IN

CATALOGUES = ["kev", "epss", "cwe", "capec", "attack-enterprise", "attack-mobile", "attack-ics"]


@pytest.fixture(autouse=True)
def published(server):
    server.put_everything()


def test_every_feed_is_synced_small_ones_first(sink, sync, downloads):
    assert sync() == {}
    current = [feed for feed in sink.current if not feed.startswith(("osv:", "misp-"))]
    assert current == [*CATALOGUES, "attack-mappings", "exploitdb", "metasploit", "nuclei", "nvd", "cve", "csaf"]
    assert not list(downloads.iterdir())


def test_unchanged_feeds_are_current_without_being_loaded(sink, sync):
    for _ in range(2):
        assert sync("attack", "CAPEC", "cwe", "epss", "kev") == {}
    assert (sink.loaded, sink.current) == ([], CATALOGUES)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("nist", "kev, epss"),
        ("osv:pip", "npm, PyPI"),
        ("osv:", "npm"),
        ("no-nist", "kev, epss"),
        ("misp:sector", "threat-actor"),
        ("csaf:acme", "cisa, redhat"),
        ("csaf:", "cisa"),
        ("csaf:ftp://acme.example", "not an http"),
        ("no-csaf:acme.example", "does not follow"),
        ("cnvd", "--from"),
    ],
)
def test_an_unknown_name_is_refused_before_any_request(server, sync, name, hint):
    with pytest.raises(InputError, match=hint):
        sync("kev", name)
    assert not server.requests


def test_epss_is_named_after_the_dated_file_it_redirects_to(sink, sync):
    sync("epss")
    assert sink.names() == ["epss_scores-2026-11-01.csv.gz"]


@pytest.mark.parametrize("reply", [Reply(503), Reply(404), Reply(200, ERROR_PAGE)])
def test_one_feed_down_does_not_stop_the_others(server, sink, sync, reply):
    server.rules["/cwe.xml.zip"] = server.rules["/attack/mobile-attack/mobile-attack.json"] = lambda _: reply
    assert list(sync("cwe", "capec", "attack")) == ["cwe", "attack"]
    assert sink.current == ["capec", "attack-enterprise", "attack-ics"]


def test_an_unreachable_host_is_given_up_at_once(stopped_server, clock, sync, monkeypatch):
    for variable in DEFAULTS:
        monkeypatch.setenv(variable, stopped_server.url)
    failures = sync()
    assert list(failures) == [feed for feed in FEEDS if feed not in OPT_IN]
    assert all("cannot reach 127.0.0.1" in reason and len(reason) < 400 for reason in failures.values())
    assert clock.sleeps == [1]


def test_a_host_that_fails_everything_is_not_waited_for_again_and_again(server, clock, sync):
    server.rules = dict.fromkeys(server.files, lambda _: Reply(503))
    assert "and 16 more" in sync("osv")["osv"]
    assert sum(clock.sleeps) == 3 * 31


def test_a_malformed_setting_fails_only_its_feed(sink, sync, monkeypatch):
    monkeypatch.setenv("THREATLOOM_CWE_URL", "cwe.xml")
    assert "THREATLOOM_CWE_URL is not an http" in sync("cwe", "capec")["cwe"]
    assert sink.current == ["capec"]


def test_paths_are_added_to_a_setting_without_disturbing_it(server, monkeypatch):
    monkeypatch.setenv("THREATLOOM_OSV_URL", f"{server.url}/a%2Fb/?token=1")
    assert address("THREATLOOM_OSV_URL", "Red Hat", "x/y?.json").raw_path == b"/a%2Fb/Red%20Hat/x%2Fy%3F.json?token=1"


@pytest.mark.parametrize("unset", [[], ["THREATLOOM_KEV_URL", "THREATLOOM_KEV_MIRROR_URL"]])
def test_kev_falls_back_on_its_mirror(server, sink, sync, monkeypatch, unset):
    for variable in unset:
        monkeypatch.delenv(variable)
    server.script["/kev.json"] = [Reply(403)]
    assert sync("kev") == {}
    assert (sink.names(), sink.current) == (["kev-mirror.json"], ["kev"])
    assert "403" in sink.warnings[0]


def test_a_kev_address_of_ones_own_never_falls_back_on_the_public_mirror(server, sync, monkeypatch):
    monkeypatch.delenv("THREATLOOM_KEV_MIRROR_URL")
    server.script["/kev.json"] = [Reply(403)]
    assert "403" in sync("kev")["kev"]
    assert not server.asked("/kev-mirror.json")


@pytest.mark.parametrize("feed", ["eukev", "exploitdb", "metasploit", "nuclei", "poc-in-github"])
def test_an_index_is_one_request_and_is_loaded_once(server, sink, sync, feed):
    assert sync(feed) == {}
    assert (len(server.requests), len(sink.loaded), sink.current) == (1, 1, [feed])
    assert sync(feed) == {}
    assert (sink.loaded, sink.current) == ([], [feed])


def test_a_missing_galaxy_does_not_stop_the_others(server, sink, sync):
    del server.files["/misp/threat-actor.json"]
    assert sync("misp")["misp"].startswith("threat-actor: ")
    assert len(sink.loaded) == len(sink.current) == 8


def test_the_newest_mappings_of_each_domain_are_found(server, sink, sync):
    releases = [
        ("9.0", "12.30.2025", "enterprise"),
        ("17.1", "01.05.2026", "enterprise"),
        ("9.0", "01.05.2026", "enterprise"),
        ("9.0", "12.30.2025", "mobile"),
    ]
    server.put_attack_mappings(
        [
            f"mappings/kev/attack-{v}/kev-{day}/{domain}/kev-{day}_attack-{v}-{domain}.json"
            for v, day, domain in releases
        ]
    )
    assert sync("attack-mappings") == {}
    assert sink.names() == ["kev-01.05.2026_attack-17.1-enterprise.json", "kev-12.30.2025_attack-9.0-mobile.json"]


@pytest.mark.parametrize("reply", [Reply(403), Reply(200, b'{"tree": []}')])
def test_without_a_listing_the_known_mappings_are_loaded_but_not_called_current(server, sink, sync, reply):
    server.script["/ctid/tree"] = [reply]
    assert sync("attack-mappings") == {}
    assert (len(sink.loaded), sink.current, len(sink.warnings)) == (2, [], 1)


def test_mappings_of_ones_own_are_never_looked_up_in_the_public_listing(server, sink, sync, monkeypatch):
    monkeypatch.delenv("THREATLOOM_ATTACK_MAPPINGS_TREE_URL")
    assert sync("attack-mappings") == {}
    assert (len(sink.loaded), server.asked("/tree")) == (2, [])


def test_every_feed_has_its_terms_documented():
    page = (Path(__file__).parents[2] / "docs" / "feeds.md").read_text()
    assert [feed for feed in FEEDS if f"`{feed}`" not in page] == []


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "syncing.md").read_text()
    assert [variable for variable in DEFAULTS if variable not in page] == []
