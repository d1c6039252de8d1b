"""Rekha on English with cached vectors, and on Hindi with none."""

from functools import partial

from grid import start_peer
from harness import BenchmarkRun, build_score_arguments, print_header, print_row, time_call, time_once
from texts import build_workloads

import mtgauge


def main(run: BenchmarkRun) -> None:
    print_header()
    english = run.read_test_set("wmt22-mqm.zh-en").partition_by("system")[0].select("hypothesis", "reference")
    with start_peer(run, "NLTK's METEOR", english) as (_, timer):
        peer_seconds = timer(english)
    for metric in ("rekha", "rekha+"):
        score = partial(
            mtgauge.score, **build_score_arguments(english), lang="en", metrics=[f"{metric}:cache=yes"]
        )
        score()
        job = f"`{metric}`, {len(english):,} English lines, cached vectors"
        print_row(job, time_call(score), "NLTK's METEOR", peer_seconds)

    hindi = next(
        workload.rows for workload in build_workloads(run, 2000) if workload.name == "Indic sentences"
    )
    rekha_seconds, mre_seconds = (
        time_once(partial(mtgauge.load(metric).score, **build_score_arguments(hindi), lang="en-hi"))
        for metric in ("rekha", "mre")
    )
    print_row(f"`rekha`, {len(hindi):,} Hindi lines, no cached vectors", rekha_seconds, "`mre`", mre_seconds)
