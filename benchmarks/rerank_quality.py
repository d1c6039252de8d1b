"""The mean human score of the machine translations that `mtgauge.rerank` selects, with no reference.

Usage: python benchmarks/rerank_quality.py DATA/test/wmt22-mqm.zh-en.parquet
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import mtgauge


def read_pools(path: Path, sample_size: int | None) -> pl.DataFrame:
    """Return a row per source segment, with the other columns as lists, without human translations."""
    rows = pl.read_parquet(path).filter(~pl.col("system").str.contains("(?i)^(ref|human)"))
    # Shuffled, since the first of equal scores wins, and the file's order of systems must not decide.
    rows = rows.sort("segment", "system").sample(fraction=1, shuffle=True, seed=0)
    pools = rows.group_by("lp", "segment", "source", maintain_order=True).agg(pl.all()).sort("segment")
    return pools.sample(sample_size, seed=0) if sample_size else pools


def print_row(name: str, scores: np.ndarray, random_scores: np.ndarray) -> None:
    gains = scores - random_scores
    margin = 1.96 * gains.std(ddof=1) / np.sqrt(len(gains))
    print(f"| {name} | {scores.mean():.2f} | {gains.mean():+.2f} ± {margin:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("judgements", type=Path, help="a Parquet file of one language pair")
    parser.add_argument(
        "--metrics",
        nargs="*",
        default=["", "mre"],
        help="to rerank with, against the source; '' is the default selection",
    )
    parser.add_argument("--mbr", nargs="*", default=["chrf"], metavar="METRIC", help="to do MBR with")
    parser.add_argument("--sample", type=int, help="the number of source segments; default: all")
    arguments = parser.parse_args()
    pools = read_pools(arguments.judgements, arguments.sample)
    human_scores, random_scores = pools["score"], pools["score"].list.mean().to_numpy()
    print(
        f"{len(pools):,} sources\n\n| Selection | Mean human score | Gain, with 95% interval |\n|---|--:|--:|"
    )
    print_row("At random", random_scores, random_scores)
    for name in pools.select(pl.col("^peer:.*-src$")).columns:
        print_row(name, human_scores.list.get(pools[name].list.arg_max()).to_numpy(), random_scores)
    for is_mbr, metrics in (True, arguments.mbr), (False, arguments.metrics):
        for metric in metrics:
            result = mtgauge.rerank(
                pools["hypothesis"].to_list(),
                pools["source"],
                lang=pools["lp"][0],
                metric=metric or None,
                mbr=is_mbr,
            )
            selected = human_scores.list.get(pl.Series(result.indices)).to_numpy()
            print_row(f"`{'--mbr ' * is_mbr}-m {metric}`" if metric else "Default", selected, random_scores)


if __name__ == "__main__":
    main()
