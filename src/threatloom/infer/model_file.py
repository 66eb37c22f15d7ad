"""Where the default model's weights are, and what names them. Nothing here imports a numeric library."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zlib import crc32

from threatloom.errors import ThreatloomError

SHIPPED = Path(__file__).parent / "shipped.npz"
NAME = "infer.npz"


def models_folder(graph: Path) -> Path:
    return graph.with_name(f"{graph.name}.models")


def model_path(graph: Path) -> Path:
    """A model that was trained for a graph stands over the shipped one."""
    own = models_folder(graph) / NAME
    return own if own.exists() else SHIPPED


def model_id(path: Path) -> str:
    with explained(path), zipfile.ZipFile(path) as archive:
        return f"{crc32(repr([each.CRC for each in archive.infolist()]).encode()):08x}"


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, NotImplementedError) as error:
        remedy = "Install Threatloom again" if path == SHIPPED else "Delete it, or run `threatloom train infer` again"
        raise ThreatloomError(f"the model {path} cannot be used: {error}. {remedy}") from error
