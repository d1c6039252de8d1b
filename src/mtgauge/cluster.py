"""Distributes work over a running Ray cluster. Each worker process builds a model once and keeps it."""

import functools
import logging
import math
import os
import pickle
import socket
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from itertools import islice, pairwise
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import MtgaugeError, OptionError, require_extra
from mtgauge.metrics.registry import MetricSpec, load_metric
from mtgauge.scoring import Executor, execute_locally
from mtgauge.selection.filter.checks import CheckedMetric, add_checks

_MAX_WORKER_CORES = 4
"""These cores share one copy of a model."""
_MIN_SHARD_ROWS = 100
_MAX_RETRIES = 5

_model_cache: dict[bytes, Any] = {}


class ClusterError(MtgaugeError):
    """The cluster cannot be reached, or its workers keep failing."""


@contextmanager
def open_ray_executor(address: str) -> Iterator[Executor]:
    """Connect to the cluster at `address` (HOST:PORT, ray://HOST:PORT or auto) while the block runs."""
    if address != "auto" and _probe_address(address) in ("127.0.0.1", "::1"):
        # Otherwise Ray replaces a loopback address with the machine's external one.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    with require_extra("ray", "--ray"):
        import ray
    # Ray reports a dead worker on stdout, which is reserved for results.
    with redirect_stdout(sys.stderr):
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise ClusterError(f"cannot join the Ray cluster at {address}: {error}") from error
        try:
            yield _score_blocks
        finally:
            ray.shutdown()


def map_on_cluster[Model, Shard, Result](
    build_model: Callable[[], Model],
    process_shard: Callable[[Model, Shard], Result],
    shards: Iterable[Shard],
    *,
    use_gpu: bool = True,
) -> Iterator[Result]:
    """Yield `process_shard(build_model(), shard)` for each shard, in order, retrying if a worker dies."""
    import ray

    resources, worker_count = _plan_workers(use_gpu)
    # Without max_calls=0, Ray ends a GPU worker, and so unloads its model, after each task.
    options = {"max_calls": 0, "max_retries": _MAX_RETRIES, "scheduling_strategy": "SPREAD", **resources}
    task, pickled_builder = ray.remote(**options)(_run_task), ray.cloudpickle.dumps(build_model)
    core_count = resources["num_cpus"]
    submissions = (task.remote(pickled_builder, core_count, process_shard, shard) for shard in shards)
    pending = deque(islice(submissions, 4 * worker_count))
    while pending:
        try:
            result = ray.get(pending.popleft())
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None)
            if isinstance(cause, MtgaugeError):
                raise type(cause)(f"on a Ray worker: {cause}") from error
            raise ClusterError(
                f"a Ray worker failed: {cause or error} Every node needs this version of mtgauge, "
                "the same model directories, and memory for one model per worker."
            ) from error
        pending.extend(islice(submissions, 1))
        yield result


def resolve_worker_metric(metric_spec: MetricSpec, config: ScoringConfig) -> tuple[str, bool]:
    """Return the specification that workers load, and whether they need a GPU."""
    # With the signature appended, a worker whose model or precision differs fails instead of scoring.
    specification = metric_spec.key + metric_spec.build_signature(config).removeprefix(metric_spec.name)
    device = getattr(metric_spec.metric.options, "device", "cpu")
    if device == "auto":  # A worker would select any GPU of its node, even one that it has not reserved.
        device = "cuda" if metric_spec.metric.build_signature(config).get("precision") == "bf16" else "cpu"
        specification += f":device={device}"
    return specification, device.startswith("cuda")


def _probe_address(address: str) -> str:
    """Connect once and return the peer's IP address. Ray would retry a wrong address for minutes."""
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        host, port = url.hostname, url.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise OptionError(f"--ray {address}: give a running cluster's HOST:PORT, ray://HOST:PORT or auto.")
    try:
        with socket.create_connection((host, port), timeout=10) as connection:
            return connection.getpeername()[0]
    except OSError as error:
        raise ClusterError(
            f"no Ray cluster answers at {address}: {error}. Start one with 'ray start --head'."
        ) from error


def _plan_workers(use_gpu: bool) -> tuple[dict[str, int], int]:
    """Return the resources that one worker reserves, and the number of workers that fit the cluster."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if use_gpu and (gpu_count := int(sum(node.get("GPU", 0) for node in nodes))):
        return {"num_cpus": 1, "num_gpus": 1}, gpu_count
    # An autoscaling cluster may have no worker node until it receives tasks.
    core_counts = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
    worker_cores = min(_MAX_WORKER_CORES, *core_counts)
    return {"num_cpus": worker_cores}, sum(count // worker_cores for count in core_counts)


def _run_task[Shard, Result](
    pickled_builder: bytes, core_count: int, process_shard: Callable[[Any, Shard], Result], shard: Shard
) -> Result:
    # Imported, because Ray may serialise this function with a copy of its globals.
    from mtgauge.cluster import _model_cache

    if pickled_builder not in _model_cache:
        os.environ.setdefault("MTGAUGE_THREADS", str(core_count))
        _model_cache.clear()
        _model_cache[pickled_builder] = pickle.loads(pickled_builder)()
    return process_shard(_model_cache[pickled_builder], shard)


def _score_blocks(metric_spec: MetricSpec, blocks: Sequence[Segments]) -> Iterator[FloatArray]:
    if not blocks or not metric_spec.metric.can_run_on_cluster:
        yield from execute_locally(metric_spec, blocks)
        return
    build_metric, use_gpu = _plan_worker_metric(metric_spec, blocks[0].config)
    max_shard_count = math.ceil(2 * _plan_workers(use_gpu)[1] / len(blocks))
    shard_counts = [max(1, min(max_shard_count, len(block) // _MIN_SHARD_ROWS)) for block in blocks]
    shards = (
        block.select_rows(range(start, end))
        for block, count in zip(blocks, shard_counts, strict=True)
        for start, end in pairwise(len(block) * index // count for index in range(count + 1))
    )
    results = map_on_cluster(build_metric, _compute_statistics, shards, use_gpu=use_gpu)
    for count in shard_counts:
        yield np.concatenate(list(islice(results, count)))


def _plan_worker_metric(
    metric_spec: MetricSpec, config: ScoringConfig
) -> tuple[Callable[[], MetricSpec], bool]:
    """Return the function that builds the metric on a worker, and whether the metric needs a GPU."""
    if isinstance(metric_spec.metric, CheckedMetric):
        checks = metric_spec.metric.options.checks
        build_scorer, use_gpu = _plan_worker_metric(metric_spec.metric.options.scorer, config)
        return lambda: add_checks(build_scorer(), checks), use_gpu
    specification, use_gpu = resolve_worker_metric(metric_spec, config)
    return functools.partial(load_metric, specification), use_gpu


def _compute_statistics(metric_spec: MetricSpec, shard: Segments) -> FloatArray:
    metric_spec.build_signature(shard.config)  # Raises if this worker cannot reproduce it.
    return metric_spec.metric.compute_statistics(shard)
