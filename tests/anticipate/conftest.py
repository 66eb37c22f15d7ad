import pytest

import made
from anticipate import made_flows


@pytest.fixture
def attack(load, loom):
    load(made_flows.attack(), made_flows.mobile())
    return loom


@pytest.fixture
def drawn(tmp_path):
    """Save a flow of techniques in a row."""
    return lambda name, *steps, **more: made.write(
        tmp_path / "flows" / f"{name}.afb", made_flows.afb(name, steps, **more)
    )
