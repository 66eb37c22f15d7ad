import msgspec
import pytest

from threatloom.feeds.affected import Affected, targets
from threatloom.ontology.facts import Scope, Span

COMMIT, LATER_COMMIT = "3f9c2ab17d04", "b81e55c0a9d2"


def entry(version, before=None, through=None, status="affected", **more):
    return {"version": version, "lessThan": before, "lessThanOrEqual": through, "status": status, **more}


def spared(version, before=None, through=None, **more):
    return entry(version, before, through, "unaffected", **more)


def changes(**points):
    return [{"at": at, "status": status} for status, ats in points.items() for at in ats]


def item(*versions, **more):
    return {"vendor": "Acme", "product": "Gate", "versions": list(versions), **more}


def read(*items, by="cna"):
    return list(targets(msgspec.convert(items, list[Affected]), by))


def spans(*items, by="cna"):
    ((_, scope),) = read(*items, by=by)
    return scope.affected, scope.unaffected


@pytest.mark.parametrize(
    ("versions", "affected"),
    [
        ([entry("2.0", "2.4")], [Span(since="2.0", before="2.4")]),
        *(([entry(start, "2.4")], [Span(before="2.4")]) for start in ("0", "*", "n/a", "unspecified", "2.4", "Gate")),
        ([entry("2.0.x", through="V2.0.4")], [Span(since="2.0", through="2.0.4")]),
        ([entry("2.0", "2.*")], [Span(since="2.0", through="2.*")]),
        ([entry("2.0", "*")], [Span(since="2.0")]),
        ([entry("2.4", through="2.4")], [Span("2.4")]),
        ([entry("<= 2.4", through="2.4")], [Span(through="2.4")]),
        ([entry("2.0", "2.4 (LTS)")], [Span(since="2.0", before="2.4")]),
        ([entry("0", "12.7"), entry("0", "14.1")], [Span(before="12.7"), Span(since="13", before="14.1")]),
        ([entry("1.2.5", "1.2.5"), entry("1.3.2", "1.3.2")], [Span(before="1.2.5"), Span(since="1.3", before="1.3.2")]),
        ([entry("22.2", "22.2R2-S1, 22.2R3")], [Span(since="22.2", before="22.2R2-S1")]),
        ([entry("1.5", "unspecified"), entry("unspecified", "1.9")], [Span(since="1.5", before="1.9")]),
        ([entry("unspecified", through="1.9"), entry("1.5", "Gate*")], [Span(since="1.5", through="1.9")]),
        ([entry("2.0", "publication")], [Span(text="2.0 before publication")]),
        ([entry("2402", "8")], [Span(text="2402 before 8")]),
        ([entry("1.0", 1.10)], [Span(text="1.0 before 1.1")]),
        ([entry("n/a")], [Span(text="versions not stated")]),
        ([entry("0", "2.4", status="unknown")], [Span(text="status unknown: before 2.4")]),
        ([entry(COMMIT, LATER_COMMIT)], [Span(text=f"{COMMIT} before {LATER_COMMIT}")]),
        ([entry(COMMIT, LATER_COMMIT), entry("0", "2.4")], [Span(before="2.4")]),
    ],
)
def test_versions(versions, affected):
    assert spans(item(*versions)) == (affected, [])


@pytest.mark.parametrize(
    ("versions", "affected", "unaffected"),
    [
        ([], [Span()], []),
        ([entry("0", through="2.4")], [Span(through="2.4")], []),
        ([spared("2.5")], [Span(before="2.5")], [Span("2.5")]),
        ([spared("2.5", "*")], [Span()], [Span(since="2.5")]),
        ([spared("March release")], [Span(text="all but March release")], []),
        ([spared("0", "2.5")], [Span(text="other versions, by default")], [Span(before="2.5")]),
        ([entry("2.4")], [Span("2.4"), Span(text="other versions, by default")], []),
    ],
)
def test_affected_by_default(versions, affected, unaffected):
    assert spans(item(*versions, defaultStatus="affected")) == (affected, unaffected)


def test_the_linux_kernel():
    commits = item(entry("123456789012", "210987654321", versionType="git"), defaultStatus="unaffected")
    releases = item(
        entry("5.4"),
        spared("0", "5.4"),
        spared("5.10.9", through="5.10.*"),
        spared("6.1", through="*"),
        defaultStatus="affected",
    )
    fixed = [Span(before="5.4"), Span(since="5.10.9", through="5.10.*"), Span(since="6.1")]
    assert spans(commits, releases) == ([Span()], fixed)


@pytest.mark.parametrize(
    ("version", "unaffected"),
    [
        (entry("2.0", "2.4", changes=changes(unaffected=["2.4"])), []),
        (entry("2.0", through="2.4", changes=changes(unaffected=["2.5"])), [Span("2.5")]),
        (entry("0", through="5.775", changes=changes(unaffected=["5.78"])), [Span("5.78")]),
        (
            entry("2.0", "3.0", changes=changes(affected=["2.6"], unaffected=["2.3.1"])),
            [Span(since="2.3.1", before="2.6")],
        ),
        (
            entry("10.2.0", "10.2.12-h2", changes=changes(unaffected=["10.2.11-h6", "10.2.9-h1"])),
            [Span(since="10.2.9-h1", before="10.2.10"), Span(since="10.2.11-h6", before="10.2.12")],
        ),
        (entry("2.0", "gate*", changes=changes(unaffected=["2.15.0"])), [Span(since="2.15.0")]),
    ],
)
def test_changes(version, unaffected):
    assert spans(item(version))[1] == unaffected


def test_a_change_can_open_part_of_an_unaffected_range():
    version = spared("1.0", "3.0", changes=changes(affected=["2.0"]))
    assert spans(item(version)) == ([Span(since="2.0", before="3.0")], [Span(since="1.0", before="2.0")])


def test_a_fix_for_one_branch_does_not_spare_the_next():
    listed = item(entry(">= 8.0.0"), spared(">= 8.3.3"), spared(">= 8.4.3"))
    assert spans(listed) == ([Span(since="8.0.0")], [Span(since="8.3.3", before="8.4"), Span(since="8.4.3")])


def test_an_unaffected_range_does_not_cancel_an_affected_one():
    assert spans(item(entry("0", through="7.1"), spared("0", through="7.7"))) == ([Span(through="7.1")], [])


def test_sibling_items_are_branches_of_one_product():
    assert spans(item(entry("0", "12.7")), item(entry("0", "13.6")))[0] == [
        Span(before="12.7"),
        Span(since="13", before="13.6"),
    ]


def test_a_spared_product_has_only_exceptions():
    assert spans(item(spared("All"))) == ([], [Span()])
    assert spans(item(defaultStatus="unaffected")) == ([Span(text="versions not stated")], [])


def test_lists_of_names_collapse():
    ((span,), _) = spans(item(*(entry(f"XQ{number}") for number in range(300))))
    assert span.text.startswith("XQ0, XQ1") and len(span.text) <= 100


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"vendor": "Acme Corp", "product": "Big Gate"}, ["acme_corp:big_gate"]),
        ({"cpes": ["cpe:2.3:a:acme:portal:*:*:*:*:*:*:*:*", "nonsense"]}, ["acme:portal"]),
        ({"cpes": ["cpe:2.3:a:-:-:*:*:*:*:*:*:*:*"]}, ["acme:gate"]),
        ({"vendor": "n/a", "product": "n/a"}, []),
        ({"vendor": "-", "product": "-", "cpes": ["cpe:2.3:a:n\\/a:n\\/a:*"]}, []),
        ({"collectionURL": "https://pypi.org/simple", "packageName": "Gate_Kit"}, ["acme:gate", "pkg:pypi/gate-kit"]),
        ({"product": None, "packageURL": "pkg:npm/%40acme/gate@1.0"}, ["pkg:npm/%40acme/gate"]),
        ({"collectionURL": "https://repo1.maven.org/maven2", "packageName": "o.a:g"}, ["acme:gate", "pkg:maven/o.a/g"]),
        ({"collectionURL": "https://repo1.maven.org/maven2", "packageName": "gate"}, ["acme:gate"]),
        ({"vendor": "Microsoft", "product": "Windows Server 2012 R2"}, ["microsoft:windows_server_2012_r2"]),
    ],
)
def test_targets(fields, expected):
    assert [target for target, _ in read(item(entry("1.0"), **fields))] == expected


def test_cisa_gives_the_update_in_the_cpe_and_stars_an_unknown_end():
    cpes = ["cpe:2.3:a:acme:gate:1.2:rc1:*:*:*:*:*:*"]
    assert read(item(entry("1.2"), cpes=cpes), by="cisa") == [
        ("acme:gate", Scope([Span("1.2", "rc1")], by="cisa", part="a"))
    ]
    assert spans(item(entry("1.2", through="*")), by="cisa")[0] == [Span("1.2"), Span(text="1.2, and perhaps later")]
    assert spans(item(entry("0", through="*")), by="cisa")[0] == [Span()]


def test_a_package_in_a_distribution_does_not_mark_the_whole_system():
    system = {
        "vendor": "Red Hat",
        "product": "Red Hat Enterprise Linux 9",
        "cpes": ["cpe:/o:redhat:enterprise_linux:9"],
    }
    fixed = item(spared("0:1.2-3.el9", "*"), **system, packageName="gate", defaultStatus="affected")
    never = item(**system, packageName="fence", defaultStatus="unaffected")
    assert read(fixed, never) == [("redhat:enterprise_linux", Scope([Span(text="package gate")], by="cna", part="o"))]


def test_windows_is_bounded_within_its_release_and_its_platforms_merge():
    windows = {
        "vendor": "Microsoft",
        "product": "Windows 10 Version 2004",
        "cpes": ["cpe:2.3:o:microsoft:windows_10_1809"],
    }
    items = [item(entry("10.0.0", "10.0.19041.900"), **windows, platforms=[name]) for name in ("x64", "ARM64")]
    scope = Scope([Span(since="10.0.19041.0", before="10.0.19041.900")], by="cna", platforms=["x64", "ARM64"])
    assert read(*items) == [("microsoft:windows_10_2004", scope)]


def test_vendors_that_give_only_the_patch_level_as_the_bound():
    assert spans(item(entry("13.1", "40.15"), entry("12.1-FIPS", "55.3"), product="NetScaler ADC"))[0] == [
        Span(since="13.1", before="13.1-40.15"),
        Span(since="12.1", before="12.1-55.3", variant={"sw_edition": "fips"}),
    ]
    assert spans(item(entry("13.2-RELEASE", "p4"), product="FreeBSD"))[0] == [Span(since="13.2", before="13.2-p4")]
