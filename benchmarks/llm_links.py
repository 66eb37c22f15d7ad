"""Tail prediction on a sample: a graph model alone, the LLM that THREATLOOM_LLM_* names alone, and both.

python benchmarks/llm_links.py DATA GRAPH FOLDER [--validate] [--characters N] [--parallel N]

Weights are tuned on 150 validation triples, and 150 test triples are scored. Ranks are filtered, and one beyond 50 is a
miss. FOLDER keeps the graph models' candidates and the LLM's answers, so that a second run trains and asks nothing.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from transformers import AutoModel, AutoTokenizer

from link_data import Split, flaw_candidates, read_split, spell
from measure import print_table
from threatloom.graph.database import reading
from threatloom.graph.tables import GRAPH
from threatloom.infer.consult import Consultant, Encode, Weights
from threatloom.infer.consult.fusion import Candidate
from threatloom.infer.consult.question import MAX_CHARACTERS, suggestions
from threatloom.infer.consult.tuning import Example, tune
from threatloom.infer.links.learn.corpus import Corpus
from threatloom.infer.links.learn.methods import fit
from threatloom.llm import Client, connect

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
METHODS = {"gat": "GAT", "fused": "Default"}
PAPERS_WEIGHTS = Weights(beta=0.3, threshold=0.62)
TOP = 50


class Filtered(dict):
    """A graph model's guesses, which remember the other true tails that were taken out of them."""

    others: set[str]


class FilteringConsultant(Consultant):
    def candidates(self, description: str, base: Filtered, **options: bool) -> dict[str, list[Candidate]]:
        offered = super().candidates(description, base, **options)
        return {relation: [each for each in found if each.id not in base.others] for relation, found in offered.items()}


class Triple(NamedTuple):
    description: str
    base: Filtered
    relation: str
    tail: str


def minilm() -> Encode:
    tokenizer, model = AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER)

    @cache
    @torch.inference_mode()
    def vector(text: str) -> np.ndarray:
        states = model(**tokenizer(text, truncation=True, max_length=256, return_tensors="pt")).last_hidden_state
        return torch.nn.functional.normalize(states.mean(1))[0].numpy()

    return lambda texts: np.stack([vector(text) for text in texts])


def graph_candidates(split: Split, path: Path) -> dict[str, dict[str, list[dict]]]:
    if not path.exists():
        corpus, rows = Corpus(split.nodes), {}
        for method in METHODS:
            model = fit(method, split.train, corpus, progress=lambda line: print(line, file=sys.stderr))
            rows[method] = {part: flaw_candidates(split, model, getattr(split, part)) for part in ("valid", "test")}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(rows))
    return json.loads(path.read_text())


def triples(split: Split, rows: list[dict], characters: int) -> Iterator[Triple]:
    tails = defaultdict(set)
    for head, relation, tail in spell(split.train, split.known.edges):
        tails[head, relation].add(tail)
    for row in rows:
        ids, scores = zip(*row["candidates"], strict=True)
        base = Filtered({row["relation"]: dict(zip(ids, softmax(scores).tolist(), strict=True))})
        base.others = tails[row["head"], row["relation"]] - {row["tail"]}
        yield Triple(split.nodes[split.train.find(row["head"])].text[:characters], base, row["relation"], row["tail"])


def ask_ahead(client: Client, sample: Sequence[Triple], parallel: int) -> None:
    """Fills the cache. Like prompts go together, since servers reuse a common beginning."""
    questions = sorted({(triple.relation, triple.description.strip()) for triple in sample})
    with ThreadPoolExecutor(parallel) as pool:
        list(pool.map(lambda each: suggestions(client, each[1], [each[0]], restricted=False), questions))
    usage = client.usage
    print(f"{len(questions)} questions. {usage.summary()}", *usage.warnings(), end="\n\n")
    if usage.failed or usage.capped:
        sys.exit("Some questions were not put to the LLM, so no figure would be fair to it.")


def rank(tail: str, ids: list[str]) -> float:
    return ids.index(tail) + 1 if tail in ids[:TOP] else np.inf


def ranks_together(consultant: Consultant, weights: dict[str, Weights], sample: Sequence[Triple]) -> np.ndarray:
    consultant.weights = weights
    lists = (consultant.fuse(triple.description, triple.base)[triple.relation] for triple in sample)
    return np.array([rank(each.tail, [f.id for f in fused]) for each, fused in zip(sample, lists, strict=True)])


def ranks_of_llm(consultant: Consultant, sample: Sequence[Triple]) -> np.ndarray:
    """Without the graph model's guesses, which would settle namesakes."""
    ranks = []
    for triple in sample:
        nothing = Filtered({triple.relation: {}})
        nothing.others = triple.base.others
        offered = consultant.candidates(triple.description, nothing).get(triple.relation, [])
        ranks.append(rank(triple.tail, [candidate.id for candidate in offered]))
    return np.array(ranks)


def interval(values: np.ndarray, sign: str = "") -> str:
    means = np.random.default_rng(0).choice(values, (10_000, len(values))).mean(1)
    low, high = np.quantile(means, [0.025, 0.975])
    return f"{values.mean():{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def figures(name: str, ranks: np.ndarray, alone: np.ndarray | None = None) -> list[str]:
    gain = "" if alone is None else interval(1 / ranks - 1 / alone, "+")
    return [name, interval(ranks <= 1), f"{(ranks <= 10).mean():.3f}", f"{(1 / ranks).mean():.3f}", gain]


def compare(
    name: str, consultant: Consultant, valid: Sequence[Triple], sample: Sequence[Triple]
) -> tuple[list[list[str]], list[list[object]]]:
    """Rows for the table of results, and for that of the tuning."""
    examples = [Example(each.description, each.base, {each.relation: [each.tail]}) for each in valid]
    with tempfile.TemporaryDirectory() as folder:
        tuned = tune(consultant, examples, Path(folder))
    settings = {
        "the paper's β of 0.3": {triple.relation: PAPERS_WEIGHTS for triple in sample},
        "best weights found": {relation: result.weights for relation, result in tuned.items()},
        "weights that tuning keeps": dict(consultant.weights),
    }
    alone = np.array([rank(triple.tail, list(triple.base[triple.relation])) for triple in sample])
    results = [figures(f"{name} alone", alone)]
    for setting, weights in settings.items():
        results.append(figures(f"{name} and LLM, {setting}", ranks_together(consultant, weights, sample), alone))
    tuning = [
        [name, relation, r.examples, f"{r.weights.beta:.2f}", f"{r.base_mrr:.3f}", f"{r.fused_mrr:.3f}", r.kept]
        for relation, r in tuned.items()
    ]
    return results, tuning


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "graph", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--validate", action="store_true", help="score the validation sample")
    parser.add_argument("--characters", type=int, default=MAX_CHARACTERS, help="of each description that the LLM sees")
    parser.add_argument("--parallel", type=int, default=1, help="questions in flight")
    options = parser.parse_args()
    torch.set_num_threads(1)
    part = "valid" if options.validate else "test"
    with connect(options.folder / "answers") as client, reading(options.graph, GRAPH) as db:
        split = read_split(options.data, options.graph)
        rows = graph_candidates(split, options.folder / "candidates.json")
        samples = {
            (method, each): list(triples(split, rows[method][each], options.characters))
            for method in METHODS
            for each in ("valid", part)
        }
        ask_ahead(client, samples["gat", "valid"] + samples["gat", part], options.parallel)
        consultant = FilteringConsultant(db, client, minilm())
        results, tunings = [figures("LLM alone", ranks_of_llm(consultant, samples["gat", part]))], []
        print(f"The ontology and the graph ruled out {consultant.discarded} of {consultant.suggested} suggestions.\n")
        for method, name in METHODS.items():
            compared, tuning = compare(name, consultant, samples[method, "valid"], samples[method, part])
            results += compared
            tunings += tuning
    print_table(["Method", "Hits@1 (95% interval)", "Hits@10", "MRR", "Gain in MRR (95% interval)"], results)
    print_table(["Tuning", "Relation", "Examples", "β", "MRR alone", "MRR with LLM, held out", "Kept"], tunings)


if __name__ == "__main__":
    main()
