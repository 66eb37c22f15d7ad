"""Where the feeds are, and what may be shown of an address."""

import os
from urllib.parse import quote

from httpx import URL, InvalidURL

from threatloom.errors import InputError

DEFAULTS = {
    "THREATLOOM_NVD_API_URL": "https://services.nvd.nist.gov/rest/json/cves/2.0",
    "THREATLOOM_NVD_FEEDS_URL": "https://nvd.nist.gov/feeds/json/cve/2.0",
    "THREATLOOM_CVE_LATEST_URL": "https://api.github.com/repos/CVEProject/cvelistV5/releases/latest",
    "THREATLOOM_CVE_RELEASES_URL": "https://github.com/CVEProject/cvelistV5/releases/download",
    "THREATLOOM_KEV_URL": "https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json",
    "THREATLOOM_KEV_MIRROR_URL": (
        "https://raw.githubusercontent.com/cisagov/kev-data/main/known_exploited_vulnerabilities.json"
    ),
    "THREATLOOM_EPSS_URL": "https://epss.empiricalsecurity.com/epss_scores-current.csv.gz",
    "THREATLOOM_CWE_URL": "https://cwe.mitre.org/data/xml/cwec_latest.xml.zip",
    "THREATLOOM_CAPEC_URL": "https://capec.mitre.org/data/xml/capec_latest.xml",
    "THREATLOOM_ATTACK_URL": "https://raw.githubusercontent.com/mitre-attack/attack-stix-data/master",
    "THREATLOOM_OSV_URL": "https://storage.googleapis.com/osv-vulnerabilities",
}


def address(variable: str, *below: str) -> URL:
    """The address that a variable sets, or its default, with the path segments `below` added."""
    url = parse(os.environ.get(variable) or DEFAULTS[variable], variable)
    if not below:
        return url
    folder = url.raw_path.decode().partition("?")[0].rstrip("/")
    return url.copy_with(path="/".join([folder, *(quote(segment, safe=":") for segment in below)]))


def is_overridden(variable: str) -> bool:
    return bool(os.environ.get(variable))


def parse(text: str, what: str) -> URL:
    # The text is never repeated: where it cannot be parsed, a password in it cannot be found and removed.
    fault = InputError(f"{what} is not an http or https address; percent-encode any / ? # or @ in a password")
    try:
        url = URL(text.strip())
    except (InvalidURL, UnicodeError):
        raise fault from None
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise fault
    return url


def public(url: URL) -> str:
    """The address for messages and names: without its user, its password, or a query that may hold a token."""
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


def is_same_host(asked: URL, reached: URL) -> bool:
    """Whether what was meant for `asked` may go to `reached`: the same host and port, and no less secure."""
    return reached.netloc == asked.netloc and reached.scheme in (asked.scheme, "https")
