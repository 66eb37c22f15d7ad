"""Reading SBOMs, scanners' reports and tables into one shape."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from threatloom import files
from threatloom.assess.inventories import formats, register
from threatloom.assess.inventories.model import AssetRow, Inventory, UnknownFormatError
from threatloom.errors import InputError

__all__ = ["AssetRow", "UnknownFormatError", "read_assets_table", "read_inventories"]


def read_inventories(path: Path) -> list[Inventory]:
    """One inventory for each document in the file. An archive may also hold other files, which become warnings."""
    inventories: list[Inventory] = []
    unknown: list[UnknownFormatError] = []
    for document in _documents(path):
        try:
            with _naming(document.name):
                inventories.append(formats.read(document))
        except UnknownFormatError as error:
            unknown.append(error)
    if not inventories:
        raise unknown[0] if unknown else UnknownFormatError(f"{path}: the archive holds no files")
    inventories[0].warnings += [f"skipped {error}" for error in unknown]
    return inventories


def read_assets_table(path: Path) -> list[AssetRow]:
    rows: list[AssetRow] = []
    for document in _documents(path):
        with _naming(document.name):
            rows += register.read(document)
    with _naming(str(path)):
        register.check(rows)
    return rows


def _documents(path: Path) -> Iterator[files.Document]:
    with _naming(str(path)):
        yield from files.documents(path)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error
