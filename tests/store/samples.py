"""Feed documents, archives and views of a graph, for the store's tests."""

import io
import json
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import made

A, B, C = "CVE-2099-0001", "CVE-2099-0002", "CVE-2099-0003"


def at(day, time="00:00:00.000"):
    return f"2025-01-{day:02}T{time}"


def flaw(id, day=1, *products, **more):
    """An NVD 2.0 file of one record, last modified on that day of one month."""
    return made.nvd(made.cve(id, *(made.match(f"a:{name}") for name in products), lastModified=at(day), **more))


def many(count, first=10000, **more):
    numbers = range(first, first + count)
    return made.nvd(
        *(made.cve(f"CVE-2098-{n}", made.match(f"a:maker{n % 50}:thing{n % 500}"), **more) for n in numbers)
    )


def old_flaw(id, text="A made-up flaw.", modified="2025-01-01T00:00Z", **more):
    """An NVD 1.1 file of one record."""
    cve = {"CVE_data_meta": {"ID": id}, "description": {"description_data": [{"lang": "en", "value": text}]}}
    return {"CVE_data_type": "CVE", "CVE_Items": [{"cve": cve, "lastModifiedDate": modified} | more]}


def cve5(id, day=1, state="PUBLISHED", affected=(), **more):
    cna = {"descriptions": [{"lang": "en", "value": "Told by its CNA."}], "affected": list(affected)}
    metadata = {"cveId": id, "state": state, "dateUpdated": at(day) + "Z"}
    return {"dataType": "CVE_RECORD", "cveMetadata": metadata, "containers": {"cna": cna} | more}


def ssvc(exploitation, automatable="no"):
    options = [{"exploitation": exploitation}, {"automatable": automatable}, {"technicalImpact": "total"}]
    return {"ssvcV203": [{"source": "cisa", "ssvcData": {"timestamp": at(1), "options": options}}]}


def stix(stix_type, id, name, **more):
    references = [{"source_name": "mitre-attack", "external_id": id}]
    return {"type": stix_type, "id": f"{stix_type}--{id}", "name": name, "external_references": references} | more


def link(source, relation, target):
    ends = {"source_ref": source["id"], "relationship_type": relation, "target_ref": target["id"]}
    return {"type": "relationship", "id": "relationship--" + "+".join(ends.values())} | ends


def attack(*objects, day=1):
    every = [stix("x-mitre-matrix", "enterprise-attack", "Enterprise ATT&CK"), *objects]
    common = {"created": at(1) + "Z", "modified": at(day) + "Z", "x_mitre_domains": ["enterprise-attack"]}
    return {"type": "bundle", "id": "bundle--1", "objects": [each | common for each in every]}


def cwe(body, namespace="cwe-7"):
    root = f'Weakness_Catalog xmlns="http://cwe.mitre.org/{namespace}" Version="9.1" Date="2025-01-02"'
    return f"<{root}>{body}</Weakness_Catalog>"


def encoded(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, encoded(content))
    return packed.getvalue()


def tarred(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(encoded(content))
            archive.addfile(member, io.BytesIO(encoded(content)))
    return packed.getvalue()


def folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(encoded(content))
    return path


def rows(loom, query, *values):
    with closing(sqlite3.connect(loom.db)) as db:
        return db.execute(query, values).fetchall()


def ids(hits):
    return [hit.id for hit in hits]


def links(page):
    return {(edge.head, edge.relation, edge.tail) for edge in page.edges}


STANDING = (
    "SELECT key, kind FROM node WHERE live",
    """SELECT key, feed, edition, modified, published, status, name, aliases, summary
       FROM record JOIN node ON node.id = node WHERE retired IS NULL""",
    """SELECT owner.key, feed, heads.key, relation, tails.key, basis, confidence, tlp, public, evidence, value
       FROM claim JOIN node AS heads ON heads.id = head LEFT JOIN node AS tails ON tails.id = tail
       LEFT JOIN record ON record.id = claim.record LEFT JOIN node AS owner ON owner.id = record.node
       WHERE claim.retired IS NULL""",
    "SELECT name.key, node.key, record > 0 FROM name JOIN node ON node.id = node WHERE live",
    "SELECT * FROM epss",
    "SELECT name, part, edition, version, modified FROM feed",
    "SELECT term, doc, cnt FROM temp.terms",
)


def content(loom, each=repr):
    """All that stands in a graph, without its integer keys and its history."""
    with closing(sqlite3.connect(loom.db)) as db:
        db.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, record_text, row)")
        return [sorted(map(each, db.execute(query))) for query in STANDING]
