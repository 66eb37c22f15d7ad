"""Against a real server. `.ci/llama` installs one, with a small model, and runs these."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from typing import Annotated, Literal

import httpx
import pytest
from msgspec import Meta, Struct

from threatloom.infer.consult import Consultant, Weights

KEY = "only-for-this-test"


class Verdict(Struct):
    kind: Literal["qzx-one", "qzx-two"]
    numbers: Annotated[list[Literal[7]], Meta(min_length=2, max_length=2)]


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    if "THREATLOOM_TEST_LLAMA" not in os.environ:
        pytest.skip("needs llama.cpp and a model; run .ci/llama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [os.environ["THREATLOOM_TEST_LLAMA"], "--model", os.environ["THREATLOOM_TEST_GGUF"], "--api-key", KEY]
    command += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "2048", "--parallel", "1", "--threads", "1"]
    url, log = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("llama") / "log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 60
            while not is_ready(url):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def is_ready(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False


def test_the_server_enforces_our_schema(llama, client):
    """No model would write these values unless it was made to."""
    llm = client(url=f"{llama}/v1", key=KEY)
    verdict = llm.ask("Write a poem.", "Roses.", Verdict, examples=[("Tulips.", Verdict("none", []))])
    assert verdict and verdict.numbers == [7, 7], llm.usage


def test_a_description_is_answered_validated_fused_and_cached(llama, client, db, encode):
    text = "SQL injection in Apache Tomcat 9.0 lets remote attackers alter a database query."
    base = {"has_weakness": {"CWE-79": 0.2}, "affects": {}, "has_technique": {}}
    weights = dict.fromkeys(base, Weights(beta=0.5))
    first, second = (Consultant(db, client(url=llama, key=KEY), encode, weights) for _ in range(2))
    fused = first.fuse(text, base)
    assert (first.client.usage.calls, first.client.usage.answered) == (1, 1), first.notes()
    assert (fused["has_weakness"][0].id, fused["affects"][0].id) == ("CWE-89", "apache:tomcat")
    assert second.fuse(text, base) == fused
    assert (second.client.usage.calls, second.client.usage.cached) == (0, 1)


@pytest.mark.parametrize(
    ("key", "text", "max_tokens", "warning"),
    [
        (KEY, "Roses.", 3, "was cut off"),
        (KEY, "Roses. " * 3000, 50, "context size"),
        ("wrong", "Roses.", 50, "check THREATLOOM_LLM_KEY"),
    ],
    ids=["truncated", "too long", "wrong key"],
)
def test_real_failures_are_explained(llama, client, key, text, max_tokens, warning):
    llm = client(url=llama, key=key)
    assert llm.ask("Judge.", text, Verdict, max_tokens=max_tokens) is None
    assert llm.usage.calls == 1
    assert warning in llm.usage.warnings()[0]
