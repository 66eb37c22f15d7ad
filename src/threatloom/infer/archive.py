"""Named arrays and a header in one NumPy archive. It holds no pickle, and its members carry checksums."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from threatloom.files import replacing

DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError, OSError)
"""What reading raises when a file is cut short, altered, or something else altogether."""


def write_archive(path: Path, header: object, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        np.savez(file, about=np.frombuffer(msgspec.json.encode(header), np.uint8), **arrays)


def read_archive(path: Path) -> tuple[bytes, dict[str, NDArray[Any]]]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        arrays = {name: np.asarray(archive[name]) for name in archive.files}
    return arrays.pop("about").tobytes(), arrays
