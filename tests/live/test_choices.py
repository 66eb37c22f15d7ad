"""Which feeds a sync runs when none is named."""

import pytest

from feedserver import CORE_PATHS, PATHS, VULNCHECK_KEY


@pytest.fixture(autouse=True)
def published(server, monkeypatch):
    server.put_everything()
    monkeypatch.setenv("VULNCHECK_API_KEY", VULNCHECK_KEY)


@pytest.fixture
def bare_sync(server, sync):
    def asked():
        assert sync() == {}
        return {request.path for request in server.requests}

    return asked


def test_opt_in_feeds_are_followed_from_when_they_are_named_until_they_are_stopped(server, sync, bare_sync):
    server.put_osv("CRAN", {"RSEC-2026-1": server.clock.now()})
    server.put_csaf_provider("/own", {"directory_url": f"{server.url}/csaf/cisco"})
    paths = {
        "eukev": "/eukev.json",
        "vulncheck": "/vulncheck/backup",
        "poc-in-github": "/master.zip",
        "misp:malpedia": "/misp/malpedia.json",
        "osv:CRAN": "/osv/CRAN/modified_id.csv",
        "csaf:redhat": "/csaf/redhat/feed.json",
        f"csaf:{server.url}/own/": "/csaf/cisco/changes.csv",
    }
    assert bare_sync().isdisjoint(paths.values())
    assert sync(*paths) == {}
    assert bare_sync() >= set(paths.values())
    assert sync(*(f"no-{name}" for name in paths)) == {}
    assert not server.requests
    assert bare_sync().isdisjoint(paths.values())


def test_default_feeds_can_be_stopped_and_started_again(sink, sync, bare_sync):
    paths = {"exploitdb": "/files_exploits.csv", "csaf:cisa": "/csaf/cisa/feed.json", "misp:rat": "/misp/rat.json"}
    sync("no-nvd", "no-osv", *(f"NO-{name}" for name in paths))
    assert "--feed nvd starts it again" in sink.warnings[0]
    assert bare_sync().isdisjoint(paths.values())
    sync(*paths)
    assert bare_sync() >= set(paths.values())


def test_a_mirror_of_the_core_feeds_keeps_a_bare_sync_off_the_other_hosts(sink, sync, bare_sync, monkeypatch):
    for variable in PATHS.keys() - CORE_PATHS.keys() - {"THREATLOOM_NUCLEI_URL"}:
        monkeypatch.delenv(variable)
    asked = bare_sync()
    assert "/cves.json" in asked
    assert not [path for path in asked if path.startswith(("/csaf", "/misp", "/ctid", "/files_", "/modules_"))]
    assert sink.warnings[0].startswith("left out attack-mappings, exploitdb, metasploit, misp, csaf,")

    sync("exploitdb", "csaf:redhat", "no-attack-mappings", "no-metasploit", "no-misp")
    asked = bare_sync()
    assert {"/files_exploits.csv", "/csaf/redhat/feed.json"} <= asked
    assert "/csaf/cisa/provider-metadata.json" not in asked
    assert not [warning for warning in sink.warnings if warning.startswith("left out")]
