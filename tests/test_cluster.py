"""A real cluster of two nodes, on loopback. Each run joins it from a process of its own."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from mtgauge.cli import main
from mtgauge.cluster import resolve_worker_metric
from mtgauge.data.segments import ScoringConfig
from mtgauge.metrics.registry import load_metric

MTGAUGE = [sys.executable, "-m", "mtgauge"]


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


LAUNCHER_SCRIPT = """
import json, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
options = dict(include_dashboard=False, include_log_monitor=False, no_monitor=True)
nodes = [cluster.add_node(node_ip_address="127.0.0.1", **options) for _ in range(2)]
raylets = [node.all_processes["raylet"][0].process.pid for node in nodes]
print(json.dumps([cluster.address, raylets]), flush=True)
sys.stdin.read()
"""


class Cluster:
    def __init__(self, home):
        # Without this file the head queries cloud metadata services, even with statistics off.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = {
            "XDG_CACHE_HOME": str(Path.home() / ".cache"),
            **os.environ,
            "HOME": str(home),
            "HF_HUB_OFFLINE": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            # With statistics off, the head would still report that they are off.
            "RAY_USAGE_STATS_REPORT_URL": "",
            "RAY_TMPDIR": str(home),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            # Despite its name, this keeps Ray on loopback on any system.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        self.launcher = self.start_process(sys.executable, "-c", LAUNCHER_SCRIPT)

    def wait_until_ready(self):
        self.address, raylets = json.loads(self.launcher.stdout.readline() or self.read_output(self.launcher))
        self.nodes = list(map(psutil.Process, raylets))

    def start_process(self, *command):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return psutil.Popen(list(map(str, command)), env=self.environment, text=True, **pipes)

    def read_output(self, process):
        stdout, stderr = process.communicate(timeout=240)
        assert process.returncode == 0, stderr
        return stdout


def list_process_tree(node):
    with suppress(psutil.NoSuchProcess):
        return [node, *node.children(recursive=True)]
    return []


def find_busy_workers(node):
    workers = []
    for process in list_process_tree(node):
        with suppress(psutil.NoSuchProcess):
            workers += [process] * "".join(process.cmdline()).startswith("ray::_run_task")
    return workers


def kill_processes(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture(scope="module")
def cluster():
    # Ray's socket paths would be too long under pytest's directory.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        cluster = Cluster(Path(home))
        try:
            cluster.wait_until_ready()
            yield cluster
        finally:
            kill_processes(list_process_tree(cluster.launcher))


@pytest.fixture(scope="module")
def score_arguments(tmp_path_factory):
    """Arguments for a run that lasts long enough for a test to kill a worker."""
    directory, generator = tmp_path_factory.mktemp("text"), np.random.default_rng(0)
    for name in ("a", "b", "reference"):
        lines = generator.integers(30, size=(500, 50)).astype(str)
        (directory / name).write_text("".join(" ".join(line) + "\n" for line in lines))
    files = [f"{directory}/a", f"{directory}/b", "-r", f"{directory}/reference"]
    return ["score", *files, "-m", "ter,bleu", "--segments", "-f", "json"]


def run_locally(arguments, capsys):
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr().out


def test_scores_and_their_order_survive_a_killed_worker(cluster, score_arguments, capsys):
    run = cluster.start_process(*MTGAUGE, *score_arguments, "--ray", cluster.address)
    kill_processes(wait_until(lambda: find_busy_workers(cluster.nodes[1])))
    assert json.loads(cluster.read_output(run)) == json.loads(run_locally(score_arguments, capsys))


def test_filtering_on_the_cluster_gives_the_local_rows(cluster, examples, tmp_path, capsys):
    sources, targets = (
        (examples / "en-de" / f"{name}.txt").read_text().splitlines() for name in ("source", "reference")
    )
    pairs = [f"{source}\t{target}\n" for source in sources for target in (*targets, *sources)]
    (tmp_path / "pairs.tsv").write_text("".join(pairs))
    arguments = ["filter", tmp_path / "pairs.tsv", "-l", "en-de", "--keep", "5%", "--dropped"]
    run = cluster.start_process(*MTGAUGE, *arguments, tmp_path / "remote.tsv", "--ray", cluster.address)
    expected = "".join(f"{source}\t{target}\n" for source, target in zip(sources, targets, strict=True))
    assert cluster.read_output(run) == run_locally([*arguments, tmp_path / "local.tsv"], capsys) == expected
    assert (tmp_path / "remote.tsv").read_text() == (tmp_path / "local.tsv").read_text()


def test_stored_scores_need_no_worker(cluster, tmp_path):
    (table := tmp_path / "a.csv").write_text("source,hypothesis,qe\ns,x,1\nt,y,2\n")
    run = cluster.start_process(*MTGAUGE, "score", table, "-m", "qe", "-f", "json", "--ray", cluster.address)
    assert json.loads(cluster.read_output(run))["systems"][0]["metrics"]["qe"]["score"] == 1.5


def test_a_ray_client_address_gives_the_local_scores(cluster, score_arguments, capsys):
    score_arguments = [argument.replace("ter,bleu", "bleu") for argument in score_arguments]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--address", cluster.address, "--host", "127.0.0.1", "--port", port, "--mode", "legacy"]
    server = cluster.start_process(sys.executable, "-m", "ray.util.client.server", *options)
    try:
        wait_until(lambda: port in (connection.laddr.port for connection in server.net_connections()))
        run = cluster.start_process(*MTGAUGE, *score_arguments, "--ray", f"ray://127.0.0.1:{port}")
        assert json.loads(cluster.read_output(run)) == json.loads(run_locally(score_arguments, capsys))
    finally:
        kill_processes(list_process_tree(server))


@pytest.mark.parametrize(
    ("metric", "precision", "expected_device", "expects_gpu"),
    [
        ("mre:precision=fp32", "fp32", "cpu", False),
        ("mre", "int8", "cpu", False),
        ("mre", "bf16", "cuda", True),  # As on a machine that has a GPU.
        ("mre:device=cuda:precision=fp32", "fp32", "cuda", True),
        ("comet", "fp32", None, False),
    ],
)
def test_workers_use_a_gpu_only_if_the_metric_asks_for_one(metric, precision, expected_device, expects_gpu):
    metric_spec = load_metric(metric)
    metric_spec.metric.build_signature = lambda config: {"precision": precision}
    specification, uses_gpu = resolve_worker_metric(metric_spec, ScoringConfig())
    options = load_metric(specification).metric.options
    assert (options.precision, getattr(options, "device", None)) == (precision, expected_device)
    assert uses_gpu == expects_gpu


def test_the_cluster_listens_on_loopback_only(cluster):
    connections = [
        connection
        for process in list_process_tree(cluster.launcher)
        for connection in process.net_connections()
    ]
    addresses = {connection.laddr.ip for connection in connections if connection.status == psutil.CONN_LISTEN}
    assert addresses
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


MAPPING_SCRIPT = """
import json, os, sys, time, uuid
from mtgauge import InputError
from mtgauge.cluster import map_on_cluster, open_ray_executor
import ray

def process_shard(model, shard):
    if shard == "bad":
        raise InputError("bad shard")
    time.sleep(0.05)
    return shard, model, os.getpid(), ray.get_runtime_context().get_node_id()

def build_model():
    return uuid.uuid4().hex

with open_ray_executor(sys.argv[1]):
    results = list(map_on_cluster(build_model, process_shard, range(40)))
    try:
        list(map_on_cluster(build_model, process_shard, ["bad"]))
    except InputError as error:
        message = str(error)
print(json.dumps([results, message]))
"""


def test_both_nodes_work_with_one_model_per_worker_and_errors_keep_their_type(cluster):
    results, error = json.loads(
        cluster.read_output(cluster.start_process(sys.executable, "-c", MAPPING_SCRIPT, cluster.address))
    )
    shards, models, workers, nodes = zip(*results, strict=True)
    assert shards == tuple(range(40))
    assert len(set(nodes)) == 2
    assert len(set(models)) == len(set(workers)) == 2
    assert error == "on a Ray worker: bad shard"


def test_scores_survive_a_lost_node(cluster, score_arguments, capsys):
    """Last on this cluster, which it leaves with connection node."""
    run = cluster.start_process(*MTGAUGE, *score_arguments, "--ray", cluster.address)
    wait_until(lambda: find_busy_workers(cluster.nodes[1]))
    kill_processes(list_process_tree(cluster.nodes[1]))
    assert json.loads(cluster.read_output(run)) == json.loads(run_locally(score_arguments, capsys))


def test_a_wrong_address_is_refused_at_once(score_arguments, capsys):
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        assert main([*score_arguments, "--ray", f"127.0.0.1:{unused_socket.getsockname()[1]}"]) == 2
    assert "no Ray cluster answers" in capsys.readouterr().err
    assert main([*score_arguments, "--ray", "local"]) == 2
    assert "HOST:PORT" in capsys.readouterr().err
