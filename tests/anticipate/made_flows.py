"""A small ATT&CK, and attack flows in each form that the Builder has saved."""

from itertools import count, pairwise

TACTICS = {
    "initial-access": "T1566 Phishing, T1566.001 Spearphishing Attachment, T1190 Exploit Public-Facing Application, "
    "T1078 Valid Accounts, T1598 Phishing for Information, T1598.002 Spearphishing Attachment",
    "execution": "T1204 User Execution, T1059 Command and Scripting Interpreter, T1059.001 PowerShell, "
    "T1047 Windows Management Instrumentation, T1053 Scheduled Task/Job",
    "persistence": "T1505 Server Software Component, T1547 Boot or Logon Autostart Execution, T1027 Obfuscation",
    "discovery": "T1082 System Information Discovery, T1083 File and Directory Discovery, T1003 Credential Dumping",
    "lateral-movement": "T1021 Remote Services, T1105 Ingress Tool Transfer, T1041 Exfiltration Over C2 Channel",
    "impact": "T1486 Data Encrypted for Impact, T1485 Data Destruction, T1999 Unheard Of",
}
USED = ["T1566.001", "T1204", "T1059.001", "T1105", "T1003", "T1486"]


def entry(kind, id, name, domain="enterprise-attack", **more):
    return {
        "type": kind,
        "id": f"{kind}--{id}",
        "name": name,
        "description": f"Attackers like {name}.",
        "modified": "2026-01-01T00:00:00.000Z",
        "x_mitre_domains": [domain],
        "external_references": [{"source_name": "mitre-attack", "external_id": id}],
    } | more


def link(source, relation, technique, description=""):
    return {
        "type": "relationship",
        "id": f"relationship--{source}-{technique}",
        "modified": "2026-01-01T00:00:00.000Z",
        "relationship_type": relation,
        "source_ref": source,
        "target_ref": f"attack-pattern--{technique}",
        "description": description,
    }


def attack():
    tactics = [
        entry("x-mitre-tactic", f"TA000{number}", name.replace("-", " ").title(), x_mitre_shortname=name)
        for number, name in enumerate(TACTICS, 1)
    ]
    objects = [*tactics, entry("x-mitre-matrix", "enterprise-attack", "E", tactic_refs=[t["id"] for t in tactics])]
    for tactic, techniques in TACTICS.items():
        phases = [{"kill_chain_name": "mitre-attack", "phase_name": tactic}]
        for id, name in (each.split(" ", 1) for each in techniques.split(", ")):
            advice = {"x_mitre_detection": "Watch for new files."} if id == "T1105" else {}
            objects.append(entry("attack-pattern", id, name, kill_chain_phases=phases, **advice))
    objects += [
        entry("attack-pattern", "T1086", "PowerShell", revoked=True),
        link("attack-pattern--T1086", "revoked-by", "T1059.001"),
        entry("attack-pattern", "T1064", "Scripting", x_mitre_deprecated=True),
        entry("intrusion-set", "G0900", "Paper Heron"),
        *(link("intrusion-set--G0900", "uses", technique, "The group did so.") for technique in USED),
        entry("intrusion-set", "G0901", "Quiet Newt"),
        entry("course-of-action", "M1038", "Execution Prevention"),
        link("course-of-action--M1038", "mitigates", "T1059", "Allow only signed scripts."),
        entry("x-mitre-detection-strategy", "DET0001", "Odd shells", x_mitre_analytic_refs=["x-mitre-analytic--AN1"]),
        entry("x-mitre-analytic", "AN1", "One", x_mitre_log_source_references=[{"name": "Sysmon", "channel": "1"}]),
        link("x-mitre-detection-strategy--DET0001", "detects", "T1059.001"),
    ]
    return {"type": "bundle", "id": "bundle--1", "objects": objects}


def mobile():
    names = {"T1660": "Phishing", "T1533": "Data from Local System", "T1646": "Exfiltration Over C2 Channel"}
    objects = [entry("attack-pattern", id, name, "mobile-attack") for id, name in names.items()]
    objects += [entry("malware", "S0900", "Pocket", "mobile-attack"), link("malware--S0900", "uses", "T1660")]
    objects.append(entry("x-mitre-matrix", "mobile-attack", "M", "mobile-attack"))
    return {"type": "bundle", "id": "bundle--2", "objects": objects}


def afb(name, blocks, lines=None, id="f1", version=3):
    """A block is a technique's id, "" for an action without one, or the kind of another block. Lines join numbers."""
    latches = [[] for _ in blocks]
    objects, numbers = [], count()

    def add(kind, key, children=(), **more):
        old = {"id": key, "template": kind, "children": list(children), "properties": more.get("properties", [])}
        objects.append({"id": kind, "instance": key, **more} if version == 3 else old)

    add("flow", id, properties=[["name", name]])
    for start, end in pairwise(range(len(blocks))) if lines is None else lines:
        source, target = f"l{next(numbers)}", f"l{next(numbers)}"
        latches[start].append(source)
        latches[end].append(target)
        kind = "dynamic_line" if version == 3 else "@__builtin__line_vertical_elbow"
        add(kind, f"line{source}", [target, source], source=source, target=target)
        add("generic_latch" if version == 3 else "@__builtin__line_source", source)
        add("generic_latch" if version == 3 else "@__builtin__line_target", target)
    for number, block in enumerate(blocks):
        kind = block if block in ("condition", "AND_operator", "and", "asset") else "action"
        named = ["ttp", [["tactic", None], ["technique", block or None]]] if version == 3 else ["technique_id", block]
        add(kind, f"b{number}", [f"a{number}"], anchors={"0": f"a{number}"}, properties=[["name", "Step"], named])
        add(
            "vertical_anchor" if version == 3 else "@__builtin__anchor",
            f"a{number}",
            latches[number],
            latches=latches[number],
        )
    return {"schema": "attack_flow_v2" if version == 3 else {}, "objects": objects}


def bundle(**flows):
    """Each flow's techniques in a row, with a condition after each."""
    objects = [{"type": "identity", "id": "identity--1", "name": "Us"}]
    for name, steps in flows.items():
        objects.append({"type": "attack-flow", "id": f"attack-flow--{name}", "name": name, "start_refs": [f"{name}0"]})
        for at, step in enumerate(steps):
            objects += [
                {"type": "attack-action", "id": f"{name}{at}", "technique_id": step, "effect_refs": [f"if{name}{at}"]},
                {"type": "attack-condition", "id": f"if{name}{at}", "on_true_refs": [f"{name}{at + 1}"]},
            ]
    return {"type": "bundle", "id": "bundle--3", "objects": objects}
