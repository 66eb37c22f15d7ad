"""Made-up products, each with one kind of flaw, to build networks from."""

import made

FULL = "C:H/I:H/A:H"
# By product: the vector, and the description. Each has its flaw before version 2, but for "relic", which has no fix.
KINDS = {
    "gate": (f"AV:N/AC:L/PR:N/UI:N/S:U/{FULL}", "Remote attackers can execute arbitrary code."),
    "proxy": (f"AV:N/AC:L/PR:N/UI:N/S:U/{FULL}", "A crafted header leads to command injection."),
    "relic": (f"AV:N/AC:L/PR:N/UI:N/S:U/{FULL}", "Remote attackers can execute arbitrary code."),
    "crasher": ("AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H", "A crash, which may let attackers execute arbitrary code."),
    "helper": (f"AV:L/AC:L/PR:L/UI:N/S:U/{FULL}", "Local users can gain privileges."),
    "viewer": (f"AV:N/AC:L/PR:N/UI:R/S:U/{FULL}", "Opening a document can execute arbitrary code."),
    "beacon": (f"AV:A/AC:L/PR:N/UI:N/S:U/{FULL}", "A neighbour can execute arbitrary code."),
    "files": ("AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N", "Remote attackers can read arbitrary files."),
    "console": (f"AV:N/AC:L/PR:H/UI:N/S:U/{FULL}", "An authenticated administrator can execute arbitrary commands."),
    "fetcher": ("AV:N/AC:L/PR:N/UI:N/S:C/C:L/I:N/A:N", "The preview allows server-side request forgery."),
    "portal": ("AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:L/A:N", "Remote attackers can bypass authentication."),
    "scripts": (f"AV:N/AC:L/PR:N/UI:N/S:U/{FULL}", "When mod_cgi is enabled, attackers can execute arbitrary code."),
    "postgresql": (f"AV:N/AC:L/PR:N/UI:N/S:U/{FULL}", "Remote attackers can execute arbitrary code."),
    "nginx": (f"AV:N/AC:L/PR:N/UI:N/S:U/{FULL}", "Remote attackers can execute arbitrary code."),
}
FLAW = {product: f"CVE-2099-{number:04}" for number, product in enumerate(KINDS, 1)}
PORTAL_CODE, ON_WINDOWS = "CVE-2099-0100", "CVE-2099-0200"


def feeds():
    records = [
        made.cve(
            FLAW[product],
            made.match(f"a:acme:{product}", **({"through": "1.9"} if product == "relic" else {"before": "2.0"})),
            vector=f"CVSS:3.1/{vector}",
            text=text,
        )
        for product, (vector, text) in KINDS.items()
    ]
    vector, text = KINDS["console"]
    records.append(
        made.cve(PORTAL_CODE, made.match("a:acme:portal", before="2.0"), vector=f"CVSS:3.1/{vector}", text=text)
    )
    records.append(
        made.cve(ON_WINDOWS, made.match("a:acme:app", before="2.0"), on=[made.match("o:microsoft:windows:-", False)])
    )
    return made.nvd(*records), made.kev(FLAW["nginx"]), made.epss({FLAW["gate"]: 0.6, FLAW["proxy"]: 0.2})


def asset(name, zone, *products, **more):
    return {"name": name, "zone": zone, "software": [made.cpe(f"a:acme:{each}:1.0") for each in products]} | more


def routes(result):
    return [[(step.asset, step.vulnerability) for step in chain.steps] for chain in result.chains]


def reached(result):
    return {target.asset for target in result.network.targets if target.reached}
