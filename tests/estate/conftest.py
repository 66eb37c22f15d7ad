import itertools
import json
from datetime import datetime

import pytest

import made
from made import cve, match


class Scans:
    """Writes inventories into one folder."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def table(self, file, *rows):
        return made.table(self.folder / file, *rows)

    def sbom(self, file, name, *purls, age=0, **subject):
        metadata = {"timestamp": made.days_ago(age) + "Z", "component": {"type": "application", "name": name} | subject}
        components = [{"name": purl.rpartition("/")[2].partition("@")[0], "purl": purl} for purl in purls]
        bom = {"bomFormat": "CycloneDX", "specVersion": "1.6", "metadata": metadata, "components": components}
        return made.write(self.folder / file, bom)

    def image(self, file, name, *purls, **more):
        return self.sbom(file, name, *purls, type="container", **more)

    def nessus(self, file, *names, address="", gate="2.3", plugins=(), age=0, credentialed=True):
        """One host that runs Acme Gate."""
        tags = {
            "host-ip": address,
            "host-fqdn": names[-1] if names else "",
            "HOST_START_TIMESTAMP": _seconds(age),
            "Credentialed_Scan": str(credentialed).lower(),
            "cpe-0": f"cpe:/a:acme:gate:{gate}" if gate else "cpe:/a:acme:other:1",
        }
        properties = "".join(f'<tag name="{name}">{text}</tag>' for name, text in tags.items())
        items = "".join(
            f'<ReportItem port="22" svc_name="ssh" severity="2" pluginID="{plugin}" pluginName="Weak cipher">'
            "<solution>Turn the cipher off.</solution></ReportItem>"
            for plugin in plugins
        )
        host = f'<ReportHost name="{(*names, address)[0]}"><HostProperties>{properties}</HostProperties>{items}'
        report = f"<NessusClientData_v2><Report>{host}</ReportHost></Report></NessusClientData_v2>"
        return made.write(self.folder / file, report)

    def nmap(self, file, name, *addresses, age=0, gate="2.3"):
        host = "".join(f'<address addr="{address}" addrtype="ipv4"/>' for address in addresses)
        host += f'<hostnames><hostname name="{name}"/></hostnames>' if name else ""
        service = f'<service name="http" product="Gate" version="{gate}" method="probed" conf="10">'
        port = f'<port portid="80"><state state="open"/>{service}<cpe>cpe:/a:acme:gate:{gate}</cpe></service></port>'
        body = f'<host starttime="{_seconds(age)}"><status state="up"/>{host}<ports>{port}</ports></host>'
        return made.write(self.folder / file, f'<nmaprun scanner="nmap" start="{_seconds(age)}">{body}</nmaprun>')

    def grype(self, file, image, *flaws):
        """Each flaw is an id and an npm package at version 1.0.0."""
        matches = [
            {
                "vulnerability": {"id": flaw, "severity": "Low"},
                "artifact": {"name": name, "version": "1.0.0", "type": "npm", "purl": f"pkg:npm/{name}@1.0.0"},
            }
            for flaw, name in flaws
        ]
        source = {"type": "image", "target": {"userInput": image, "repoDigests": ["shop@sha256:abc123"]}}
        return made.write(self.folder / file, {"matches": matches, "source": source, "descriptor": {"name": "grype"}})


def _seconds(age):
    return int(datetime.fromisoformat(made.days_ago(age) + "Z").timestamp())


@pytest.fixture
def new_scans(tmp_path):
    numbers = itertools.count()
    return lambda: Scans(tmp_path / f"scans{next(numbers)}")


@pytest.fixture
def scans(new_scans):
    return new_scans()


@pytest.fixture
def feeds(load):
    """A function that loads every feed, up to date.

    Acme Gate before 2.4 has CVE-2099-0001, npm's pad before 2.0.0 has 0002, and trim before 1.0.5 has 0003.
    """

    def load_all(exploited=(), **kev):
        record = {"cveId": "CVE-2099-9000", "state": "PUBLISHED", "dateUpdated": made.days_ago(1) + "Z"}
        return load(
            made.nvd(
                cve("CVE-2099-0001", match("a:acme:gate", before="2.4")),
                cve("CVE-2099-0002", vector=made.MEDIUM),
                cve("CVE-2099-0003"),
                cve("CVE-2099-0004", match("a:acme:other", before="0.5")),
            ),
            {"dataType": "CVE_RECORD", "dataVersion": "5.1", "cveMetadata": record, "containers": {"cna": {}}},
            made.osv("GHSA-2222-2222-2222", "npm", "pad", ("0", "2.0.0"), aliases=["CVE-2099-0002"]),
            made.osv("GHSA-3333-3333-3333", "npm", "trim", ("0", "1.0.5"), aliases=["CVE-2099-0003"]),
            made.kev("CVE-2099-9000", *exploited, **kev),
            made.epss({"CVE-2099-0001": 0.5}),
        )

    return load_all


@pytest.fixture
def graph(feeds):
    feeds()


@pytest.fixture
def saved(cli, tmp_path):
    """Assess to a JSON file. With `age`, it reads as if that was so many days ago."""
    numbers = itertools.count()

    def save(*arguments, age=0):
        status, out, err = cli("assess", *arguments, "--format", "json")
        assert status == 0, err
        today, then = made.days_ago(0)[:10], made.days_ago(age)[:10]
        for field in ('"generated": ', '"first_seen":'):
            out = out.replace(f'{field}"{today}', f'{field}"{then}')
        assert json.loads(out)["generated"].startswith(then)
        return made.write(tmp_path / f"baseline{next(numbers)}.json", out)

    return save
