"""MBR over 64 distinct candidates: chrF against fastchrf, and `mre:model=fast` against scoring every pair."""

import argparse
import random
from difflib import SequenceMatcher
from pathlib import Path

import fastchrf
import numpy as np
import polars as pl
from harness import print_header, print_row, time_call, time_once

import mtgauge

POOL_SIZE = 64
FAST, LANG = "mre:model=fast", "en-de"


def build_pools(data: Path, source_count: int) -> tuple[list[list[str]], list[str]]:
    """Return pools and their sources. A candidate is a WMT22 system's output, or a splice of two."""
    rows = pl.read_parquet(data / "test" / f"wmt22-mqm.{LANG}.parquet").filter(
        ~pl.col("system").str.starts_with("ref")
    )
    groups = (
        rows.group_by("source", maintain_order=True)
        .agg("hypothesis")
        .sample(fraction=1, shuffle=True, seed=0)
    )
    generator, pools, sources = random.Random(0), [], []
    for source, outputs in groups.iter_rows():
        pool = dict.fromkeys(outputs)
        for _ in range(4 * POOL_SIZE):
            first, second = (output.split() for output in generator.sample(outputs, 2))
            spans = SequenceMatcher(None, first, second).get_opcodes()
            parts = (generator.choice([first[i:j], second[k:m]]) for _, i, j, k, m in spans)
            pool[" ".join(word for part in parts for word in part)] = None
            if len(pool) == POOL_SIZE:
                pools.append(list(pool))
                sources.append(source)
                break
        if len(pools) == source_count:
            break
    return pools, sources


def time_chrf(pools: list[list[str]]) -> None:
    def select_with_mtgauge() -> list[int | None]:
        return mtgauge.rerank(pools, metric="chrf", mbr=True).indices

    def select_with_fastchrf() -> list[int]:
        return np.mean(fastchrf.pairwise_chrf(pools, pools), axis=2).argmax(axis=1).tolist()

    same_count = sum(np.equal(select_with_mtgauge(), select_with_fastchrf()))
    job = f"`chrf`, {len(pools)} sources, {same_count} with the same selection"
    print_row(job, time_call(select_with_mtgauge), "fastchrf", time_call(select_with_fastchrf))


def time_fast(pools: list[list[str]], sources: list[str], pairs_per_source: int) -> None:
    metric, generator = mtgauge.load(FAST), random.Random(0)
    pairs = [
        (generator.choice(pool), generator.choice(pool), source)
        for pool, source in zip(pools, sources, strict=True)
        for _ in range(pairs_per_source)
    ]
    peers = {
        "a call per pair": lambda: [metric.score(*zip(pair), lang=LANG) for pair in pairs],
        "one call for all pairs": lambda: metric.score(*zip(*pairs, strict=True), lang=LANG),
    }
    metric.score(*zip(pairs[0]), lang=LANG)
    seconds = time_once(lambda: mtgauge.rerank(pools, sources, lang=LANG, metric=metric, mbr=True))
    for name, score_pairs in peers.items():
        peer_seconds = time_once(score_pairs) * POOL_SIZE**2 / pairs_per_source
        print_row(
            f"`{FAST}`, {len(pools)} sources", seconds, f"{name}, scaled from {len(pairs)}", peer_seconds
        )


def compare_with_exact(pools: list[list[str]], sources: list[str], metric_name: str) -> None:
    options = {"lang": LANG, "metric": mtgauge.load(metric_name), "mbr": True}
    indices = mtgauge.rerank(pools, sources, **options).indices
    scores = np.array(mtgauge.rerank(pools, sources, exact=True, **options).scores)
    selected = scores[np.arange(len(pools)), indices]
    losses, ranks = scores.max(axis=1) - selected, 1 + (scores > selected[:, None]).sum(axis=1)
    print(
        f"`{metric_name}`: the exact best for {(ranks == 1).sum()} of {len(pools)} sources; worst rank "
        f"{ranks.max()}; loss of expected score {losses.mean():.4f} on average, {losses.max():.4f} at most "
        f"({(scores.max(axis=1) - scores.mean(axis=1)).mean():.4f} at random)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--exact",
        type=int,
        metavar="SOURCES",
        help="compare with exact MBR, which is slow",
    )
    parser.add_argument("--metric", default=FAST, help="the metric for --exact")
    arguments = parser.parse_args()
    pools, sources = build_pools(arguments.data, arguments.exact or 60)
    if arguments.exact:
        compare_with_exact(pools, sources, arguments.metric)
    else:
        print_header()
        time_chrf(pools)
        time_fast(pools[:3], sources[:3], pairs_per_source=100)


if __name__ == "__main__":
    main()
