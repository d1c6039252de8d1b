"""A warm server: chrF's latency beside queued mre work, and 32 clients against the command line."""

import json
import socket
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from harness import (
    BenchmarkRun,
    build_request_bodies,
    build_score_arguments,
    format_duration,
    print_header,
    print_row,
    start_server,
    time_once,
    time_process,
)

from mtgauge.server.limits import Limits

CLIENT_COUNT = 32
# The metrics, the line count, and the line count of each request.
JOBS = (("bleu,chrf", 19_200, 100), ("bleu,chrf", 1280, 10), ("mre", 320, 2))
LATENCY_SAMPLE_COUNT = 200
QUEUED_REQUEST_LINES = 20


def main(run: BenchmarkRun) -> None:
    print("| Queued | chrF request | Median | 95th percentile | Median over idle |\n|---|---|--:|--:|--:|")
    for metric in ("mre", "mre:model=fast"):
        measure_latency(run, metric)
    print()
    measure_throughput(run)


def measure_latency(run: BenchmarkRun, metric: str) -> None:
    rows = run.read_test_set("wmt22-mqm.en-de")

    def build_body(name: str, start: int, line_count: int) -> str:
        arguments = build_score_arguments(rows.slice(start, line_count))
        return json.dumps(arguments | {"lang": "en-de", "metrics": [name]})

    idle_medians: dict[int, float] = {}
    with start_server("-m", f"{metric},chrf") as post_request:

        def print_latencies(state: str) -> None:
            for line_count in (1, 100):
                times = sample_latencies(partial(post_request, build_body("chrf", 0, line_count)))
                median, tail = statistics.median(times), statistics.quantiles(times, n=20)[-1]
                ratio = median / idle_medians.setdefault(line_count, median)
                durations = f"{format_duration(median)} | {format_duration(tail)}"
                print(f"| {state} | {line_count} lines | {durations} | {ratio:.1f} |", flush=True)

        print_latencies("Nothing")
        with ExitStack() as connections:
            for index in range(Limits().open_requests):
                body = build_body(metric, index * QUEUED_REQUEST_LINES, QUEUED_REQUEST_LINES)
                headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
                connection = connections.enter_context(
                    socket.create_connection(("127.0.0.1", post_request.port))
                )
                connection.sendall(f"POST /score HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
            print_latencies(f"{Limits().open_requests} `{metric}` requests")
        time.sleep(0.1)  # The server must see the disconnections, or it is still full.
        delay = time_once(partial(post_request, build_body(metric, 0, 1)))
        print_latencies(f"The same, abandoned; the next `{metric}` request took {format_duration(delay)}")


def sample_latencies(send_request: Callable[[], object]) -> list[float]:
    times = []
    for _ in range(LATENCY_SAMPLE_COUNT):
        time.sleep(0.02)  # Spreads the samples over the phases of a neural batch.
        times.append(time_once(send_request))
    return times


def measure_throughput(run: BenchmarkRun) -> None:
    print_header()
    output_file = run.directory / "scores.json"
    for metrics, line_count, request_line_count in JOBS:
        rows = run.read_test_set("wmt22-mqm.en-de").head(line_count)
        bodies = build_request_bodies(rows, request_line_count, "en-de")
        with start_server("-m", metrics) as post_request, ThreadPoolExecutor(CLIENT_COUNT) as clients:
            start = time.perf_counter()
            responses = list(clients.map(post_request, bodies))
            server_seconds = time.perf_counter() - start
        options = ["-m", metrics, "-l", "en-de", "--segments", "-o", output_file]
        command_seconds = time_process("mtgauge", "score", *run.write_inputs(rows), *options)
        for key, result in json.loads(output_file.read_bytes())["systems"][0]["metrics"].items():
            if [score for response in responses for score in response[key]["segments"]] != result["segments"]:
                raise SystemExit(f"the server's {key} scores differ from the command line's")
        job = f"serve {metrics}, {line_count:,} lines, {request_line_count} a request"
        print_row(job, server_seconds, "mtgauge score", command_seconds)
