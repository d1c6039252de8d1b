"""Queueing, against a real server on loopback whose metric is paused until a test releases it."""

import json
import os
import socket
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import pytest
import uvicorn
from gated_metric import Gate, GatedMetric

from mtgauge.metrics.registry import MetricSpec, load_metric
from mtgauge.server import create_app, open_batchers
from mtgauge.server.limits import Limits


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def read_response(connection):
    response = connection.getresponse()
    return response.status, json.load(response)


class Server:
    def __init__(self, port, gate, futures, exit_stack):
        self.port, self.gate, self.futures, self.exit_stack = port, gate, futures, exit_stack

    def send_request(self, hypothesis, metric="gated"):
        connection = self.exit_stack.enter_context(
            closing(HTTPConnection("127.0.0.1", self.port, timeout=60))
        )
        body = {"hypotheses": [hypothesis], "references": ["a"], "lang": "en", "metrics": [metric]}
        connection.request("POST", "/score", json.dumps(body), {"Content-Type": "application/json"})
        return connection

    def fill_queue(self, hypotheses):
        """Send "first", and queue `hypotheses` in order while it is being scored."""
        connections = [self.send_request("first")]
        wait_until(self.gate.list_batches)
        for hypothesis in hypotheses:
            connections.append(self.send_request(hypothesis))
            wait_until(lambda: len(self.futures) == len(connections))
        return connections


@pytest.fixture(scope="module", params=["worker", "thread"])
def batchers(request, tmp_path_factory):
    metric = GatedMetric(Gate(tmp_path_factory.mktemp("gate"), uses_encoder=request.param == "worker"))
    with open_batchers([MetricSpec("gated", "gated", metric, {}), load_metric("chrf")]) as batchers:
        yield batchers


@pytest.fixture
def start_server(batchers, monkeypatch):
    gate, futures, submit_block = (
        batchers["gated"].metric_spec.metric.options,
        [],
        batchers["gated"].submit_block,
    )
    gate.close()

    def record_future(block):
        futures.append(future := submit_block(block))
        return future

    monkeypatch.setattr(batchers["gated"], "submit_block", record_future)

    @contextmanager
    def run_server(limits):
        config = uvicorn.Config(create_app(batchers, limits=limits), log_config=None)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            thread = threading.Thread(target=(server := uvicorn.Server(config)).run, args=([listener],))
            port = listener.getsockname()[1]
            thread.start()
            yield Server(port, gate, futures, stack)
            gate.open()
            server.should_exit = True
            thread.join()

    with ExitStack() as stack:
        yield lambda limits=None: stack.enter_context(run_server(limits))


only_worker = pytest.mark.parametrize("batchers", ["worker"], indirect=True)


def test_queued_requests_are_scored_in_one_batch(start_server):
    server = start_server()
    hypotheses = ["x" * length for length in range(1, 9)]
    connections = server.fill_queue(hypotheses)
    server.gate.open()
    scores = [read_response(connection)[1]["metrics"]["gated"]["score"] for connection in connections]
    assert scores == [5, *range(1, 9)]
    assert server.gate.list_batches() == [["first"], hypotheses]


def test_a_failure_affects_only_the_request_that_caused_it(start_server):
    server = start_server()
    connections = server.fill_queue(["a", "unreadable", "fatal", "b"])
    server.gate.open()
    assert [read_response(connection)[0] for connection in connections] == [200, 200, 422, 503, 200]


@pytest.mark.parametrize("limits", [Limits(open_requests=3), Limits(open_bytes=280)])
def test_a_full_queue_gives_429_but_an_encoder_queue_does_not_block_other_metrics(limits, start_server):
    server = start_server(limits)
    connections = server.fill_queue(["a", "b"])
    response = server.send_request("c").getresponse()
    assert (response.status, response.headers["retry-after"]) == (429, "1")
    assert read_response(server.send_request("a", "chrf"))[0] == (200 if server.gate.uses_encoder else 429)
    server.gate.open()
    assert [read_response(connection)[0] for connection in connections] == [200] * 3
    assert read_response(server.send_request("c"))[0] == 200


def test_a_metric_does_not_wait_for_another(start_server):
    server = start_server()
    server.fill_queue(["a"])
    assert read_response(server.send_request("a", "chrf"))[1]["metrics"]["chrf"]["score"] == 100
    assert not any(future.done() for future in server.futures)


def test_an_abandoned_request_is_dropped_and_frees_its_capacity(start_server):
    server = start_server(Limits(open_requests=3))
    first, abandoned, last = server.fill_queue(["abandoned", "last"])
    abandoned.close()
    wait_until(server.futures[1].cancelled)
    replacement = server.send_request("replacement")
    wait_until(lambda: len(server.futures) == 4)
    server.gate.open()
    assert [read_response(connection)[0] for connection in (first, last, replacement)] == [200] * 3
    assert server.gate.list_batches() == [["first"], ["last", "replacement"]]


@only_worker
def test_a_running_batch_stops_when_it_is_abandoned(start_server):
    server = start_server()
    first, second = server.fill_queue(["second"])
    first.close()
    wait_until(lambda: server.gate.list_batches() == [["first"], ["second"]])  # The gate is still closed.
    server.gate.open()
    assert read_response(second)[1]["metrics"]["gated"]["score"] == 6


@only_worker
def test_the_upload_timeout_does_not_apply_to_a_queued_request(start_server):
    server = start_server(Limits(upload_timeout_seconds=0.3))
    [connection] = server.fill_queue([])
    time.sleep(0.4)
    server.gate.open()
    assert read_response(connection)[0] == 200


@only_worker
def test_a_worker_that_exits_is_restarted_at_low_priority_and_its_log_is_forwarded(start_server, caplog):
    server = start_server()
    server.gate.open()
    status, body = read_response(server.send_request("crash"))
    assert status == 503
    assert "exited with status 9" in body["detail"]
    assert read_response(server.send_request("a"))[0] == 200
    [worker_id] = [int(message.split()[-1]) for message in caplog.messages if "Loading in" in message]
    assert os.getpriority(os.PRIO_PROCESS, worker_id) == min(19, os.nice(0) + 10)
