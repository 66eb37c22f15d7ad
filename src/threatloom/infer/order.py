"""What `train` was asked for, and what it needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from threatloom.errors import ThreatloomError

_TRAIN_EXTRA = ("gensim", "onnx", "optuna", "sklearn", "spacy", "torch", "transformers")
Tell = Callable[[str], None]


class Order(NamedTuple):
    method: str | None = None
    as_of: str | None = None
    """An ISO day."""
    without: Path | None = None
    data: tuple[Path, ...] = ()
    """Labelled files to learn from."""
    encoder: str | None = None
    epochs: int | None = None


@contextmanager
def needing_train_extra(what: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _TRAIN_EXTRA:
            raise
        raise ThreatloomError(
            f"{what} needs {error.name}; in Threatloom's folder, run: pip install '.[train]'"
        ) from error
