import pytest

import made


def verdicts(result):
    return [finding.verdict for finding in result.findings]


def row(product, version, vendor="Acme"):
    return {"vendor": vendor, "product": product, "version": version}


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (row("VOLTA R7-200 CPU", "V4.4"), ["affected"]),
        (row("volta r7 200 cpu", "4.4.9", "ACME GmbH"), ["affected"]),
        (row("R7-200 CPU 214C", "4.4"), ["affected"]),
        (row("Acme VOLTA R7-200 CPU", "4.4", ""), ["affected"]),
        (row("6AB7214-1AG40-0XB0", "4.4", ""), ["affected"]),
        (row("VOLTA R7-200", "4.4"), ["possible"]),
        (row("VOLTA R7-200 CPU", "V4.5"), []),
        (row("VOLTA R7-300 CPU", "V4.4"), []),
        (row("VOLTA R7-200 CPU", "V4.4", "Other"), []),
    ],
)
def test_names_as_people_type_them(csaf, load, assess, typed, expected):
    name = "VOLTA R7-200 CPU family (incl. RUGGED variants)"
    load(csaf.advisory(name, "All versions < V4.5", model_numbers=["6AB7 214-1AG40-0XB0"]))
    result = assess(typed)
    assert verdicts(result) == expected
    if expected == ["affected"]:
        assert "ACME-SA-1" in result.findings[0].why_matched
        assert [step.fixed_in for step in result.plan] == ["V4.5"]
        assert [gap for gap in result.unchecked if gap.asset] == []


@pytest.mark.parametrize(
    ("version", "expected"),
    [("8.1 Update 4", ["affected"]), ("V8.1", ["affected"]), ("8.1 Upd 5", []), ("8.1 SP1", []), ("8.0", [])],
)
def test_a_release_in_the_name_starts_the_range(csaf, load, assess, version, expected):
    load(csaf.advisory("Volta Studio V8.1", "< V8.1 Upd5"))
    assert verdicts(assess(row("Volta Studio", version))) == expected


def test_the_fix_comes_from_the_remedy_where_the_range_has_none(csaf, load, assess):
    load(csaf.advisory("Relay", "<= 2.4", "Acme recommends upgrading to version 2.6."))
    assert [step.fixed_in for step in assess(row("Relay", "2.4")).plan] == ["2.6"]


@pytest.mark.parametrize("versions", ["< 3 (if the modem is fitted)", "units shipped before May"])
def test_what_cannot_be_checked_is_possible(csaf, load, assess, versions):
    load(csaf.advisory("Relay", versions))
    assert verdicts(assess(row("Relay", "2.4"))) == ["possible"]


def test_firmware_is_found_by_its_device(csaf, load, assess):
    tree = csaf.tree("Firmware", "<2.0")
    tree["branches"][0]["branches"].append(csaf.leaf("product_name", "RX-9"))
    tree["relationships"] = [
        {
            "category": "installed_on",
            "full_product_name": {"name": "Firmware on RX-9", "product_id": "both"},
            "product_reference": "<2.0",
            "relates_to_product_reference": "RX-9",
        }
    ]
    load(csaf.document(tree, {"known_affected": ["both"]}))
    assert [finding.version for finding in assess(row("RX-9", "1.9"), row("RX-9", "2.0")).findings] == ["1.9"]


@pytest.mark.parametrize(("publisher", "left"), [("Acme", ["2.0"]), ("Bystander", ["2.0", "2.1"])])
def test_only_the_maker_clears_and_only_the_version_named(csaf, load, assess, publisher, left):
    by = {"name": publisher, "category": "vendor"}
    load(
        made.nvd(made.cve(csaf.flaw, made.match("a:acme:relay", before="3"))),
        csaf.document(csaf.tree("Relay", "2.1"), {"known_not_affected": ["2.1"]}, publisher=by),
    )
    result = assess(row("Relay", "2.0"), row("Relay", "2.1"))
    assert sorted(finding.version for finding in result.findings) == left
    assert len(result.cleared) == 2 - len(left)


def test_a_cna_clears_nothing(csaf, load, assess):
    spared = made.cna("Acme", "Relay", defaultStatus="unaffected")
    affected = [spared, made.cna("Acme", "Gate", {"version": "1.0"})]
    load(
        made.nvd(made.cve(csaf.flaw, made.match("a:acme:relay", before="3"), affected=affected)),
        csaf.advisory("Gate", "1.0"),
    )
    assert verdicts(assess(row("Relay", "2.0"))) == ["affected"]


def test_a_word_on_one_flaw_is_no_check_of_a_product(csaf, load, assess):
    load(csaf.document(csaf.tree("Relay", "2.1"), {"known_not_affected": ["2.1"]}))
    assert [gap.kind for gap in assess(row("Relay", "2.1")).unchecked if gap.asset] == ["uncovered"]


def test_an_advisorys_name_hides_no_other_feeds_flaws(csaf, load, assess):
    load(made.nvd(made.cve("CVE-2031-2002", made.match("a:acme:relay", before="3"))), csaf.advisory("Relay 9", "<3"))
    assert {f.vulnerability for f in assess(row("Relay 9", "2.0")).findings} == {csaf.flaw, "CVE-2031-2002"}


def test_a_familys_fix_does_not_clear_a_model_with_a_like_name(csaf, load, assess):
    load(
        made.nvd(made.cve(csaf.flaw, made.match("a:acme:x200_irt", before="3"))),
        csaf.document(csaf.tree("X-200 family", "2.1"), {"fixed": ["2.1"]}),
    )
    assert verdicts(assess(row("X200 IRT", "2.1"))) == ["affected"]


@pytest.mark.parametrize(
    ("listed", "versions", "typed", "expected"),
    [
        ("Relay 5570", "20-33", row("Relay 5570", "32.011"), ["affected"]),
        ("Relay 5570", "20-33", row("Relay 5570", "33.005"), ["possible"]),
        ("Relay 5570", "20-33", row("Relay 5570", "33.011"), []),
        ("Relay 5570", "20-33", row("Relay 5570", "19.1"), []),
        ("Relay 5570", "20-33", row("Relay 5570 L3", "32.011"), ["possible"]),
        ("Great Plant Studio (GP Studio) V9", "< V9 Update 2", row("GP Studio", "V9 Update 1"), ["affected"]),
        ("Great Plant Studio (GP Studio) V9", "< V9 Update 2", row("GP Studio V9", "Update 1"), ["affected"]),
        ("Panel (GP Studio) V9", "< V9 Update 2", row("GP Studio", "V9 Update 1"), []),
    ],
)
def test_loose_names_and_bounds(csaf, load, assess, listed, versions, typed, expected):
    load(csaf.advisory(listed, versions, "Apply firmware v33.011 or later."))
    assert verdicts(assess(typed)) == expected
