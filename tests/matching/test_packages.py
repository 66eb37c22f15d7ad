import pytest

import made
from made import cpe, cve, days_ago, match, nvd, osv

FLAW, OTHER = "CVE-2099-0001", "CVE-2099-0002"
A, P = "affected", "possible"


def purls(*texts):
    return [{"purl": text} for text in texts]


def kinds(result):
    return [gap.kind for gap in result.unchecked if gap.component]


@pytest.mark.parametrize(
    ("ecosystem", "name", "purl", "below", "fix"),
    [
        ("npm", "@acme/Gate", "npm/%40acme/Gate@{}", "2.0.0-rc.1", "2.0.0"),
        ("PyPI", "Acme_Gate", "pypi/acme.gate@{}", "2.0rc1", "2.0"),
        ("Go", "example.com/Acme/gate/v2", "golang/example.com/Acme/gate/v2@{}", "v2.0.9", "2.0.10"),
        ("Maven", "org.acme:gate", "maven/org.acme/gate@{}", "2.9.10", "2.9.10.1"),
        ("NuGet", "Acme.Gate", "nuget/acme.gate@{}", "2.0.0", "2.0.0.1"),
        ("RubyGems", "gate", "gem/gate@{}", "2.0.0.rc1", "2.0.0"),
        ("crates.io", "gate", "cargo/gate@{}", "0.9.9", "0.10.0"),
        ("Packagist", "acme/gate", "composer/acme/gate@{}", "v2.4.7-p1", "2.4.7-p2"),
        ("Debian:12", "gate", "deb/debian/gate@{}?distro=debian-12.4", "1.0-1~deb12u1", "1.0-1~deb12u2"),
        ("Ubuntu:22.04:LTS", "gate", "deb/ubuntu/gate@{}?distro=jammy", "1.0-0ubuntu1.9", "1.0-0ubuntu1.10"),
        ("Alpine:v3.18", "gate", "apk/alpine/gate@{}?distro=alpine-3.18.4", "1.2.4-r9", "1.2.4-r10"),
        ("Rocky Linux:9", "gate", "rpm/rocky/gate@{}?distro=rocky-9.3", "3.0-24.el9", "3.0-24.el9_3"),
    ],
)
def test_one_step_either_side_of_the_fix(load, verdicts, ecosystem, name, purl, below, fix):
    load(osv("ADV-1", ecosystem, name, ("0", fix), aliases=[FLAW]))
    assert verdicts(FLAW, *purls(f"pkg:{purl.format(below)}", f"pkg:{purl.format(fix)}")) == [A, None]


def test_an_advisory_and_its_cve_are_one_finding_and_two_cves_stay_two(load, assess):
    load(
        osv("GHSA-aaaa-aaaa-aaaa", "npm", "gate", ("0", "2.0.0"), aliases=[FLAW]),
        osv("GHSA-bbbb-bbbb-bbbb", "npm", "gate", ("0", "3.0.0"), aliases=[FLAW, OTHER]),
        osv("GHSA-cccc-cccc-cccc", "npm", "gate", ("0", "2.0.0")),
        osv("ADV-3", "npm", "gate", ("0", "2.0.0"), aliases=["GHSA-cccc-cccc-cccc"]),
    )
    found = {f.vulnerability: (f.fixed_in, f.aliases) for f in assess(*purls("pkg:npm/gate@1.0.0")).findings}
    assert found == {
        FLAW: ("2.0.0", ("GHSA-aaaa-aaaa-aaaa",)),
        OTHER: ("3.0.0", ("GHSA-bbbb-bbbb-bbbb",)),
        "GHSA-cccc-cccc-cccc": ("2.0.0", ("ADV-3",)),
    }


def test_an_advisory_is_no_finding_once_withdrawn_or_its_cve_is_rejected(load, assess):
    load(
        nvd(cve(FLAW, vulnStatus="Rejected")),
        osv("ADV-1", "npm", "gate", ("0", "2.0.0"), aliases=[FLAW]),
        osv("ADV-2", "npm", "gate", ("0", "2.0.0"), withdrawn=days_ago(1) + "Z"),
    )
    assert assess(*purls("pkg:npm/gate@1.0.0")).findings == []


def test_a_name_alone_is_never_a_firm_match(load, assess):
    load(nvd(cve(FLAW, match("a:acmedb:acmedb", before="99"))))
    result = assess(*purls("pkg:maven/org.acme/acmedb@42.3", "pkg:maven/org.acmedb/acmedb@42.4"))
    assert [(f.version, f.verdict) for f in result.findings] == [("42.4", P)]
    assert (result.plan, kinds(result)) == ([], ["uncovered"] * 2)
    load(osv("ADV-1", "Maven", "org.other:thing", ("0", "1")))
    result = assess(*purls("pkg:maven/org.acmedb/acmedb@42.4"))
    assert (result.findings, kinds(result)) == ([], [])


def test_a_stated_cpe_counts_beside_the_purl(load, assess):
    load(nvd(cve(FLAW, match("a:acme:log", before="2.15"))), osv("ADV-1", "Maven", "acme:log-core", ("0", "2.17")))
    result = assess({"purl": "pkg:maven/acme/log-core@2.14", "cpe": cpe("a:acme:log:2.14")})
    assert [(step.fixed_in, len(step.vulnerabilities)) for step in result.plan] == [("2.17", 2)]


UPSTREAM = nvd(cve(FLAW, match("a:openssl:openssl", since="3.0.0", before="3.0.12")))
DEBIAN = osv("DEBIAN-" + FLAW, "Debian:12", "openssl", ("0", "3.0.11-1~deb12u2"), upstream=[FLAW])
OPENSSL_ROWS = [
    lambda v: {"purl": f"pkg:deb/debian/openssl@{v}?distro=debian-12"},
    lambda v: {"purl": f"pkg:deb/debian/libssl3@{v}?distro=debian-12&upstream=openssl"},
    lambda v: {"purl": f"pkg:deb/debian/openssl@{v}"},
    lambda v: {"product": "OpenSSL", "version": v, "os": "Debian 12"},
]


@pytest.mark.parametrize("row", OPENSSL_ROWS)
def test_a_distributions_fix_stands_over_upstreams_range(load, assess, row):
    load(UPSTREAM, DEBIAN)
    result = assess(row("3.0.11-1~deb12u2"), row("3.0.11-1~deb12u1"))
    assert [(f.version, f.verdict, f.fixed_in) for f in result.findings] == [
        ("3.0.11-1~deb12u1", A, "3.0.11-1~deb12u2")
    ]
    (cleared,) = result.cleared
    assert cleared.version == "3.0.11-1~deb12u2"
    assert "debian:12" in cleared.reason


@pytest.mark.parametrize("row", OPENSSL_ROWS)
def test_without_the_distributions_advisories_a_fix_may_be_backported(load, assess, row):
    load(UPSTREAM)
    result = assess(row("3.0.11-1~deb12u2"))
    (finding,) = result.findings
    assert (finding.verdict, result.plan) == (P, [])
    assert "may be backported" in finding.why_matched
    assert "uncovered" in kinds(result)


def test_an_unknown_source_or_an_uncovered_release_is_unchecked(load, assess):
    load(DEBIAN)
    assert kinds(assess(*purls("pkg:deb/debian/libssl3@3.0.9-1?distro=debian-12"))) == ["unknown-source"]
    assert kinds(assess(*purls("pkg:deb/debian/libz1@1.2-1?distro=debian-12&upstream=zlib"))) == []
    older = assess(*purls("pkg:deb/debian/openssl@1.1.1-1?distro=debian-11"))
    assert (older.findings, kinds(older)) == ([], ["uncovered"])


def test_architectures_are_one_component(load, assess):
    load(DEBIAN)
    result = assess(
        *purls(*(f"pkg:deb/debian/openssl@3.0.9-1?arch={arch}&distro=debian-12" for arch in ("amd64", "i386")))
    )
    assert (len(result.findings), len(result.plan), result.assets[0].components) == (1, 1, 1)


def test_a_missing_epoch_is_not_zero(load, verdicts):
    load(osv("RHSA-2099:1", "Red Hat:enterprise_linux:9::baseos", "openssl", ("0", "1:3.0.7-25.el9"), upstream=[FLAW]))
    texts = ("3.0.7-25.el9", "3.0.7-24.el9", "3.0.7-25.el9?epoch=1", "9.0-1.el9?epoch=0")
    assert verdicts(FLAW, *purls(*(f"pkg:rpm/redhat/openssl@{text}" for text in texts))) == [None, A, None, A]


def test_parallel_streams_are_judged_by_their_own_fix(load, verdicts):
    fixes = ("1:18.19.1-1.el9", "1:20.11.1-1.el9")
    load(
        *(osv(f"RLSA-2099:{n}", "Rocky Linux:9", "nodejs", ("0", fix), upstream=[FLAW]) for n, fix in enumerate(fixes))
    )
    rows = purls(*(f"pkg:rpm/rocky/nodejs@{v}-1.el9?distro=rocky-9" for v in ("18.19.0", "18.19.1", "20.11.0")))
    assert verdicts(FLAW, *rows) == [A, None, A]


def test_kernel_flaws_on_header_packages_stay_out_of_the_plan(load, assess):
    load(osv("DEBIAN-" + FLAW, "Debian:12", "linux", ("0", "6.1.90-1"), upstream=[FLAW]))
    names = ("linux-libc-dev", "linux-headers-6.1.0-9-amd64", "linux-image-6.1.0-9-amd64")
    result = assess(*purls(*(f"pkg:deb/debian/{name}@6.1.27-1?distro=debian-12&upstream=linux" for name in names)))
    assert [step.component for step in result.plan] == [names[2]]
    assert {system.component for system in result.systems} == set(names[:2])


def test_checked_packages_take_the_place_of_their_systems_name(load, assess):
    load(DEBIAN, nvd(cve(OTHER, match("o:debian:debian_linux:12.0"))))
    result = assess({"purl": "pkg:deb/debian/openssl@3.0.11-1~deb12u2", "os": "Debian 12"})
    assert (result.findings, result.systems, kinds(result)) == ([], [], [])


def trivy(tmp_path, *found):
    flaws = [
        {"VulnerabilityID": id, "PkgName": "gate", "InstalledVersion": "1.0.0", "FixedVersion": fix, "Severity": "HIGH"}
        for id, fix in found
    ]
    results = [{"Target": "package-lock.json", "Class": "lang-pkgs", "Type": "npm", "Vulnerabilities": flaws}]
    return made.write(tmp_path / "trivy.json", {"SchemaVersion": 2, "ArtifactName": "shop", "Results": results})


def test_a_scanners_findings_are_kept_marked_and_joined_with_ours(load, loom, tmp_path):
    load(
        osv("GHSA-aaaa-aaaa-aaaa", "npm", "gate", ("0", "1.2.0"), aliases=[FLAW]),
        osv("ADV-2", "npm", "gate", ("0", "1.1.0")),
        nvd(cve("CVE-2099-0003", vulnStatus="Rejected")),
    )
    report = trivy(tmp_path, ("GHSA-aaaa-aaaa-aaaa", "1.2.0"), (OTHER, "0.9.1, 1.4.0, 2.0.1"), ("CVE-2099-0003", ""))
    result = loom.assess(report)
    assert {f.vulnerability: (f.sources, f.scanner, f.fixed_in) for f in result.findings} == {
        FLAW: (("osv", "Trivy"), "Trivy", "1.2.0"),
        OTHER: (("Trivy",), "Trivy", "1.4.0"),
        "ADV-2": (("osv",), None, "1.1.0"),
    }
    assert [step.fixed_in for step in result.plan] == ["1.4.0"]
    assert [cleared.vulnerability for cleared in result.cleared] == ["CVE-2099-0003"]


def test_a_scanners_findings_need_no_graph(loom, tmp_path):
    (finding,) = loom.assess(trivy(tmp_path, (FLAW, "1.2.0"))).findings
    assert (finding.verdict, finding.severity, finding.epss) == (A, "high", None)


def test_a_signed_kernel_has_the_kernels_flaws(load, verdicts):
    load(osv("DEBIAN-" + FLAW, "Debian:12", "linux", ("0", "6.1.76-1"), upstream=[FLAW]))
    purl = "pkg:deb/debian/linux-image-6.1.0-13-amd64@{}?distro=debian-12&upstream=linux-signed-amd64"
    assert verdicts(FLAW, *purls(purl.format("6.1.55-1"), purl.format("6.1.76-1"))) == [A, None]


def test_an_extended_support_fix_clears_its_own_stream(load, verdicts):
    streams = {"enterprise_linux:9": "0:2.34-60.el9_2.7", "rhel_eus:9.0": "0:2.34-28.el9_0.4"}
    load(
        *(
            osv(f"RHSA-2099:{n}", f"Red Hat:{s}::baseos", "glibc", ("0", fix), upstream=[FLAW])
            for n, (s, fix) in enumerate(streams.items())
        )
    )
    assert verdicts(FLAW, *purls(*(f"pkg:rpm/redhat/glibc@2.34-28.el9_0.{n}" for n in (3, 4)))) == [A, None]


def test_a_table_may_give_the_revision_and_the_source_apart(load, verdicts):
    load(DEBIAN, osv("RLSA-2099:1", "Rocky Linux:9", "glibc", ("0", "0:2.34-83.el9"), upstream=[FLAW]))
    rpms = [
        {"product": "glibc", "version": "2.34", "release": r, "os": "Rocky Linux 9.2"} for r in ("60.el9", "100.el9")
    ]
    deb = {"product": "libssl3", "version": "3.0.11-1~deb12u1", "source": "openssl", "os": "Debian 12"}
    assert verdicts(FLAW, *rpms, deb) == [A, None, A]
