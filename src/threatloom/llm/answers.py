"""The shape that an answer must have, and the checks on it. Servers say 200 whether or not they kept to the schema."""

import re
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

Answer = TypeVar("Answer", bound=Struct)

_WRAPPED = re.compile(r"(?:<think>.*?</think>\s*)?(?:```(?:json)?)?(.*?)(?:```)?", re.DOTALL)
_CVE = re.compile(r"CVE[\W_]{0,3}(\d{4})[\W_]{1,3}(\d{4,})", re.IGNORECASE)


class RejectedError(Exception):
    """Its message completes "the answer ...", and quotes no free text of the model's."""


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]


@cache
def schema_of(shape: type[Struct]) -> dict[str, Any]:
    """In the form that strict mode demands: an object at the top, every field required, and no others."""
    _, parts = msgspec.json.schema_components([shape])
    for part in parts.values():
        if "properties" in part:
            part.update(required=list(part["properties"]), additionalProperties=False)
            for member in part["properties"].values():
                member.pop("default", None)
    top: dict[str, Any] = parts.pop(shape.__name__)
    return top | {"$defs": parts} if parts else top


def content_of(reply: bytes) -> str:
    try:
        choice = msgspec.json.decode(reply, type=_Completion).choices[0]
    except (msgspec.DecodeError, UnicodeError, RecursionError, IndexError):
        raise RejectedError("was not a chat completion") from None
    if choice.finish_reason == "length":
        raise RejectedError("was cut off at the limit on tokens")
    return choice.message.content or ""


def parse(content: str, shape: type[Answer], text: str) -> Answer:
    """A code fence, or a reasoning model's thoughts, may surround the JSON. Prose may not."""
    wrapped = _WRAPPED.fullmatch(content.strip())
    try:
        answer = msgspec.json.decode(wrapped[1] if wrapped else content, type=shape)
    except msgspec.ValidationError:
        raise RejectedError("did not fit the schema") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise RejectedError("was not JSON") from None
    if invented := set(_CVE.findall(msgspec.json.encode(answer).decode())) - set(_CVE.findall(text)):
        raise RejectedError(f"named CVE-{'-'.join(min(invented)):.24}, which the text does not")
    return answer
