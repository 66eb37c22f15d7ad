"""What all labelled text shares: its files and its split."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from threatloom.errors import InputError
from threatloom.extract.model.passage import Link, Passage, Span
from threatloom.files import documents, files_under

Files = dict[str, str]
_TEXTS = (".ann", ".conll", ".csv", ".json", ".jsonl", ".mjson", ".tsv", ".txt", "relation_list")


class Split(NamedTuple):
    train: list[Passage]
    validation: list[Passage]
    test: list[Passage]

    @classmethod
    def by(cls, keyed: Iterable[tuple[str, Passage]]) -> "Split":
        split = cls([], [], [])
        for key, passage in keyed:
            split[part_of(key)].append(passage)
        return split


def part_of(key: str) -> int:
    """8:1:1 by a hash of its letters and digits, so that a text that comes twice stays in one part."""
    return {0: 2, 1: 1}.get(int(hashlib.sha256(letters(key).encode()).hexdigest(), 16) % 10, 0)


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def files_of(path: Path) -> Files:
    """The texts in a file, folder or archive, by name."""
    files = {}
    for document in (each for file in files_under(path) for each in documents(file)):
        name = re.sub(r"\.(?:xz|gz|bz2)$", "", document.name)
        if name.lower().endswith(_TEXTS):
            try:
                files[name] = document.text()
            except InputError as error:
                raise InputError(f"{name}: {error}") from error
    return files


def named(files: Files, ending: str) -> str:
    found = next((text for name, text in files.items() if name.endswith(ending)), None)
    if found is None:
        raise InputError(f"the corpus lacks its file {ending}")
    return found


def passage_of(text: str, links: Iterable[Link], entities: Iterable[Span] = ()) -> Passage:
    links = list(dict.fromkeys(links))
    spans = {span[:2]: span for span in [*(end for link in links for end in (link.head, link.tail)), *entities]}
    return Passage(text, sorted(spans.values()), links)
