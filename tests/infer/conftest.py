import pytest

from made import cve, match, nvd

GATE = "SQL injection in Acme Gate {} allows remote attackers to execute arbitrary SQL commands via the {} parameter."


@pytest.fixture
def gate_history():
    """Enough of NVD's own records for Acme Gate to be a known product."""
    return [
        cve(
            f"CVE-2030-100{n}",
            match("a:acme:gate", before="1.5"),
            cwes=["CWE-89"],
            text=GATE.format("before 1.5", name),
        )
        for n, name in enumerate(("user", "page", "sort", "query"))
    ]


@pytest.fixture
def bare():
    """A CVE as MITRE publishes many: a description, and nothing else."""

    def bare(number=9000, versions="2.0 before 2.4", text=None, **more):
        return cve(
            f"CVE-2030-{number}", text=GATE.format(versions, "id") if text is None else text, vector=None, **more
        )

    return bare


@pytest.fixture
def gap(load, gate_history, bare):
    load(nvd(*gate_history, bare()))
    return "CVE-2030-9000"
