"""`filter` as a whole process on distinct, sound news sentences, against the target of 300 pairs a second.

Alone: python benchmarks/speed/filter.py DATA [--pairs 20000 200000]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import measure_process

TARGET_PAIRS_PER_SECOND = 300


def write_corpus(data: Path, pair_count: int, path: Path) -> None:
    """Write NTREX's English and Hindi lines, with a number that makes each repetition distinct."""
    ntrex = pl.read_parquet(data / "parallel" / "ntrex128.parquet", columns=["en", "hi"]).rows()
    with path.open("w", encoding="utf-8") as file:
        for index in range(pair_count):
            source, target = ntrex[index % len(ntrex)]
            file.write(f"({index}) {source}\t({index}) {target}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds parallel/ntrex128.parquet")
    parser.add_argument("--pairs", type=int, nargs="+", default=[20_000], help="the corpus sizes")
    options = parser.parse_args()
    print("| Pairs | Pairs/s | Ratio to the target | CPU ms per pair | Peak memory |\n|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        corpus = Path(directory, "pairs.tsv")
        for pair_count in options.pairs:
            write_corpus(options.data, pair_count, corpus)
            command = ["-m", "mtgauge", "filter", corpus, "-l", "en-hi", "--keep", "80%"]
            seconds, cpu_seconds, megabytes = measure_process(sys.executable, *command)
            rate = pair_count / seconds
            print(
                f"| {pair_count:,} | {rate:.0f} | {rate / TARGET_PAIRS_PER_SECOND:.1f} | "
                f"{1000 * cpu_seconds / pair_count:.2f} | {megabytes:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
