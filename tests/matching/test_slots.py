"""Answers shared between a product's versions must be those that each version gets alone."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import made
from threatloom import Threatloom
from threatloom.assess import asking

number = st.integers(0, 3)
version = st.builds("{}.{}.{}{}".format, st.integers(1, 3), number, number, st.sampled_from(["", "", "-h1", "-h2"]))
bounds = st.one_of(
    st.fixed_dictionaries({"before": version}, optional={"since": version}),
    st.fixed_dictionaries({"through": version}, optional={"after": version}),
)
product = st.sampled_from(["a:acme:gate", "o:paloaltonetworks:pan-os"])


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    product,
    st.lists(st.lists(bounds | version, min_size=1, max_size=4), min_size=4, max_size=8),
    st.sets(version, min_size=25),
)
def test_sharing_changes_no_finding(tmp_path_factory, monkeypatch, name, flaws, installed):
    folder = tmp_path_factory.mktemp("slots")
    records = [
        made.cve(
            f"CVE-2099-100{n}",
            *(made.match(f"{name}:{s}") if isinstance(s, str) else made.match(name, **s) for s in spans),
        )
        for n, spans in enumerate(flaws)
    ]
    loom = Threatloom(folder / "graph.db")
    loom.sync([made.write(folder / "nvd", made.nvd(*records)), made.write(folder / "kev", made.kev("CVE-2099-1000"))])
    inventory = made.table(folder / "rows.csv", *({"cpe": made.cpe(f"{name}:{each}")} for each in sorted(installed)))
    results = []
    for threshold in (0, len(installed)):
        monkeypatch.setattr(asking, "VERSIONS_BEFORE_SLOTS", threshold)
        results.append(loom.assess(inventory))
    assert (results[0].findings, results[0].plan) == (results[1].findings, results[1].plan)
