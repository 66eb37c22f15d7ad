import pytest

import made
from chained import FULL
from threatloom.assess.chains.listening import listener_of

WINDOWS, OPENSSH, BOX = "o:microsoft:windows_server_2019", "a:openbsd:openssh", "a:acme:box"
WSUS = "A flaw in Windows Server Update Service lets attackers execute code."


@pytest.fixture
def assessed(load, loom, tmp_path):
    """One asset that faces the internet, with one product that has one flaw."""

    def assess(product, text, rule="dmz", config="{}"):
        vector = f"CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/{FULL}"
        before, version = ("10.0.17763.2000", "10.0.17763.1000") if product == WINDOWS else ("2.0", "1.0")
        load(made.nvd(made.cve("CVE-2099-0001", made.match(product, before=before), vector=vector, text=text)))
        host = f"{{name: host, zone: dmz, software: '{made.cpe(f'{product}:{version}')}', config: {config}}}"
        result = loom.assess(made.write(tmp_path / "network.yaml", f"assets: [{host}]\nreach: {{internet: '{rule}'}}"))
        assert len(result.findings) == 1
        return result

    return assess


@pytest.mark.parametrize(
    ("product", "text", "rule", "is_open"),
    [
        (OPENSSH, "The ssh-agent lets attackers execute code.", "dmz", False),
        (OPENSSH, "The sshd lets a malicious SSH client execute code.", "dmz", True),
        (WINDOWS, "An overflow in Remote Desktop Client lets attackers execute code.", "dmz", False),
        (WINDOWS, WSUS, "dmz:389,445", False),
        (WINDOWS, WSUS, "dmz:8530", True),
        (WINDOWS, "Windows LDAP Remote Code Execution Vulnerability", "dmz:443", False),
        (WINDOWS, "Windows LDAP Remote Code Execution Vulnerability", "dmz:389", True),
        (WINDOWS, "HTTP Protocol Stack Remote Code Execution Vulnerability", "dmz:445", False),
        (WINDOWS, "Windows Remote Desktop Gateway Remote Code Execution Vulnerability", "dmz:443", True),
        (WINDOWS, "Windows TCP/IP Remote Code Execution Vulnerability", "dmz:443", True),
        (BOX, "The page for SMB settings allows command injection.", "dmz:443", True),
    ],
)
def test_a_flaw_is_open_only_where_its_service_listens(assessed, product, text, rule, is_open):
    result = assessed(product, text, rule)
    assert (bool(result.chains), result.surface[0].surface > 0) == (is_open, is_open)


def test_an_optional_role_is_a_prerequisite(assessed):
    (setting,) = assessed(WINDOWS, WSUS).chains[0].steps[0].conditions.settings
    assert (setting.name, setting.state, setting.basis) == ("WSUS", "unknown", "inferred")
    result = assessed(WINDOWS, WSUS, config="{wsus: off}")
    assert (result.chains, result.network.ruled_out[0].reason) == ([], "it needs WSUS enabled")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("curl", "client"),
        ("gcc-8-base", "client"),
        ("libpq-dev", "client"),
        ("libcurl4", "shared"),
        ("gitea", "shared"),
    ],
)
def test_a_command_listens_on_nothing(name, kind):
    assert listener_of(f"pkg:deb/debian/{name}", name, frozenset()).kind == kind
