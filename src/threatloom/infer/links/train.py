"""`train links`."""

import sqlite3
from pathlib import Path

from threatloom.infer.links.training import train_links
from threatloom.infer.model_file import models_folder
from threatloom.infer.order import Order, Tell


def train(db: sqlite3.Connection, graph: Path, order: Order, progress: Tell) -> object:
    return train_links(db, models_folder(graph), order.method or "fused", as_of=order.as_of, progress=progress)
