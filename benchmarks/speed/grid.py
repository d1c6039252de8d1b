"""The peer's time over mtgauge's, by command line / Python / server. ~ marks an extrapolated time."""

import functools
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl
from harness import (
    BenchmarkRun,
    build_request_bodies,
    build_score_arguments,
    format_duration,
    measure_minimum,
    start_server,
    time_call,
    time_process,
)
from mre import build_comet_22_peer
from texts import Workload, build_workloads

import mtgauge

Timer = Callable[[pl.DataFrame], float]
Times = dict[int, tuple[float, bool]]
"""By size, the seconds and whether they are extrapolated."""

SIZES = (1, 100, 2000, 30_000)
REQUEST_SEGMENTS = 2000
# A row's name, our metric, whether sources are given, and the peers.
JOBS = (
    ("`bleu`", "bleu", False, ("sacreBLEU's BLEU", "bleuscore")),
    ("`chrf`", "chrf", False, ("sacreBLEU's chrF", "fastchrf")),
    ("`ter`", "ter", False, ("sacreBLEU's TER",)),
    ("`rekha`", "rekha:cache=yes", False, ("NLTK's METEOR",)),
    ("`mre`, no source", "mre", False, ("bert-score",)),
    ("`mre`", "mre", True, ("unbabel-comet",)),
)


def time_all_sizes(run: BenchmarkRun, timer: Timer, rows: pl.DataFrame) -> Times:
    """Extrapolate by character count for sizes above both `run.sample_size` and the time budget."""
    characters = rows["hypothesis"].str.len_chars().cum_sum()
    measured: dict[int, float] = {}

    def extrapolate(size: int) -> float:
        largest = max(measured)
        ratio = (characters[size - 1] - characters[0]) / max(1, characters[largest - 1] - characters[0])
        return measured[1] + max(0, measured[largest] - measured[1]) * ratio

    for size in sorted({*SIZES, run.sample_size}):
        if size <= run.sample_size or extrapolate(size) <= run.budget_seconds:
            measured[size] = timer(rows.head(size))
    return {size: (measured.get(size) or extrapolate(size), size not in measured) for size in SIZES}


@contextmanager
def start_peer(run: BenchmarkRun, name: str, rows: pl.DataFrame) -> Iterator[tuple[float, Timer]]:
    """Yield the peer's start-up seconds and a timer of its warm calls."""
    python = run.python if name in ("bert-score", "unbabel-comet") else sys.executable
    checkpoint = [build_comet_22_peer(run).checkpoint] if name == "unbabel-comet" else []
    command = [python, Path(__file__).with_name("peers.py"), name, *checkpoint]
    log, start = run.directory / "peer.log", time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors, text=True, **pipes) as process:

        def send_request(line: str) -> float:
            print(line, file=process.stdin, flush=True)
            return float(process.stdout.readline() or sys.exit(log.read_text()))

        def time_rows(batch: pl.DataFrame) -> float:
            return measure_minimum(functools.partial(send_request, json.dumps(build_score_arguments(batch))))

        warm_up_texts = dict.fromkeys(build_score_arguments(rows), ("One", "two"))
        send_request(json.dumps(warm_up_texts | {"references": ["a", "b"]}))
        yield time.perf_counter() - start, time_rows


def time_interfaces(
    run: BenchmarkRun, metric: str, workload: Workload, send_request: Callable[[str], object]
) -> list[Times]:
    loaded = mtgauge.load(metric)

    def time_command_line(rows: pl.DataFrame) -> float:
        return time_process("mtgauge", "score", *run.write_inputs(rows), "-m", metric, "-l", workload.lang)

    def time_python(rows: pl.DataFrame) -> float:
        return time_call(functools.partial(loaded.score, **build_score_arguments(rows), lang=workload.lang))

    def time_server(rows: pl.DataFrame) -> float:
        bodies = build_request_bodies(rows, REQUEST_SEGMENTS, workload.lang)
        return time_call(lambda: list(map(send_request, bodies)))

    if metric == "rekha:cache=yes":
        time_python(workload.rows)  # Fills the word vector cache. rekha.py times the uncached case.
    return [
        time_all_sizes(run, timer, workload.rows) for timer in (time_command_line, time_python, time_server)
    ]


def format_cell(size: int, mtgauge_times: list[Times], peer_times: Times, startup_seconds: float) -> str:
    """No peer has a server, so mtgauge's is compared with the peer's Python call."""
    warm_seconds, is_scaled = peer_times[size]
    peer_seconds = startup_seconds + warm_seconds, warm_seconds, warm_seconds
    ratios = [seconds / times[size][0] for seconds, times in zip(peer_seconds, mtgauge_times, strict=True)]
    formatted = " / ".join(f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.2g}" for ratio in ratios)
    return "~" * (is_scaled or any(times[size][1] for times in mtgauge_times)) + formatted


def main(run: BenchmarkRun) -> None:
    all_workloads = build_workloads(run, max(SIZES))
    print(
        "| Metric | Peer | Text |", " | ".join(f"{size:,}" for size in SIZES), "| Ours on 2,000, in Python |"
    )
    print("|---|---|---|" + "--:|" * (len(SIZES) + 1))
    for job, metric, with_sources, names in JOBS:
        workloads = [
            workload if with_sources else replace(workload, rows=workload.rows.drop("source"))
            for workload in all_workloads
            if re.search(run.row_pattern, f"{job} {workload.name}")
        ]
        if not workloads:
            continue
        with start_server("-m", metric) as send_request:
            mtgauge_times = [time_interfaces(run, metric, workload, send_request) for workload in workloads]
        for name in names:
            with start_peer(run, name, workloads[0].rows) as (startup_seconds, timer):
                for workload, times in zip(workloads, mtgauge_times, strict=True):
                    peer_times = time_all_sizes(run, timer, workload.rows)
                    cells = [format_cell(size, times, peer_times, startup_seconds) for size in SIZES]
                    row = [job, name, workload.name, *cells, format_duration(times[1][2000][0])]
                    print("|", " | ".join(row), "|", flush=True)
