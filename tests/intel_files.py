"""CNVD, MISP and STIX files in the real formats, about made-up things."""

import uuid
from xml.sax.saxutils import escape

MITRE = "identity--c78cb6e5-0c4b-4611-8297-d1b8b55e40b5"


def uuid_of(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def notice(number, *cves, products=("Acme Acme Relay <2.4.1",), **more):
    fields = {
        "number": number,
        "title": "Acme Relay SQL注入漏洞",
        "serverity": "高",
        "submitTime": "2031-03-04",
        "openTime": "2031-04-01",
        "description": "Acme Relay是一款中继软件。\nAcme Relay存在SQL注入漏洞。",
    } | more
    inner = "".join(f"<{name}>{escape(text)}</{name}>" for name, text in fields.items())
    inner += "<cves>" + "".join(f"<cve><cveNumber>{cve}</cveNumber></cve>" for cve in cves) + "</cves>"
    inner += "<products>" + "".join(f"<product>{escape(name)}</product>" for name in products) + "</products>"
    return f"<vulnerability>{inner}</vulnerability>"


def cnvd(*notices):
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<vulnerabilitys>{"".join(notices)}</vulnerabilitys>'


def misp(name):
    return f"MISP:{uuid_of(name)}"


def entry(name, *synonyms, seed=None, related=(), **meta):
    """`related` holds pairs of a word and the name, or `seed`, of another entry."""
    links = [{"type": word, "dest-uuid": uuid_of(other)} for word, other in related]
    return {"value": name, "uuid": uuid_of(seed or name), "meta": {"synonyms": synonyms, **meta}, "related": links}


def cluster(kind, *entries, version=1):
    head = {"authors": ["Us"], "name": kind, "source": "Us", "type": kind, "uuid": uuid_of(kind)}
    return head | {"values": entries, "version": version}


def stix(kind, name, day="2031-01-01", cites=None, **more):
    """`cites` is a pair of a source's name and an id."""
    times = {"created": "2031-01-01T00:00:00Z", "modified": f"{day}T00:00:00Z"}
    cited = [{"source_name": cites[0], "external_id": cites[1]}] if cites else []
    return {"type": kind, "id": f"{kind}--{uuid_of(name)}", "name": name, **times, "external_references": cited} | more


def node(thing):
    return f"STIX:{thing['id']}"


def relationship(source, word, target, **more):
    ends = {"source_ref": source["id"], "relationship_type": word, "target_ref": target["id"]}
    return stix("relationship", " ".join(ends.values()), **ends, **more)


def bundle(*objects):
    return {"type": "bundle", "id": f"bundle--{uuid_of('bundle')}", "objects": objects}


def catalogued(kind, public, name, *aliases, url=None):
    """An object of ATT&CK itself."""
    made = stix(kind, public, cites=("mitre-attack", public), created_by_ref=MITRE, aliases=aliases)
    made["external_references"] += [{"source_name": "A report", "url": url}] if url else []
    return made | {"name": name}
