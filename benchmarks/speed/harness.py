"""Shared by the benchmark modules: test data, timers, a server, and Markdown table output."""

import json
import re
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import polars as pl

# A child inherits its parent's peak memory, so a minimal interpreter spawns the measured command.
_MEASURING_SCRIPT = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


@dataclass(frozen=True, slots=True)
class BenchmarkRun:
    """The command's options, and an empty temporary directory."""

    data: Path
    python: Path
    row_pattern: str
    sample_size: int
    budget_seconds: float
    directory: Path

    def read_test_set(self, name: str) -> pl.DataFrame:
        """Read a set such as wmt22-mqm.en-de, with every system's rows in the same order."""
        return pl.read_parquet(self.data / "test" / f"{name}.parquet").sort("system", "segment")

    def write_lines(self, name: str, lines: Iterable[str]) -> Path:
        with (self.directory / name).open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        return self.directory / name

    def write_inputs(self, rows: pl.DataFrame) -> list[str | Path]:
        """Write `rows` to text files, and return the arguments of `mtgauge score` that name them."""
        flags = {"hypothesis": [], "reference": ["-r"], "source": ["-s"]}
        return [
            argument
            for side, flag in flags.items()
            if side in rows.columns
            for argument in (*flag, self.write_lines(side, rows[side]))
        ]


def measure_minimum(measure_seconds: Callable[[], float]) -> float:
    """Return the minimum of five measurements, or of as many as fit in two seconds."""
    times = [measure_seconds()]
    while len(times) < 5 and sum(times) < 2:
        times.append(measure_seconds())
    return min(times)


def time_once(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def time_call(function: Callable[[], object]) -> float:
    return measure_minimum(lambda: time_once(function))


def measure_process(program: str | Path, *arguments: object) -> list[float]:
    """Return a command's wall-clock seconds, processor seconds and peak resident megabytes (on Linux)."""
    path = Path(sysconfig.get_path("scripts")) / program
    return list(map(float, run_command(sys.executable, "-c", _MEASURING_SCRIPT, path, *arguments).split()))


def time_process(program: str | Path, *arguments: object) -> float:
    return measure_minimum(lambda: measure_process(program, *arguments)[0])


def run_command(*command: object) -> bytes:
    process = subprocess.run(list(map(str, command)), capture_output=True)
    if process.returncode:
        raise SystemExit(process.stderr.decode())
    return process.stdout


@contextmanager
def start_server(*options: str) -> Iterator[Callable[[str], Any]]:
    """Start `mtgauge serve` on loopback, and yield a function from a request body to its metrics."""
    command = [sys.executable, "-m", "mtgauge", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(int(match[1]) for line in server.stderr if (match := re.search(r"\.1:(\d+)", line)))

            def post_request(body: str) -> Any:
                connection = HTTPConnection("127.0.0.1", port)
                connection.request("POST", "/score", body.encode(), {"Content-Type": "application/json"})
                return json.load(connection.getresponse())["metrics"]

            post_request(json.dumps({"hypotheses": ["Hallo"], "references": ["Hallo"]}))
            post_request.port = port
            yield post_request
        finally:
            server.terminate()


def build_score_arguments(rows: pl.DataFrame) -> dict[str, list[str]]:
    """Return the arguments of `mtgauge.score`, which are also the fields of a request."""
    names = {"hypothesis": "hypotheses", "reference": "references", "source": "sources"}
    return {plural: rows[side].to_list() for side, plural in names.items() if side in rows.columns}


def build_request_bodies(rows: pl.DataFrame, segment_count: int, lang: str) -> list[str]:
    return [
        json.dumps(build_score_arguments(chunk) | {"lang": lang}, ensure_ascii=False)
        for chunk in rows.iter_slices(segment_count)
    ]


def print_header() -> None:
    print("| Job | mtgauge | Peer | Peer's time | Ratio |\n|---|--:|---|--:|--:|")


def print_row(job: str, mtgauge_seconds: float, peer: str, peer_seconds: float) -> None:
    times = f"{format_duration(mtgauge_seconds)} | {peer} | {format_duration(peer_seconds)}"
    print(f"| {job} | {times} | {peer_seconds / mtgauge_seconds:,.1f} |", flush=True)


def format_duration(value: float) -> str:
    return f"{value * 1000:.1f} ms" if value < 1 else f"{value:,.1f} s"
