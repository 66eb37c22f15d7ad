"""Load local NVD 1.1 files with appthreat-vulnerability-db, as its own build does once a year file is downloaded.

speed_sync.py runs this under the peer's Python. It prints the seconds spent before the closing index and vacuum.
"""

import lzma
import sys
import time

import orjson
from vdb.lib import db
from vdb.lib.nvd import NvdSource

started = time.perf_counter()
source = NvdSource()
for path in sys.argv[1:]:
    with lzma.open(path) as file:
        source.store(source.convert(orjson.loads(file.read())))
print(time.perf_counter() - started)
db.optimize_and_close_all()
