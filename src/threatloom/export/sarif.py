"""An assessment as SARIF 2.1.0, within what GitHub's code scanning takes."""

import hashlib
import re
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import quote

from threatloom.assess.labels import component_key
from threatloom.assess.report import Assessment, Finding
from threatloom.export.sharing import shared_reasons
from threatloom.graph.flaws import LEVELS
from threatloom.ontology.ids import is_cve
from threatloom.ontology.wording import some
from threatloom.release import __version__

Json = dict[str, object]

MAX_RESULTS = 25_000
"""GitHub refuses a run with more."""
_MAX_DESCRIPTION = 1000
_NOT_CHECKED = "not-checked"


def sarif_log(assessment: Assessment) -> Json:
    """Findings that decisions hold back are notes, since GitHub raises an alert even for a suppressed result."""
    files = {asset.name: _uri(asset.files[0]) for asset in assessment.assets if asset.files}
    findings = assessment.findings[:MAX_RESULTS]
    rules = [_rule(finding) for finding in {finding.vulnerability: finding for finding in findings}.values()]
    assets_in = Counter(files.values())
    repeats: Counter[str] = Counter()
    results = []
    for finding in findings:
        # An alert should outlast a new version of the component, and a new tag of a file's only image.
        uri = files[finding.asset]
        what = component_key(finding.component_id, finding.component)
        identity = "\0".join((finding.asset * (assets_in[uri] > 1), what, finding.vulnerability))
        repeats[uri + identity] += 1
        fingerprint = f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}:{repeats[uri + identity]}"
        results.append(_result(finding, uri) | {"partialFingerprints": {"primaryLocationLineHash": fingerprint}})
    if assessment.blind:  # a dashboard shows a run without results as all clear
        text = "Nothing could be checked, so this is not an all-clear."
        rules.append(_described(_NOT_CHECKED, text, "Run `threatloom assess` with `--list unchecked` for the causes."))
        locations = [_location(uri) for uri in list(assets_in)[:1]]
        results.append({"ruleId": _NOT_CHECKED, "level": "error", "message": _text(text), "locations": locations})
    run = {
        "tool": {"driver": {"name": "Threatloom", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": _notifications(assessment)}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _notifications(assessment: Assessment) -> list[Json]:
    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    for gap in assessment.unchecked:
        places["warning", f"Not checked: {gap.reason}"].append(" on ".join(filter(None, (gap.component, gap.asset))))
    for held in assessment.decided:
        text = f"{held.finding.vulnerability} is {held.status.replace('_', ' ')}, says {held.author}: {held.reason}"
        places["note", text].append(f"{held.finding.component} on {held.finding.asset}")
    if (count := len(assessment.findings)) > MAX_RESULTS:
        places["warning", f"Only the {MAX_RESULTS:,} most urgent of {count:,} findings are listed"] = []
    return [
        {"level": level, "message": _text(f"{text} ({some(named, 10)})" if any(named) else text)}
        for (level, text), named in places.items()
    ]


def _described(rule: str, title: str, advice: str) -> Json:
    description = {"text": title[:_MAX_DESCRIPTION]}
    return {"id": rule, "shortDescription": description, "fullDescription": description, "help": {"text": advice}}


def _rule(finding: Finding) -> Json:
    flaw = finding.vulnerability
    score = LEVELS.get(finding.severity or "") if finding.cvss is None else finding.cvss
    properties: Json = {"tags": ["security", "vulnerability", *["exploited"] * finding.exploited]}
    if score is not None:
        properties["security-severity"] = str(score)
    title = f"{flaw}: {finding.title}" if finding.title else flaw
    rule = _described(flaw, title, f"Each result says why {flaw} matched, and what fixes it.")
    link = {"helpUri": f"https://www.cve.org/CVERecord?id={flaw}"} if is_cve(flaw) else {}
    return {**rule, **link, "properties": properties}


def _result(finding: Finding, uri: str) -> Json:
    if finding.verdict == "affected":
        level = "error" if finding.exploited or finding.severity in ("critical", "high") else "warning"
    else:
        level = "warning" if finding.exploited else "note"
    certainty = "is affected by" if finding.verdict == "affected" else "may be affected by"
    logical = {"name": finding.component, "fullyQualifiedName": f"{finding.asset}/{finding.component}"}
    result: Json = {
        "ruleId": finding.vulnerability,
        "level": level,
        "message": _text(
            f"{finding.component} {finding.version} on {finding.asset} {certainty} {finding.vulnerability}: "
            f"{shared_reasons(finding.why_ranked)}. Why: {finding.why_matched}. Fix: {finding.how_to_fix}."
        ),
        "locations": [_location(uri) | {"logicalLocations": [logical]}],
    }
    return result | ({"baselineState": "new" if finding.change == "new" else "unchanged"} if finding.change else {})


def _location(uri: str) -> Json:
    region = {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _text(text: str) -> Json:
    """SARIF reads brackets as links, and braces as placeholders."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")}


def _uri(file: str) -> str:
    path = Path(file)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return path.as_uri() if path.is_absolute() else quote(path.as_posix())
