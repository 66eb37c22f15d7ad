"""Names as people and CNAs write them, reduced to keys on which different spellings of one thing meet."""

import re
from functools import lru_cache

_WORD = re.compile(r"[^\W_]+[+#]*")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_CORPORATE = frozenset(
    """ab ag and bv co com communications company corp corporation foundation gmbh group inc incorporated labs limited
    llc ltd networks org project sa se software systems team technologies technology the""".split()  # noqa: SIM905
)
_WINDOWS_NOISE = re.compile(
    r" version| edition| server core installation| service pack \d| for \w+ (?:based|bit) systems?"
)
_SAME_VENDOR = {"allenbradley": "rockwellautomation", "rockwell": "rockwellautomation"}
# CNAs and people name these differently from CPE.
_SAME_PRODUCT = {
    "apache:httpd": "apache:httpserver",
    "apache:apache": "apache:httpserver",
    "apache:log4j2": "apache:log4j",
    "android:android": "google:android",
    "apple:iosandipados": "apple:iphoneos",
    "apple:osx": "apple:macos",
    "apple:macosx": "apple:macos",
    "apple:ios": "apple:iphoneos",
    "canonical:ubuntu": "canonical:ubuntulinux",
    "cisco:adaptivesecurityapplianceasa": "cisco:adaptivesecurityappliance",
    "cisco:securefirewalladaptivesecurityapplianceasa": "cisco:adaptivesecurityappliance",
    "cisco:securefirewallthreatdefenseftd": "cisco:firepowerthreatdefense",
    "cisco:asa": "cisco:adaptivesecurityappliance",
    "cisco:ftd": "cisco:firepowerthreatdefense",
    "citrix:adc": "citrix:applicationdeliverycontroller",
    "citrix:netscaler": "citrix:applicationdeliverycontroller",
    "citrix:netscaleradc": "citrix:applicationdeliverycontroller",
    "citrix:netscalerapplicationdeliverycontroller": "citrix:applicationdeliverycontroller",
    "citrix:netscalergateway": "citrix:gateway",
    "cloud:netscaleradc": "citrix:applicationdeliverycontroller",
    "cloud:netscalergateway": "citrix:gateway",
    "debian:debian": "debian:linux",
    "debian:gnulinux": "debian:linux",
    "fortinet:fortigate": "fortinet:fortios",
    "igorsysoev:nginx": "f5:nginx",
    "juniper:junosos": "juniper:junos",
    "juniper:junososevolved": "juniper:junosevolved",
    "linux:linux": "linux:kernel",
    "microsoft:iis": "microsoft:internetinformationservices",
    "microsoft:internetinformationserver": "microsoft:internetinformationservices",
    "mozilla:firefoxesr": "mozilla:firefox",
    "mysql:mysql": "oracle:mysql",
    "netscaler:adc": "citrix:applicationdeliverycontroller",
    "netscaler:gateway": "citrix:gateway",
    "nginx:nginx": "f5:nginx",
    "oracle:java": "oracle:jre",
    "oracle:javase": "oracle:jdk",
    "oracle:solarisoperatingsystem": "oracle:solaris",
    "oracle:mysqlserver": "oracle:mysql",
    "redhat:datagrid": "redhat:jbossdatagrid",
    "redhat:jbosseap": "redhat:jbossenterpriseapplicationplatform",
    "redhat:rhel": "redhat:enterpriselinux",
    "ruby:onrails": "rubyonrails:rails",
    "rubyonrails:rubyonrails": "rubyonrails:rails",
    "rails:rails": "rubyonrails:rails",
    "rails:rubyonrails": "rubyonrails:rails",
    "siemens:tiaportal": "siemens:totallyintegratedautomationportal",
    "siemens:totallyintegratedautomationportaltiaportal": "siemens:totallyintegratedautomationportal",
    "winrar:winrar": "rarlab:winrar",
    "spring:framework": "vmware:springframework",
    "pivotal:springframework": "vmware:springframework",
    "springsource:springframework": "vmware:springframework",
    "adobe:reader": "adobe:acrobatreader",
    "elasticsearch:elasticsearch": "elastic:elasticsearch",
    "sun:jdk": "oracle:jdk",
    "sun:jre": "oracle:jre",
}


def words(name: str) -> list[str]:
    return _WORD.findall(name.casefold())


def spaced(text: str) -> str:
    """Text in a script without spaces, with each character made a word; "" for any other text."""
    return _UNSPACED.sub(r" \g<0> ", text) if not text.isascii() and _UNSPACED.search(text) else ""


def fold(name: str) -> str:
    """A name without letter case, spaces or punctuation."""
    return "".join(words(name))


@lru_cache(maxsize=100_000)
def vendor_key(vendor: str) -> str:
    """ "Apache Software Foundation" is "apache", and "Palo Alto Networks" and "paloaltonetworks" are "paloalto"."""
    parts = words(vendor)
    first = parts[:1] if parts and len(parts[0]) == 2 else []  # the "SA" of SA-Exim is no legal form
    kept = "".join(first + [part for part in parts[len(first) :] if part not in _CORPORATE]) or "".join(parts)
    return _SAME_VENDOR.get(kept) or kept.removesuffix("networks").removesuffix("project") or kept


@lru_cache(maxsize=100_000)
def product_key(vendor: str, product: str) -> str:
    """One key for "Apache Software Foundation", "Apache Tomcat" and for CPE's apache:tomcat."""
    maker = vendor_key(vendor)
    parts = words(product)
    prefix = ""
    for count, part in enumerate(parts[:-1], 1):
        prefix += part
        if prefix == maker:
            parts = parts[count + (parts[count] == "networks" and count + 1 < len(parts)) :]
            break
    if maker == "microsoft" and parts[:2] == ["exchange", "server"] and "".join(parts[2:3]).isdigit():
        del parts[2:]  # Microsoft names each cumulative update as a product, and its builds tell them apart
    if maker == "siemens" and len(parts) > 1 and parts[0] == "simatic":
        del parts[0]  # a brand, which NVD and people give or leave off at will
    if len(parts) > 1 and parts[-1] in ("software", "firmware"):
        parts.pop()
    if maker == "microsoft" and parts[:1] == ["windows"]:
        parts = _WINDOWS_NOISE.sub("", " ".join(parts)).split()
    key = f"{maker}:{''.join(parts)}"
    return _SAME_PRODUCT.get(key, key)


def usual_key(name: str) -> str | None:
    """The product that a well-known other name, such as "httpd" or "FortiGate", stands for without its vendor."""
    folded = fold(name)
    meant = {key for other, key in _SAME_PRODUCT.items() if other.partition(":")[2] == folded}
    return meant.pop() if len(meant) == 1 and folded not in ("ios", "gateway", "linux") else None


def key_of_product(product_id: str) -> str:
    vendor, _, product = product_id.partition(":")
    return product_key(vendor, product)


def node_keys(node_id: str, kind: str) -> set[str]:
    """The keys under which a node with no record of its own is found: with its maker, then without."""
    if kind == "product":
        key = key_of_product(node_id)
        return {key, key.partition(":")[2], fold(node_id.partition(":")[2])} - {""}
    if kind == "package":
        path = node_id.partition("/")[2].replace("%40", "")
        return {fold(path), fold(path.rpartition("/")[2])} - {""}
    if kind == "vendor":
        return {vendor_key(node_id)} - {""}
    return {fold(node_id)} if kind == "advisory" else set()


def typed_keys(name: str) -> list[str]:
    """The product keys that a name such as "Apache Tomcat" may mean, with its vendor in its first words."""
    parts = words(name)[:16]
    splits = [product_key(" ".join(parts[:count]), " ".join(parts[count:])) for count in range(1, min(len(parts), 5))]
    return list(dict.fromkeys([*splits, product_key(name, name)]))
