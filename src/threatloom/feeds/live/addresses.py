"""Where the feeds are, and what may be shown of an address."""

import hashlib
import os
import re
from urllib.parse import quote

from httpx import URL, InvalidURL

from threatloom.errors import DownloadError, InputError

_CORE = {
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
_GITHUB = "https://raw.githubusercontent.com"
_MAPPINGS = "center-for-threat-informed-defense/mappings-explorer"
DEFAULTS = _CORE | {
    "THREATLOOM_EUKEV_URL": f"{_GITHUB}/enisaeu/CNW/main/eukev/eukev.json",
    "THREATLOOM_VULNCHECK_URL": "https://api.vulncheck.com/v3/backup/vulncheck-kev",
    "THREATLOOM_EXPLOITDB_URL": "https://gitlab.com/exploit-database/exploitdb/-/raw/main/files_exploits.csv",
    "THREATLOOM_METASPLOIT_URL": f"{_GITHUB}/rapid7/metasploit-framework/master/db/modules_metadata_base.json",
    "THREATLOOM_NUCLEI_URL": f"{_GITHUB}/projectdiscovery/nuclei-templates/main/cves.json",
    "THREATLOOM_POC_IN_GITHUB_URL": "https://github.com/nomi-sec/PoC-in-GitHub/archive/refs/heads/master.zip",
    "THREATLOOM_ATTACK_MAPPINGS_URL": f"{_GITHUB}/{_MAPPINGS}/main",
    "THREATLOOM_ATTACK_MAPPINGS_TREE_URL": f"https://api.github.com/repos/{_MAPPINGS}/git/trees/main?recursive=1",
    "THREATLOOM_MISP_URL": f"{_GITHUB}/MISP/misp-galaxy/main/clusters",
    "THREATLOOM_CSAF_CISA_URL": "https://www.cisa.gov/sites/default/files/csaf/provider-metadata.json",
    "THREATLOOM_CSAF_REDHAT_URL": "https://access.redhat.com/security/data/csaf/v2/provider-metadata.json",
    "THREATLOOM_CSAF_SIEMENS_URL": "https://cert-portal.siemens.com/productcert/csaf/provider-metadata.json",
    "THREATLOOM_CSAF_MICROSOFT_URL": "https://msrc.microsoft.com/csaf/provider-metadata.json",
    "THREATLOOM_CSAF_CISCO_URL": "https://www.cisco.com/.well-known/csaf/provider-metadata.json",
    "THREATLOOM_CSAF_CERTBUND_URL": "https://wid.cert-bund.de/.well-known/csaf/provider-metadata.json",
}


class OutOfBoundsError(DownloadError):
    """A publisher pointed somewhere that is not followed."""


def variable_of(feed: str) -> str:
    return f"THREATLOOM_{re.sub('[-:]', '_', feed).upper()}_URL"


def address(variable: str, *below: str) -> URL:
    """The address that a variable sets, or its default, with the path segments `below` added."""
    url = parse(os.environ.get(variable) or DEFAULTS[variable], variable)
    if not below:
        return url
    folder = url.raw_path.decode().partition("?")[0].rstrip("/")
    return url.copy_with(path="/".join([folder, *(quote(segment, safe=":") for segment in below)]))


def is_overridden(variable: str) -> bool:
    return bool(os.environ.get(variable))


def is_off_mirror(feed: str) -> bool:
    """Whether the core feeds all come from the user's own addresses, and this one would come from a public host."""
    variable = variable_of(feed)
    is_mirrored = all(is_overridden(core) for core in _CORE if core != "THREATLOOM_KEV_MIRROR_URL")
    return is_mirrored and variable in DEFAULTS and not is_overridden(variable)


def api_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):  # the error of a header that cannot be sent would repeat it
        raise InputError(f"{variable} holds characters that no key has; copy the key again, or unset it")
    return key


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
    return reached.netloc == asked.netloc and is_as_secure(asked, reached)


def is_as_secure(asked: URL, reached: URL) -> bool:
    return reached.scheme in (asked.scheme, "https")


def require_secure(asked: URL, reached: URL) -> None:
    if not is_as_secure(asked, reached):
        raise OutOfBoundsError(f"{public(reached)} is not an https address")


def digest(url: URL) -> str:
    """Stands for an address in file names and cursors, which may hold neither its password nor its token."""
    return hashlib.sha256(str(url.copy_with(userinfo=b"")).encode()).hexdigest()[:32]
