import pytest

import made

LIB = "pkg:maven/org.acme/lib"
RPM = "pkg:rpm/redhat/relay"


@pytest.fixture
def check(loom, tmp_path):
    """Assess an SBOM of one package. `product` is the tail of its own CPE, and `reported` its scanner's finding."""

    def check(package, product="", reported="", **own):
        cpe = {"cpe": f"cpe:/a:redhat:{product}"} if product else {}
        sbom = {
            "bomFormat": "CycloneDX",
            "specVersion": "1.5",
            "metadata": {"component": {"type": "application", "name": "shop"} | cpe | own},
            "components": [{"bom-ref": "it", "type": "library", "purl": package}],
            "vulnerabilities": [{"id": reported, "affects": [{"ref": "it"}]}] if reported else [],
        }
        return loom.assess(made.write(tmp_path / "shop.cdx.json", sbom))

    return check


@pytest.fixture
def upstream(csaf, load):
    load(made.osv("GHSA-aaaa-bbbb-cccc", "Maven", "org.acme:lib", ("0", "3.0"), aliases=[csaf.flaw]))


def outcome(result):
    return "/".join([*(finding.verdict for finding in result.findings), *("cleared" for _ in result.cleared)])


@pytest.mark.parametrize(
    ("version", "product", "expected"),
    [
        ("1.2.3", "", "affected"),
        ("1.2.3", "spark:2.13", "cleared"),
        ("1.2.3", "spark:3.0", "affected"),
        ("1.2.3", "fuse:7", "affected"),
        ("1.2.3.redhat-00001", "", "cleared"),
        ("1.2.3.redhat-00002", "", "affected"),
        ("1.2.3.redhat-00001", "fuse:7", "affected"),
    ],
)
def test_not_affected_holds_only_in_its_product_or_build(csaf, load, upstream, check, version, product, expected):
    load(
        csaf.vex(
            ("known_not_affected", "org.acme/lib", "spark:2"),
            ("known_not_affected", f"{LIB}@1.2.3.redhat-00001", "broker:1"),
            ("known_not_affected", f"{LIB}@1.2.3", "broker:1"),
            ("known_affected", "lib", "fuse:7"),
        )
    )
    result = check(f"{LIB}@{version}", product)
    assert outcome(result) == expected
    assert all("Red Hat" in each.reason and "vulnerable code not present" in each.reason for each in result.cleared)


def test_a_product_takes_the_vendors_next_build(csaf, load, upstream, check):
    load(csaf.vex(("fixed", f"{LIB}@1.2.3.redhat-00002", "spark:2.13")))
    assert [s.fixed_in for s in check(f"{LIB}@1.2.3.redhat-00001", "spark:2.13").plan] == ["1.2.3.redhat-00002"]
    assert outcome(check(f"{LIB}@1.2.3.redhat-00002", "spark:2.13")) == "cleared"
    assert outcome(check(f"{LIB}@1.2.4")) == "affected"


def test_an_image_is_cleared_by_its_digest(csaf, load, upstream, check):
    image = "pkg:oci/shop@sha256:"
    load(csaf.vex(("fixed", image + "ab" * 32, "spark:2")))
    assert outcome(check(f"{LIB}@1.0", purl=image + "ab" * 32)) == "cleared"
    assert outcome(check(f"{LIB}@1.0", purl=image + "cd" * 32)) == "affected"


@pytest.mark.parametrize(
    ("version", "expected", "fix"),
    [
        ("13.9-1.el9_2", "affected", "13.11-1.el9_2"),
        ("13.11-1.el9_2", "cleared", None),
        ("13.10-1.el9_0", "cleared", None),
        ("13.9-1.el9_0", "affected", "13.11-1.el9_2"),
        ("15.1-1.module+el9.2.0+1+a", "affected", "15.3-1.module+el9.2.0+9+b"),
        ("16.0-1.module+el9.3.0+1+a", "possible", "17"),
        ("9.2-1.el7", "cleared", None),
        ("10.1-1.el8", "possible", "17"),
    ],
)
def test_rpm_statements_go_to_their_release(csaf, load, check, version, expected, fix):
    load(
        made.nvd(made.cve(csaf.flaw, made.match("a:relay:relay", before="17"))),
        csaf.vex(
            ("fixed", f"{RPM}@13.11-1.el9_2?arch=src", "enterprise_linux:9::appstream"),
            ("fixed", f"{RPM}@15.3-1.module%2Bel9.2.0%2B9%2Bb?rpmmod=relay:15:9020:b", "enterprise_linux:9::appstream"),
            ("fixed", f"{RPM}@13.10-1.el9_0", "rhel_eus:9.0::appstream"),
            ("known_not_affected", "relay", "enterprise_linux:7"),
            ("known_not_affected", "relay", "openshift:4::el8"),
        ),
    )
    release = version.partition("el")[2][0]
    result = check(f"{RPM}@{version.replace('+', '%2B')}?distro=rhel-{release}")
    assert (outcome(result), next((finding.fixed_in for finding in result.findings), None)) == (expected, fix)
    assert [gap.kind for gap in result.unchecked if gap.component] == ["uncovered"]


@pytest.mark.parametrize("against", ["vendor", "distribution", "scanner"])
def test_a_conflict_leaves_the_finding_open(csaf, load, check, against):
    own = [("known_affected", f"{RPM}@1.0-1.el9", "enterprise_linux:9")] * (against == "vendor")
    load(csaf.vex(("known_not_affected", "relay", "enterprise_linux:9"), *own))
    if against == "distribution":
        ecosystem = "Red Hat:enterprise_linux:9::baseos"
        load(made.osv("RHSA-2031:1", ecosystem, "relay", ("0", "0:1.1-1.el9"), upstream=[csaf.flaw]))
    result = check(f"{RPM}@1.0-1.el9", reported=csaf.flaw * (against == "scanner"))
    assert outcome(result) == "affected"
    assert "although Red Hat Product Security says" in result.findings[0].why_matched


def test_under_investigation_is_possible(csaf, load, check):
    load(csaf.vex(("under_investigation", "relay", "enterprise_linux:9")))
    assert outcome(check(f"{RPM}@1.0-1.el9")) == "possible"


def test_another_publisher_cannot_clear_a_vendors_build(csaf, load, upstream, check):
    statement = ("known_not_affected", f"{LIB}@1.2.3.redhat-00001", "spark:2")
    load(csaf.vex(statement, publisher={"name": "Bystander", "category": "user"}))
    assert outcome(check(f"{LIB}@1.2.3.redhat-00001", "spark:2")) == "affected"
