import pytest


@pytest.fixture
def verdicts(assess):
    """For rows that are each an asset of their own, the verdict on one flaw: None where there is no finding."""

    def verdicts(flaw, *rows):
        result = assess(*({"asset": f"host-{number}"} | row for number, row in enumerate(rows)))
        found = {f.asset: f.verdict for f in result.findings if f.vulnerability == flaw}
        return [found.get(f"host-{number}") for number in range(len(rows))]

    return verdicts
