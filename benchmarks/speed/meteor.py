"""`meteor` against NLTK's, in processor time. Usage: python benchmarks/speed/meteor.py DATA"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nltk
import polars as pl
from harness import build_score_arguments, print_header, print_row
from peers import load_peer

import mtgauge
from mtgauge.metrics.meteor.wordnet import find_wordnet_directory

PEER = "NLTK's METEOR"


def measure_processor_time(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def main(data: Path, nltk_directory: Path) -> None:
    (wordnet_directory := nltk_directory / "corpora" / "wordnet").mkdir(parents=True)
    for path in find_wordnet_directory().iterdir():
        (wordnet_directory / path.name).write_text(path.read_text("utf-8"), "utf-8", newline="\n")
    nltk.data.path.insert(0, str(nltk_directory))
    english, german = (
        pl.read_parquet(data / "test" / f"{name}.parquet").partition_by("system")[0]
        for name in ("wmt22-mqm.zh-en", "wmt23-mqm.en-de")
    )
    jobs = {
        "loading WordNet and 20 lines": english.tail(20),
        f"{len(english):,} English lines": english,
        f"{len(english):,} English lines again": english,
        f"{len(german):,} German paragraphs": german,
    }
    print_header()
    for job, rows in jobs.items():
        texts = build_score_arguments(rows.select("hypothesis", "reference"))
        seconds = measure_processor_time(partial(mtgauge.score, **texts, metrics="meteor"))
        print_row(
            f"`meteor`, {job}", seconds, PEER, measure_processor_time(partial(load_peer(PEER), **texts))
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(sys.argv[1]), Path(directory))
