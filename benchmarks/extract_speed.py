"""`read` as a whole process, beside bare forward passes of bert-base-cased over the same reports' sentences.

    python benchmarks/extract_speed.py DATA GRAPH

Both use every core. The reports are AnnoCTR's posts; the larger folder shows whether memory grows.
"""

import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from transformers import AutoModel, AutoTokenizer

from measure import THREATLOOM, print_table, run
from threatloom.extract.learn.corpora.labelled import files_of
from threatloom.extract.learn.corpora.reports import prose_of

PEER = "google-bert/bert-base-cased"
SAMPLE, BATCH = 320, 16


def peer_rate(sentences: list[str]) -> float:
    """Sentences a second, in batches of like length, without loading or tokenising."""
    tokenizer, model = AutoTokenizer.from_pretrained(PEER), AutoModel.from_pretrained(PEER).eval()
    sample = sorted(random.Random(0).sample(sentences, SAMPLE), key=len)
    batches = [
        tokenizer(sample[at : at + BATCH], padding=True, truncation=True, return_tensors="pt")
        for at in range(0, SAMPLE, BATCH)
    ]
    started = time.perf_counter()
    with torch.inference_mode():
        for batch in batches:
            model(**batch)
    return SAMPLE / (time.perf_counter() - started)


def main(data: Path, graph: Path) -> None:
    reports = [text for _, text in sorted(files_of(data / "corpora/annoctr/text.tar.xz").items())]
    random.Random(0).shuffle(reports)
    sentences = [[each.text for each in prose_of(text)] for text in reports]
    peer, rows = peer_rate([each for own in sentences for each in own]), []
    for count in (1, 40, 160):
        with TemporaryDirectory() as folder:
            for number, text in enumerate(reports[:count]):
                Path(folder, f"{number}.md").write_text(text)
            done = run([*THREATLOOM, "--db", graph, "read", folder, "--dry-run", "--format", "json"])
        total = sum(map(len, sentences[:count]))
        rate = total / done.seconds
        rows.append(
            [
                count,
                f"{total:,}",
                f"{done.seconds:.1f}",
                f"{rate:.0f}",
                f"{peer:.0f}",
                f"{rate / peer:.1f}x",
                f"{done.peak_mib:.0f}",
            ]
        )
    print_table(["Reports", "Sentences", "Seconds", "Sentences a second", "bert-base", "Ratio", "Peak MiB"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
