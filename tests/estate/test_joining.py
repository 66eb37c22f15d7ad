import pytest

import made
from threatloom.errors import InputError

PAD, TRIM = "pkg:npm/pad@1.0.0", "pkg:npm/trim@1.0.0"
pytestmark = pytest.mark.usefixtures("graph")


def gate(asset, version="2.3", **more):
    return {"asset": asset, "vendor": "Acme", "product": "Gate", "version": version} | more


def names(result):
    return [asset.name for asset in result.assets]


def found(result):
    return {(finding.asset, finding.vulnerability[-1]) for finding in result.findings}


def test_a_folder_skips_unknown_files_and_names_broken_ones(scans, cli):
    scans.sbom("shop.json", "shop", PAD)
    made.write(scans.folder / "notes.md", "# Scans\n")
    status, out, err = cli("assess", scans.folder)
    assert (status, "pad" in out, "skipped" in err and "notes.md" in err) == (0, True, True)
    assert cli("assess", scans.folder / "notes.md")[0] == 2

    made.write(scans.folder / "cut.json", '{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [{"na')
    status, out, err = cli("assess", scans.folder)
    assert (status, out, "cut.json" in err) == (2, "", True)


def test_a_folder_without_inventories_is_an_error(scans, loom):
    with pytest.raises(InputError, match="holds no inventory"):
        loom.assess(scans.folder)


def test_a_file_named_twice_counts_once(scans, loom):
    file = scans.sbom("sbom.json", ".", PAD)
    assert names(loom.assess([scans.folder, file, scans.folder])) == ["sbom.json"]


def test_hosts_join_by_name_short_name_and_address(scans, loom):
    scans.nessus("a.nessus", "web.example.com", address="10.0.0.5")
    scans.nmap("b.xml", "", "10.0.0.5")
    scans.table("c.csv", {"asset": "WEB", "purl": PAD})
    result = loom.assess(scans.folder)
    assert (found(result), len(result.assets[0].files)) == ({("WEB", "1"), ("WEB", "2")}, 3)


def test_a_short_name_in_two_domains_joins_only_by_address(scans, loom):
    scans.nessus("a.nessus", "web.a.example", address="10.0.0.5")
    scans.nessus("b.nessus", "web.b.example", address="10.0.0.6")
    scans.table("c.csv", {"asset": "web", "purl": PAD})
    assert names(loom.assess(scans.folder)) == ["web", "web.a.example", "web.b.example"]
    scans.table("c.csv", {"asset": "web", "purl": PAD, "address": "10.0.0.6"})
    assert [len(asset.files) for asset in loom.assess(scans.folder).assets] == [2, 1]


def test_named_hosts_stay_apart_despite_shared_addresses(scans, loom):
    scans.table("a.csv", gate("one", address="10.0.0.1 172.17.0.1"), gate("two", address="10.0.0.2 172.17.0.1"))
    scans.nmap("b.xml", "", "10.0.0.1", "10.0.0.2")
    assert names(loom.assess(scans.folder)) == ["one", "two"]


@pytest.mark.parametrize("name", [".", "/src", "localhost"])
def test_generic_names_never_merge_and_do_not_take_the_months_folder(scans, loom, name):
    scans.sbom("a/sbom.json", name, PAD)
    scans.sbom("b/sbom.json", name, TRIM)
    assert found(loom.assess(scans.folder)) == {("a/sbom.json", "2"), ("b/sbom.json", "3")}


def test_generic_host_names_never_merge(scans, loom):
    scans.table("a.csv", gate("localhost", address="10.0.0.1"), gate("localhost", "2.4", address="10.0.0.2"))
    scans.nessus("b.nessus", "ubuntu", address="10.0.0.3", age=5)
    scans.nessus("c.nessus", "ubuntu", address="10.0.0.4", gate="2.4")
    result = loom.assess(scans.folder)
    assert (len(result.assets), found(result)) == (4, {("10.0.0.1", "1"), ("ubuntu (10.0.0.3)", "1")})


def test_images_join_by_reference_and_never_with_a_host(scans, loom):
    scans.image("a.json", "docker.io/library/shop:latest", PAD)
    scans.grype("b.json", "shop", ("CVE-2099-0003", "trim"))
    scans.image("c.json", "shop:2", PAD)
    scans.nessus("d.nessus", "shop.example.com")
    assert [len(asset.files) for asset in loom.assess(scans.folder).assets] == [2, 1, 1]


def test_an_applications_name_is_not_shortened_like_a_hosts(scans, loom):
    scans.sbom("a.json", "shop", PAD)
    scans.sbom("b.json", "shop.api", TRIM)
    assert names(loom.assess(scans.folder)) == ["shop", "shop.api"]


def test_two_versions_of_an_application_keep_their_findings(scans, loom):
    scans.sbom("old.json", "shop", PAD, version="1.0", age=9)
    scans.sbom("new.json", "shop", TRIM, version="2.0")
    result = loom.assess(scans.folder)
    assert found(result) == {("shop", "2"), ("shop", "3")}
    assert "versions 1.0, 2.0" in result.warnings[0]


def test_two_makers_applications_of_one_name_stay_apart(scans, loom):
    scans.sbom("a.json", "api", PAD, purl="pkg:npm/%40red/api@1.0.0", age=9)
    scans.sbom("b.json", "api", TRIM, purl="pkg:npm/%40blue/api@1.0.0")
    assert found(loom.assess(scans.folder)) == {("api (pkg:npm/%40red/api)", "2"), ("api (pkg:npm/%40blue/api)", "3")}


def test_a_later_scan_by_the_same_tool_supersedes(scans, loom):
    scans.nessus("a.nessus", "web", age=9)
    scans.nessus("b.nessus", "web", gate="2.4")
    scans.image("c.json", "shop:1", PAD, age=9)
    scans.image("d.json", "shop:1", "pkg:npm/pad@2.0.0")
    scans.table("e.csv", gate("db", scanned=made.days_ago(9)[:10]))
    scans.table("f.csv", gate("db", "2.4", scanned=made.days_ago(0)[:10]))
    result = loom.assess(scans.folder)
    assert (result.findings, len(result.warnings)) == ([], 3)


def test_a_later_scan_that_sees_less_does_not(scans, loom):
    scans.nessus("a.nessus", "web", age=9)
    scans.nessus("b.nessus", "web", gate="", credentialed=False)
    scans.table("c.csv", gate("db", scanned=made.days_ago(9)[:10]))
    scans.table("d.csv", {"asset": "db", "purl": PAD, "scanned": made.days_ago(0)[:10]})
    scans.nmap("e.xml", "fw", "10.0.0.1", age=9)
    scans.nmap("f.xml", "fw", "192.0.2.1", gate="2.4")
    assert found(loom.assess(scans.folder)) == {("web", "1"), ("db", "1"), ("db", "2"), ("fw", "1")}


def test_the_table_gives_facts_most_specific_first(scans, loom):
    scans.table("a.csv", gate("a", address="10.1.2.3"), gate("b", address="10.1.9.9"), gate("c", address="192.0.2.1"))
    table = scans.table(
        "assets.csv",
        {"address": "10.0.0.0/8", "owner": "it", "zone": "inside", "value": "low"},
        {"address": "10.1.2.0/24", "owner": "shop"},
        {"name": "a", "value": "critical"},
        {"name": "ghost", "owner": "it"},
    )
    result = loom.assess(scans.folder, assets=table)
    assert [(a.name, a.owner, a.zone, a.value, a.listed) for a in result.assets] == [
        ("a", "shop", "inside", "critical", True),
        ("b", "it", "inside", "low", True),
        ("c", None, None, None, False),
        ("ghost", "it", None, None, True),
    ]
    assert [finding.asset for finding in result.findings] == ["a", "c", "b"]
    assert [(gap.asset, gap.kind) for gap in result.unchecked] == [("ghost", "never-scanned")]


def test_the_table_names_and_joins_a_hosts_interfaces(scans, loom):
    scans.nmap("a.xml", "", "10.0.0.1")
    scans.nmap("b.xml", "", "192.0.2.1")
    table = scans.table("assets.csv", {"name": "fw", "address": "10.0.0.1 192.0.2.1"})
    assert names(loom.assess(scans.folder, assets=table)) == ["fw"]


def test_the_table_does_not_merge_different_hosts(scans, loom):
    scans.table(
        "a.csv",
        gate("web.a.example"),
        gate("web.b.example"),
        gate("db", address="10.0.0.9"),
        gate("app1", address="10.0.1.1"),
        gate("app2", address="10.0.1.2"),
    )
    table = scans.table(
        "assets.csv",
        {"name": "web"},
        {"name": "db.example.com"},
        {"name": "old", "address": "10.0.0.9", "owner": "nobody"},
        {"name": "farm", "address": "10.0.1.1 10.0.1.2", "owner": "shop"},
    )
    assert [(a.name, a.owner, bool(a.files)) for a in loom.assess(scans.folder, assets=table).assets] == [
        ("app1", "shop", True),
        ("app2", "shop", True),
        ("db.example.com", None, True),
        ("old", "nobody", False),
        ("web", None, False),
        ("web.a.example", None, True),
        ("web.b.example", None, True),
    ]


def test_one_row_stands_for_every_tag_of_an_image(scans, loom):
    scans.image("a.json", "registry.example:5000/shop:1", PAD)
    scans.image("b.json", "registry.example:5000/shop:2", PAD)
    table = scans.table("assets.csv", {"name": "registry.example:5000/shop", "owner": "platform"})
    assert [asset.owner for asset in loom.assess(scans.folder, assets=table).assets] == ["platform"] * 2


@pytest.mark.parametrize(
    ("second", "message"),
    [({"name": "WEB"}, "given twice"), ({"address": "10.0.0.1"}, "given twice"), ({"address": "10.0.0.256"}, ".256")],
)
def test_a_bad_table_names_the_place(scans, cli, second, message):
    table = scans.table("assets.csv", {"name": "web", "address": "10.0.0.1"}, second)
    status, _, err = cli("assess", scans.table("a.csv", gate("web")), "--assets", table)
    assert (status, message in err, "assets.csv" in err, "row 3" in err) == (2, True, True, True)


def test_owner_filters_everything(scans, loom):
    file = scans.table("a.csv", gate("a", owner="Web"), gate("b", owner="data"), gate("c", "", owner="data"))
    result = loom.assess(file, owner="web")
    assert (names(result), found(result), result.unchecked) == (["a"], {("a", "1")}, [])
    with pytest.raises(InputError, match="there are Web, data"):
        loom.assess(file, owner="ops")
