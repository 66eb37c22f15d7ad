"""Named arrays and a header in one NumPy archive. It holds no pickle, and its members carry checksums."""

import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError, OSError)
"""What reading raises when a file is cut short, altered, or something else altogether."""


def write_archive(path: Path, header: object, arrays: Mapping[str, Any]) -> None:
    """Whatever is at `path` stays there until the new file is whole."""
    aside = path.with_name(f"{path.name}.part")
    try:
        with aside.open("wb") as file:
            np.savez(file, about=np.frombuffer(msgspec.json.encode(header), np.uint8), **arrays)
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def read_archive(path: Path) -> tuple[bytes, dict[str, NDArray[Any]]]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        arrays = {name: np.asarray(archive[name]) for name in archive.files}
    return arrays.pop("about").tobytes(), arrays
