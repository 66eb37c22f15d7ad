"""The peer's side of speed_assess.py, run under the peer's Python: `load MIRROR`, or `search LIST details|ids`."""

import lzma
import sys
import tarfile
from pathlib import Path

import orjson
import yaml
from vdb.lib import db, search
from vdb.lib.nvd import NvdSource
from vdb.lib.osv import OSVSource

if sys.argv[1] == "load":
    mirror = Path(sys.argv[2])
    nvd, osv = NvdSource(), OSVSource()
    for path in sorted(mirror.glob("osv/*")):
        with tarfile.open(path) as archive:
            texts = [(member.name, archive.extractfile(member).read()) for member in archive if member.isfile()]
        records = [
            orjson.loads(text) if name.endswith(".json") else yaml.load(text, yaml.CBaseLoader) for name, text in texts
        ]
        osv.store([found for record in records for found in osv.convert(record)])
    for path in sorted(mirror.glob("nvd/*-1.1-*")):  # it does not read 2.0 files
        with lzma.open(path) as file:
            feed = orjson.loads(file.read())
        for item in feed["CVE_Items"]:
            item["cve"]["CVE_data_meta"].setdefault("ASSIGNER", "cve@mitre.org")  # its reader fails without one
        converted = nvd.convert(feed) or []
        nvd.store([found for found in converted if found.cvss_v3])  # its store fails on a record with no score
    db.optimize_and_close_all()
else:
    names = Path(sys.argv[2]).read_text().splitlines()
    locators = [{"purl" if name.startswith("pkg:") else "cpe": name} for name in names]
    batches = search.search_packages_batched(locators, with_data=sys.argv[3] == "details")
    print(sum(len({hit["cve_id"] for hit in component["results"]}) for batch in batches for component in batch))
