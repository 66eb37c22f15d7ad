"""An assessment as SARIF 2.1.0, for code-scanning dashboards."""

import hashlib
from pathlib import Path
from urllib.parse import quote

from threatloom.assess.report import Assessment, Finding
from threatloom.graph.flaws import LEVELS
from threatloom.ontology.ids import is_cve
from threatloom.release import __version__

Json = dict[str, object]


def sarif_log(assessment: Assessment) -> Json:
    files = {asset.name: _uri(asset.files[0]) for asset in assessment.assets if asset.files}
    results = [_result(finding, files[finding.asset]) for finding in assessment.findings]
    for decided in assessment.decided:
        suppression = {"kind": "external", "status": "accepted", "justification": f"{decided.status}: {decided.reason}"}
        results.append(_result(decided.finding, files[decided.finding.asset]) | {"suppressions": [suppression]})
    findings = (*assessment.findings, *(decided.finding for decided in assessment.decided))
    rules = [_rule(finding) for finding in {finding.vulnerability: finding for finding in findings}.values()]
    notifications = [
        {
            "level": "warning",
            "message": _text(": ".join(filter(None, ("Not checked", gap.asset, gap.component, gap.reason)))),
        }
        for gap in assessment.unchecked
    ]
    run = {
        "tool": {"driver": {"name": "Threatloom", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(finding: Finding) -> Json:
    flaw = finding.vulnerability
    score = LEVELS.get(finding.severity or "") if finding.cvss is None else finding.cvss
    properties: Json = {"tags": ["security", "vulnerability", *["exploited"] * finding.exploited]}
    if score is not None:
        properties["security-severity"] = str(score)
    rule: Json = {"id": flaw, "shortDescription": {"text": finding.title or flaw}, "properties": properties}
    return rule | ({"helpUri": f"https://www.cve.org/CVERecord?id={flaw}"} if is_cve(flaw) else {})


def _result(finding: Finding, uri: str) -> Json:
    serious = finding.exploited or finding.severity in ("critical", "high")
    level = (
        ("error" if serious else "warning")
        if finding.verdict == "affected"
        else "warning"
        if finding.exploited
        else "note"
    )
    certainty = "is affected by" if finding.verdict == "affected" else "may be affected by"
    identity = "\0".join((finding.asset, finding.component, finding.version, finding.vulnerability))
    result: Json = {
        "ruleId": finding.vulnerability,
        "level": level,
        "message": _text(
            f"{finding.component} {finding.version} on {finding.asset} {certainty} {finding.vulnerability}: "
            f"{finding.why_ranked}. Why: {finding.why_matched}. Fix: {finding.how_to_fix}."
        ),
        "locations": [
            {
                "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}},
                "logicalLocations": [
                    {"name": finding.component, "fullyQualifiedName": f"{finding.asset}/{finding.component}"}
                ],
            }
        ],
        "partialFingerprints": {"finding/v1": hashlib.sha256(identity.encode()).hexdigest()},
    }
    return result | ({"baselineState": "new" if finding.change == "new" else "unchanged"} if finding.change else {})


def _text(text: str) -> Json:
    """SARIF reads brackets as links."""
    return {"text": text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")}


def _uri(file: str) -> str:
    path = Path(file)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return path.as_uri() if path.is_absolute() else quote(path.as_posix())
