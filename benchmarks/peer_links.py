"""Train and rank with PyKEEN 1.11 on one thread, for link_prediction.py. Run it with a Python that has PyKEEN.

python benchmarks/peer_links.py DATA MODEL EPOCHS BATCH SIDES [TRIPLES]

TRIPLES is a file of the triples to rank, and SIDES is "tail" or "head,tail". The loss, the negatives and the
regulariser are PyKEEN's defaults for the model. Prints JSON.
"""

import json
import lzma
import sys
import time
from pathlib import Path

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import model_resolver
from pykeen.training import SLCWATrainingLoop, TrainingCallback
from pykeen.triples import TriplesFactory

WIDTH = 100
RATE = 0.01


class Clock(TrainingCallback):
    def __init__(self) -> None:
        super().__init__()
        self.marks: list[tuple[float, float]] = []

    def post_epoch(self, *_: object, **__: object) -> None:
        self.marks.append(now())


def now() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def table(text: str) -> np.ndarray:
    return np.array([line.split("\t") for line in text.splitlines()])


def main(data: str, name: str, epochs: str, batch: str, sides: str, triples: str | None = None) -> None:
    torch.set_num_threads(1)
    files = [Path(data, "links", f"{part}.tsv.xz") for part in ("train", "valid", "test")]
    parts = [table(lzma.decompress(file.read_bytes()).decode()) for file in files]
    whole = TriplesFactory.from_labeled_triples(np.concatenate(parts))
    train = whole.clone_and_exchange_triples(whole.map_triples(parts[0]))
    width = WIDTH // 2 if name in ("complex", "rotate") else WIDTH
    model = model_resolver.make(name, triples_factory=train, embedding_dim=width, random_seed=0)
    clock, optimiser = Clock(), torch.optim.Adam(model.get_grad_params(), RATE)
    loop = SLCWATrainingLoop(model=model, triples_factory=train, optimizer=optimiser)
    loop.train(train, num_epochs=int(epochs), batch_size=int(batch), callbacks=clock, use_tqdm=False)
    result = {"epoch": np.median(np.diff(clock.marks, axis=0), axis=0).tolist()}
    if triples:
        wanted, started = whole.map_triples(table(Path(triples).read_text())), now()
        metrics = RankBasedEvaluator().evaluate(
            model,
            wanted,
            batch_size=16,
            additional_filter_triples=[whole.mapped_triples],
            targets=sides.split(","),
            use_tqdm=False,
        )
        result["ranking"] = np.subtract(now(), started).tolist()
        result["tails"] = [metrics.get_metric(f"tail.realistic.{each}") for each in ("mrr", "hits_at_10")]
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
