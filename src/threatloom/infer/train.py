"""The `train` command: each model is fitted on the graph's stated facts, and kept beside that graph."""

import re
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from threatloom.errors import BusyError, InputError, ThreatloomError
from threatloom.feeds.written_days import is_day_first, iso_day
from threatloom.files import documents
from threatloom.infer.inferrer import inferring
from threatloom.infer.model_file import NAME, models_folder

MODELS = ("infer", "links")
_TRAIN_EXTRA = ("gensim", "optuna", "sklearn", "torch", "transformers")


class Order(NamedTuple):
    model: str
    method: str | None
    as_of: str | None
    without: Path | None


def run_training(db: sqlite3.Connection, graph: Path, order: Order, progress: Callable[[str], None]) -> object:
    if order.model not in MODELS:
        raise InputError(f"there is no model {order.model!r}; choose from {', '.join(MODELS)}")
    if not db.execute("SELECT 1 FROM node").fetchone():
        raise InputError("the graph is empty; run `threatloom sync` first")
    try:
        return _train(db, graph, order._replace(as_of=_day(order.as_of)), progress)
    except Timeout as error:
        raise BusyError(f"another process is training infer for {graph}") from error
    except ModuleNotFoundError as error:
        if error.name not in _TRAIN_EXTRA:
            raise
        raise ThreatloomError(
            f"training needs {error.name}; in Threatloom's folder, run: pip install '.[train]'"
        ) from error


def _train(db: sqlite3.Connection, graph: Path, order: Order, progress: Callable[[str], None]) -> object:
    folder = models_folder(graph)
    if order.without and (order.model, order.method or "default") != ("infer", "default"):
        raise InputError("only the default method of infer can leave CVEs out")
    if order.model == "links":
        from threatloom.infer.links.training import train_links

        return train_links(db, folder, order.method or "fused", as_of=order.as_of, progress=progress)
    if order.method == "llm":
        from threatloom.infer.second_opinion import tune_consultant

        with inferring(db, graph) as inferrer:
            return tune_consultant(inferrer, graph)
    if order.method not in (None, "default"):
        raise InputError(f"infer has no method {order.method!r} to train; choose from default, llm")
    from threatloom.infer.training.run import train_infer

    without = _ids_in(order.without) if order.without else ()
    with FileLock(folder / "infer.lock", blocking=False):
        card = train_infer(db, folder / NAME, order.as_of, without, progress)
    with inferring(db, graph) as inferrer:  # which drops the old model's answers
        inferrer.index_unlisted()
    for tuned in folder.glob("llm-*.json"):  # those weights were for the old model
        tuned.unlink()
    return card


def _day(written: str | None) -> str | None:
    try:
        return written and iso_day(written, day_first=is_day_first([written]))
    except ValueError as error:
        raise InputError(str(error)) from error


def _ids_in(path: Path) -> set[str]:
    ids = {each.decode().upper() for file in documents(path) for each in re.findall(rb"(?i)CVE-\d+-\d+", file.read())}
    if not ids:
        raise InputError(f"{path} names no CVE")
    return ids
