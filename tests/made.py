"""Small feed files and inventories in the real formats, about made-up flaws."""

import csv
import json
from datetime import UTC, datetime, timedelta

CRITICAL = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"
MEDIUM = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:N/A:N"
_BOUNDS = {
    "since": "versionStartIncluding",
    "after": "versionStartExcluding",
    "before": "versionEndExcluding",
    "through": "versionEndIncluding",
}
_TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)


def days_ago(days):
    return (_TODAY - timedelta(days)).isoformat(timespec="milliseconds")


def cpe(name):
    """Complete "a:acme:gate:2.3"."""
    return "cpe:2.3:" + name + ":*" * (10 - name.count(":"))


def match(name, vulnerable=True, **bounds):
    return {"vulnerable": vulnerable, "criteria": cpe(name)} | {_BOUNDS[key]: value for key, value in bounds.items()}


def cna(vendor, product, *versions, **more):
    """One item of `affected`. A version's status is "affected" unless it says otherwise."""
    return {"vendor": vendor, "product": product, "versions": [{"status": "affected"} | v for v in versions]} | more


def cve(id, *matches, on=(), affected=(), vector=CRITICAL, cwes=(), text="A made-up flaw.", **more):
    """An NVD 2.0 record. `on` are the platforms that `matches` must run on."""
    record = {
        "id": id,
        "sourceIdentifier": "psirt@example.com",
        "published": days_ago(10),
        "lastModified": days_ago(1),
        "vulnStatus": "Analyzed",
        "descriptions": [{"lang": "en", "value": text}],
        "metrics": {
            "cvssMetricV31": [{"source": "nvd@nist.gov", "cvssData": {"vectorString": vector}}] if vector else []
        },
        "weaknesses": [{"description": [{"lang": "en", "value": cwe} for cwe in cwes]}],
    }
    if matches:
        nodes = [{"operator": "OR", "cpeMatch": list(each)} for each in (matches, on) if each]
        record["configurations"] = [{"nodes": nodes} | ({"operator": "AND"} if on else {})]
    if affected:
        record["affected"] = [{"source": "psirt@example.com", "affectedData": list(affected)}]
    return record | more


def nvd(*records):
    return {"format": "NVD_CVE", "version": "2.0", "vulnerabilities": [{"cve": record} for record in records]}


def kev(*ids, released=None, ransomware=(), product="Relay"):
    entries = [
        {
            "cveID": id,
            "vendorProject": "Acme",
            "product": product,
            "vulnerabilityName": f"Acme flaw {id[-4:]}",
            "dateAdded": days_ago(3)[:10],
            "dueDate": days_ago(-18)[:10],
            "knownRansomwareCampaignUse": "Known" if id in ransomware else "Unknown",
        }
        for id in ids
    ]
    return {"catalogVersion": "1", "dateReleased": (released or days_ago(0)) + "Z", "vulnerabilities": entries}


def epss(scores, day=None):
    rows = "".join(f"{id},{score},0.5\n" for id, score in scores.items())
    return f"#model_version:v2026.06.15,score_date:{day or days_ago(0)[:10]}T00:00:00Z\ncve,epss,percentile\n{rows}"


def osv(id, ecosystem, name, *spans, **more):
    """An OSV record. Each span is (introduced, fixed), where fixed may be None."""
    events = [
        event for start, end in spans for event in ({"introduced": start}, {"fixed": end}) if None not in event.values()
    ]
    affected = {"package": {"ecosystem": ecosystem, "name": name}, "ranges": [{"type": "ECOSYSTEM", "events": events}]}
    return {"id": id, "modified": days_ago(1) + "Z", "summary": f"Flaw in {name}", "affected": [affected]} | more


def write(path, content):
    """Write text as it is, and anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def table(path, *rows):
    """Write dictionaries as a CSV file."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path
