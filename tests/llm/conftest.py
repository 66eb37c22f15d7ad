import json
import os
import threading
import time
import zlib
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

import made
from threatloom import Threatloom
from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH
from threatloom.llm import connect
from threatloom.ontology.names import words

CWE = """<Weakness_Catalog xmlns="http://cwe.mitre.org/cwe-7" Name="CWE" Version="9" Date="2026-01-01"><Weaknesses>
<Weakness ID="89" Name="SQL Injection" Status="Stable"><Description>Input alters a database query.</Description>
</Weakness><Weakness ID="79" Name="Script in a page" Status="Stable"><Description>Browsers run it.</Description>
<Alternate_Terms><Alternate_Term><Term>XSS</Term></Alternate_Term></Alternate_Terms></Weakness>
<Weakness ID="416" Name="Use After Free" Status="Stable"><Description>Stale memory.</Description></Weakness>
<Weakness ID="20" Name="Improper Input Validation" Status="Stable"><Description>Input.</Description>
<Mapping_Notes><Usage>Discouraged</Usage></Mapping_Notes></Weakness>
<Weakness ID="264" Name="Permissions" Status="Stable"><Description>Input.</Description>
<Mapping_Notes><Usage>Prohibited</Usage></Mapping_Notes></Weakness>
<Weakness ID="100" Name="Old input" Status="Deprecated"><Description>Input.</Description></Weakness>
</Weaknesses></Weakness_Catalog>"""


def technique(id, name, **more):
    return {
        "type": "attack-pattern",
        "id": f"attack-pattern--{id}",
        "name": name,
        "description": "Attackers send a query.",
        "modified": "2026-01-01T00:00:00.000Z",
        "x_mitre_domains": ["enterprise-attack"],
        "external_references": [{"source_name": "mitre-attack", "external_id": id}],
    } | more


class Chat(ThreadingHTTPServer):
    """A chat API on loopback. It plays `script` in order, and repeats its last step."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.002,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def says(self, content, finish_reason="stop"):
        """`content` is text, a value to send as JSON, or a function from the user's message to such a value."""

        def step(request):
            said = content(request["messages"][-1]["content"]) if callable(content) else content
            message = {"role": "assistant", "content": said if isinstance(said, str | None) else json.dumps(said)}
            return 200, {}, [json.dumps({"choices": [{"message": message, "finish_reason": finish_reason}]})], 0

        self.script.append(step)
        return self

    def replies(self, status, *pieces, headers=None, pause=0):
        self.script.append(lambda _: (status, headers or {}, pieces, pause))
        return self


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        chat, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        chat.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        status, headers, pieces, pause = (chat.script.pop(0) if len(chat.script) > 1 else chat.script[0])(body)
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in pieces:
            time.sleep(pause)
            self.wfile.write(piece.encode())


@pytest.fixture
def chat():
    with Chat() as server:
        yield server


@pytest.fixture
def elsewhere():
    with Chat() as server:
        yield server.says({"colour": "grey"})


@pytest.fixture
def sleeps(monkeypatch):
    seconds = []
    monkeypatch.setattr("threatloom.llm.client.sleep", seconds.append)
    return seconds


@pytest.fixture
def client(monkeypatch, tmp_path, chat, sleeps):
    """Open a client of `chat`, as a new run would. Each keyword sets a THREATLOOM_LLM_ variable."""
    with ExitStack() as opened:

        def client(**variables):
            for name in [name for name in os.environ if name.startswith("THREATLOOM_LLM_")]:
                monkeypatch.delenv(name)
            for name, value in ({"url": chat.url, "model": "tiny"} | variables).items():
                monkeypatch.setenv(f"THREATLOOM_LLM_{name.upper()}", str(value))
            return opened.enter_context(connect(tmp_path / "graph.db"))

        yield client


@pytest.fixture(scope="session")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("consulted")
    techniques = [
        technique("T1190", "Exploit Public-Facing Application"),
        technique("T1059", "Command and Scripting Interpreter"),
        technique("T1059.001", "PowerShell"),
        technique("T1086", "PowerShell", revoked=True),
    ]
    products = ["apache:tomcat", "acme:relay", "globex:relay", "initech:ledger_pro"]
    flaw = made.cve("CVE-2026-0001", *(made.match(f"a:{name}:1") for name in products), cwes=["CWE-7777"])
    made.write(folder / "feeds" / "cwe.xml", CWE)
    made.write(folder / "feeds" / "attack.json", {"type": "bundle", "id": "bundle--1", "objects": techniques})
    made.write(folder / "feeds" / "nvd.json", made.nvd(flaw))
    report = Threatloom(folder / "graph.db").sync(folder / "feeds")
    assert (report.failures, report.skipped) == ([], [])
    with reading(folder / "graph.db", GRAPH) as connection:
        yield connection


@pytest.fixture
def encode():
    """Texts are alike as far as they share words."""

    def encode(texts):
        rows = np.zeros((len(texts), 4096))
        for row, text in zip(rows, texts, strict=True):
            row[[zlib.crc32(word.encode()) % len(row) for word in words(text)]] = 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    return encode
