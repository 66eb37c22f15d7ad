"""Link prediction on the fixed split: every method, its ablations and its baselines, on one thread.

python benchmarks/link_prediction.py DATA GRAPH [--methods NAME ...] [--validate] [--peer PYTHON] [--cache FOLDER]

Ranks are filtered, against all nodes, with ties averaged. `--peer` names a Python that has PyKEEN 1.11, and adds the
comparisons with it. `--cache` keeps each finished run, so that a stopped benchmark goes on; empty it when code changes.
"""

import argparse
import json
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

import measure
from link_data import Split, read_split, sample, spell
from measure import print_table
from threatloom.infer.links.graph import KIND_NAMES, Ints, LinkGraph, Node
from threatloom.infer.links.learn.corpus import Corpus
from threatloom.infer.links.learn.evaluation import Predictor, classify, rank_ends, rank_relations, summarise
from threatloom.infer.links.learn.methods import METHODS, RECIPES, fit
from threatloom.infer.links.learn.trainer import Trainer

STRUCTURAL = ("transe", "transh", "distmult", "rotate", "complex")
ABLATIONS = {
    "complex-plus": {
        "no adversarial negatives": {"adversarial": False},
        "no multi-task loss": {"multitask": False},
        "no curriculum": {"curriculum": False},
    },
    "a4ckge": {
        "no tail dropout": {"tail_dropout": 0},
        "no word2vec": {"word2vec": False},
        "word vectors frozen": {"word_rate": 0},
        "descriptions alone": {"width": 0},
    },
    "gat": {"no attention layers": {"layers": 0}},
}
TEXT_MISSING = {"fused": (0.3,), "a4ckge": (0.3,)}
KIND_MISSING = dict.fromkeys(("transe", "distmult"), ("product", "attack_pattern"))
PEER_EPOCHS, PEER_SAMPLE, SPEED_SAMPLE = 20, 500, 1000


class Popularity:
    def __init__(self, graph: LinkGraph) -> None:
        self.graph = graph

    def ends(self, anchors: Ints, slot: int) -> np.ndarray:
        return np.tile(self.graph.degrees(slot ^ 1, np.arange(len(self.graph))).astype(np.float32), (len(anchors), 1))

    def pairs(self, heads: Ints, relation: int, tails: Ints) -> np.ndarray:
        return self.graph.degrees(2 * relation + 1, tails).astype(np.float32)


def quiet(_: str) -> None:
    pass


def runs(split: Split, methods: list[str]) -> Iterator[tuple[str, Callable[[], Predictor]]]:
    graph = split.train

    @cache
    def corpus(missing: float = 0) -> Corpus:
        lost = np.random.default_rng(0).random(len(graph)) < missing
        return Corpus([Node(node.kind, "", "") if gone else node for node, gone in zip(split.nodes, lost, strict=True)])

    yield "popularity", partial(Popularity, graph)
    for method in methods:
        yield method, partial(fit, method, graph, corpus(), quiet)
    for method in methods:
        for name, change in ABLATIONS.get(method, {}).items():
            recipe = replace(RECIPES[method], **change)
            yield f"{method}, {name}", lambda recipe=recipe: Trainer(recipe, graph, corpus()).fit(quiet)
        for share in TEXT_MISSING.get(method, ()):
            yield f"{method}, {share:.0%} of texts missing", partial(fit, method, graph, corpus(share), quiet)
        for kind in KIND_MISSING.get(method, ()):
            rest = graph.with_edges(graph.edges[(graph.kinds[graph.edges[:, ::2]] != KIND_NAMES.index(kind)).all(1)])
            yield f"{method}, no {kind} edges", partial(fit, method, rest, corpus(), quiet)


def evaluate(train: Callable[[], Predictor], split: Split, edges: Ints, in_full: bool) -> dict:
    started = time.process_time()
    predictor = train()
    result = {"seconds": time.process_time() - started, "tail": rank_ends(predictor, split.known, edges).tolist()}
    if in_full:
        result["head"] = rank_ends(predictor, split.known, edges, heads=True).tolist()
        result["relation"] = rank_relations(predictor, split.known, edges).tolist()
        tuning, seen = split.valid[split.seen(split.valid)], edges[split.seen(edges)]
        result["accuracy"] = [
            classify(predictor, split.known, *each) for each in ((tuning, seen), (split.valid, edges))
        ]
    return result


def figures(ranks: list[float], chosen: np.ndarray, *names: str) -> list[str]:
    found = summarise(np.array(ranks)[chosen])
    return [f"{getattr(found, name):{',.0f' if name == 'mean_rank' else '.3f'}}" for name in names]


def print_results(results: dict[str, dict], split: Split, edges: Ints) -> None:
    seen, usual = split.seen(edges), ("mrr", "hits_at_1", "hits_at_10")
    header = "Method|Tail MRR|Hits@1|Hits@10|Mean rank|Head MRR|Hits@1|Hits@10|Relation Hits@1|Classification"
    for place, (title, chosen) in enumerate((("whose ends are in training", seen), ("in all", np.ones_like(seen)))):
        print(f"{chosen.sum():,} triples {title}\n")
        rows = [
            [
                name,
                *figures(each["tail"], chosen, *usual, "mean_rank"),
                *figures(each["head"], chosen, *usual),
                *figures(each["relation"], chosen, "hits_at_1"),
                f"{each['accuracy'][place]:.3f}",
            ]
            for name, each in results.items()
            if "head" in each
        ]
        print_table(header.split("|"), rows)
    parts = {name: seen & (edges[:, 1] == number) for number, name in enumerate(split.train.relations)}
    for side in ("tail", "head", "relation"):
        print(f"MRR of the {side}, by relation, where the ends are in training\n")
        print_table(
            ["Method", *(f"`{name}` ({chosen.sum():,})" for name, chosen in parts.items())],
            (
                [name, *(figures(each[side], chosen, "mrr")[0] for chosen in parts.values())]
                for name, each in results.items()
                if side in each
            ),
        )
    print_table(
        ["Run", "Tail MRR", "Hits@1", "Hits@10", "CPU seconds to train"],
        ([name, *figures(each["tail"], seen, *usual), f"{each['seconds']:.0f}"] for name, each in results.items()),
    )


def ask_peer(options: argparse.Namespace, split: Split, edges: Ints, *arguments: object) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        triples = Path(folder, "triples.tsv")
        triples.write_text("".join("\t".join(triple) + "\n" for triple in spell(split.train, edges)))
        command = [options.peer, Path(__file__).with_name("peer_links.py"), options.data, *arguments]
        env = {"OMP_NUM_THREADS": "1", "PYSTOW_HOME": folder}
        return json.loads(measure.run([*command, triples] if len(edges) else command, env).stdout)


def duel(options: argparse.Namespace, split: Split, edges: Ints, method: str) -> dict:
    """Tail MRR and Hits@10 at the same width, batch and epochs."""
    predictor = fit(method, split.train, Corpus([]), quiet, PEER_EPOCHS)
    ours = summarise(rank_ends(predictor, split.known, edges))
    theirs = ask_peer(options, split, edges, method, PEER_EPOCHS, RECIPES[method].batch, "tail")
    return {"ours": [ours.mrr, ours.hits_at_10], "theirs": theirs["tails"]}


def timed(work: Callable[[], object]) -> list[float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return [time.perf_counter() - wall, time.process_time() - cpu]


def race(options: argparse.Namespace, split: Split, edges: Ints) -> dict:
    """TransE's median epoch, and the ranking of heads and tails. Each is [ours, PyKEEN's] of [wall, CPU] seconds."""
    result = {}
    for batch, ranked in ((1024, edges[:0]), (4096, edges)):
        theirs = ask_peer(options, split, ranked, "transe", 6, batch, "head,tail")
        trainer = Trainer(replace(RECIPES["transe"], batch=batch), split.train, Corpus([]))
        epochs = [timed(partial(trainer.run_epoch, epoch)) for epoch in range(6)]
        result[f"An epoch, in batches of {batch:,}"] = [np.median(epochs[1:], axis=0).tolist(), theirs["epoch"]]
    model = trainer.export()
    ours = timed(lambda: [rank_ends(model, split.known, edges, heads=side) for side in (True, False)])
    return result | {f"Ranking {len(edges):,} triples": [ours, theirs["ranking"]]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--validate", action="store_true", help="score the validation part, and not the test part")
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    split, part = read_split(options.data, options.graph), "valid" if options.validate else "test"
    edges = getattr(split, part)

    def kept(name: str, work: Callable[[], dict]) -> dict:
        print(name, file=sys.stderr)
        if not options.cache:
            return work()
        path = options.cache / part / (re.sub(r"\W+", "-", name) + ".json")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(work()))
        return json.loads(path.read_text())

    results = {
        name: kept(name, partial(evaluate, train, split, edges, in_full="," not in name))
        for name, train in runs(split, options.methods)
    }
    print_results(results, split, edges)
    if not options.peer:
        return
    seen = edges[split.seen(edges)]
    duels = {
        method: kept(f"PyKEEN {method}", partial(duel, options, split, sample(seen, PEER_SAMPLE), method))
        for method in options.methods
        if method in STRUCTURAL
    }
    print_table(
        ["Method", "Tail MRR", "Hits@10", "PyKEEN's MRR", "Hits@10"],
        ([method, *map("{:.3f}".format, each["ours"] + each["theirs"])] for method, each in duels.items()),
    )
    speeds = kept("speed", partial(race, options, split, sample(seen, SPEED_SAMPLE)))
    print_table(
        ["Work", "Seconds (CPU)", "PyKEEN's", "Times faster (CPU)"],
        (
            [
                work,
                *("{:.2f} ({:.2f})".format(*each) for each in pair),
                "{:.1f} ({:.1f})".format(*np.divide(*pair[::-1])),
            ]
            for work, pair in speeds.items()
        ),
    )


if __name__ == "__main__":
    main()
