import pytest

from report_files import CATALOGUE
from threatloom.errors import InputError

REPORT = (
    "Red Kestrel deployed Wyrmlock. The tracks of Quillrat lead back to APT91. We saw no link from APT91 to Credsniff."
)
PLAIN = ("Red Kestrel", "uses", "Wyrmlock")


def claim(head, tail, relation="uses", kind="malware"):
    return {"head": head, "head_kind": "actor", "relation": relation, "tail": tail, "tail_kind": kind}


@pytest.fixture
def read(loom, load, client, tmp_path):
    def read(text=REPORT, **variables):
        client(**variables)
        (path := tmp_path / "report.txt").write_text(text)
        [reading] = loom.read(path, method="llm")
        return {(each.head, each.relation, each.tail) for each in reading.triples}, " ".join(reading.warnings)

    load(CATALOGUE)
    return read


def test_only_facts_with_both_ends_in_a_sentence_that_asserts_them_are_kept(chat, read):
    absent = [claim("APT91", "Zorblat"), claim("APT9", "Quillrat"), claim("Red Kestrel", "Quillrat")]
    chat.says({"facts": [claim("APT91", "Quillrat"), claim("APT91", "Credsniff"), *absent]})
    facts, warnings = read()
    assert facts == {PLAIN, ("APT91", "uses", "Quillrat")}
    assert "Dropped 3 LLM facts" in warnings


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("Certainly! Red Kestrel uses Wyrmlock.", "was not JSON"),
        ({"facts": [claim("APT91", "CVE-2026-0001", "exploits", "vulnerability")]}, "named CVE-2026-0001"),
    ],
)
def test_prose_and_an_invented_flaw_are_rejected_and_counted_and_other_facts_stand(chat, read, answer, cause):
    chat.says(answer)
    facts, warnings = read("Red Kestrel deployed Wyrmlock.")
    assert facts == {PLAIN}
    assert f"Rejected 1 LLM answer; the last {cause}" in warnings


def test_a_restricted_report_goes_to_no_remote_model(read):
    facts, warnings = read(f"TLP:AMBER\n\n{REPORT}", url="https://llm.example/v1")
    assert PLAIN in facts
    assert "Kept 1 restricted text from the LLM" in warnings


def test_no_model_is_asked_by_default(chat, client, loom, tmp_path):
    client()
    (path := tmp_path / "report.txt").write_text(REPORT)
    assert loom.read(path)[0].status == "added"
    assert chat.requests == []
    with pytest.raises(InputError, match="choose from default, shipped, llm"):
        loom.read(path, method="gpt")
