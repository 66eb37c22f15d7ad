"""What the model is asked about a description."""

from collections.abc import Collection
from functools import cache
from typing import Annotated, Any

from msgspec import Meta, Struct, defstruct

from threatloom.llm import Client

VERSION = 1
"""Raise it when a change here, or in validation, makes tuned weights stale."""
MAX_CHARACTERS = 2000
"""With the examples, this fits the 4,096 tokens that Ollama allows by default."""

_Text = Annotated[str, Meta(max_length=150)]


class Entry(Struct):
    name: _Text
    id: _Text


class Product(Struct):
    vendor: _Text
    product: _Text


Suggestion = Entry | Product

_FIELDS: dict[str, tuple[str, Any, str]] = {
    "has_weakness": ("weaknesses", list[Entry], "its CWE weaknesses"),
    "affects": ("products", list[Product], "the affected products, without versions"),
    "has_technique": ("techniques", list[Entry], "the ATT&CK techniques that exploiting it uses or enables"),
}
RELATIONS = tuple(_FIELDS)

_EXAMPLES: dict[str, dict[str, list[Suggestion]]] = {
    "SQL injection in login.php in Acme Web Shop 2.1 lets remote attackers read the database.": {
        "has_weakness": [Entry("SQL Injection", "CWE-89")],
        "affects": [Product("Acme", "Web Shop")],
        "has_technique": [Entry("Exploit Public-Facing Application", "T1190")],
    },
    "A use after free in read_tile in libquill before 0.9 allows code execution through a crafted file.": {
        "has_weakness": [Entry("Use After Free", "CWE-416")],
        "affects": [Product("libquill", "libquill")],
        "has_technique": [Entry("Exploitation for Client Execution", "T1203")],
    },
}


def suggestions(
    client: Client, description: str, relations: Collection[str], restricted: bool
) -> dict[str, list[Suggestion]] | None:
    """For each of the `relations` that can be asked about, likeliest first. None if there is no usable answer."""
    asked = tuple(relation for relation in RELATIONS if relation in relations)
    text = " ".join(description.split())[:MAX_CHARACTERS]
    if not (asked and text):
        return None
    shape = _shape(asked)
    wanted = "; ".join(_FIELDS[relation][2] for relation in asked)
    instructions = f"From a vulnerability's description, list {wanted}. Give at most three, likeliest first."
    examples = [(example, shape(*(right[relation] for relation in asked))) for example, right in _EXAMPLES.items()]
    answer = client.ask(instructions, text, shape, examples=examples, restricted=restricted)
    return None if answer is None else {relation: getattr(answer, _FIELDS[relation][0]) for relation in asked}


@cache
def _shape(relations: tuple[str, ...]) -> type[Struct]:
    fields = [_FIELDS[relation] for relation in relations]
    return defstruct("Links", [(name, Annotated[items, Meta(max_length=5)]) for name, items, _ in fields])
