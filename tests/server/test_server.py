import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from gated_metric import Gate, GatedMetric

import mtgauge
from mtgauge.cli import main
from mtgauge.metrics.registry import MetricSpec, load_metrics
from mtgauge.server import create_app, open_batchers
from mtgauge.server.batching import Batcher
from mtgauge.server.limits import Limits

REQUEST = {"hypotheses": ["a b c"], "references": ["a b d"], "lang": "en"}


def create_client(metric_specs=None, **options):
    batchers = {spec.key: Batcher(spec) for spec in metric_specs or load_metrics("bleu,chrf:beta=1")}
    transport = httpx.ASGITransport(create_app(batchers, **options))
    return httpx.AsyncClient(transport=transport, base_url="http://localhost")


def post_request(client, **options):
    return asyncio.run(client.post("/score", **options))


def test_32_clients_of_a_real_server_get_the_command_lines_scores(tmp_path, capsys):
    words = np.random.default_rng(0).integers(20, size=(2, 640, 15)).astype(str)
    hypotheses, references = ([" ".join(line) for line in side] for side in words)
    for name, lines in (("hyp", hypotheses), ("ref", references)):
        (tmp_path / name).write_text("\n".join(lines))
    options = ["-m", "bleu,chrf,ter", "-l", "en"]
    assert (
        main(["score", f"{tmp_path}/hyp", "-r", f"{tmp_path}/ref", *options, "--segments", "-f", "json"]) == 0
    )
    expected = json.loads(capsys.readouterr().out)["systems"][0]["metrics"]

    command = [sys.executable, "-m", "mtgauge", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with (
                httpx.Client(base_url=url, timeout=60, trust_env=False) as client,
                ThreadPoolExecutor(32) as pool,
            ):

                def request_scores(lines):
                    body = {"hypotheses": hypotheses[lines], "references": references[lines]}
                    return client.post("/score", json=body).raise_for_status().json()["metrics"]

                responses = list(
                    pool.map(request_scores, (slice(start, start + 5) for start in range(0, 640, 5)))
                )
                corpus_response = request_scores(slice(None))
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()
    for key, result in expected.items():
        assert [score for response in responses for score in response[key]["segments"]] == result["segments"]
        assert (corpus_response[key]["score"], corpus_response[key]["signature"]) == (
            result["score"],
            result["signature"],
        )


def test_an_unscored_segment_is_null_and_lowers_the_coverage(tmp_path):
    gate = Gate(tmp_path, uses_encoder=False)
    gate.open()
    client = create_client([MetricSpec("gated", "gated", GatedMetric(gate), {})])
    body = post_request(client, json={"hypotheses": ["ab", "c"], "references": ["a", "?"]}).json()
    result, [notice] = body["metrics"]["gated"], body["notices"]
    assert (result["score"], result["segments"], result["coverage"]) == (2, [2, None], 0.5)
    assert (notice["kind"], notice["lines"], notice["details"]["metric"]) == ("unscored", [2], "gated")


def test_a_worker_process_gives_the_scores_of_this_process():
    texts = {"hypotheses": ["Der Zug ist spät.", "Hund"], "references": ["Der Zug hat Verspätung.", "Katze"]}
    [expected] = mtgauge.score(**texts, lang="de", metrics="mre:model=fast").values()
    with open_batchers(load_metrics("mre:model=fast")) as batchers:
        transport = httpx.ASGITransport(create_app(batchers, lang="de"))
        client = httpx.AsyncClient(transport=transport, base_url="http://localhost")
        [result] = post_request(client, json=texts).json()["metrics"].values()
    assert (result["segments"], result["signature"]) == (expected.segments, expected.signature)


def test_a_model_that_cannot_be_loaded_stops_the_server_with_its_cause(capsys):
    assert main(["serve", "-m", "mre:model=runs/typo", "--port", "0"]) == 2
    assert "there is no such directory" in capsys.readouterr().err


def test_requests_past_the_limits_are_refused():
    async def generate_chunks(delay_seconds):
        for _ in range(20):
            yield b" " * 20
            await asyncio.sleep(delay_seconds)

    client = create_client(limits=Limits(request_bytes=200, request_segments=2, upload_timeout_seconds=0.5))
    assert post_request(client, json=REQUEST | {"hypotheses": ["x" * 200]}).status_code == 413
    assert post_request(client, json={"hypotheses": ["x"] * 3, "references": ["x"] * 3}).status_code == 413
    assert post_request(client, content=generate_chunks(0)).status_code == 413
    assert post_request(client, content=generate_chunks(1)).status_code == 408


def test_a_request_chooses_among_the_loaded_metrics():
    client = create_client()
    assert list(post_request(client, json=REQUEST).json()["metrics"]) == ["bleu", "chrf:beta=1"]
    assert list(post_request(client, json=REQUEST | {"metrics": ["chrf"]}).json()["metrics"]) == [
        "chrf:beta=1"
    ]
    assert asyncio.run(client.get("/metrics")).json() == ["bleu", "chrf:beta=1"]


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"metrics": ["ter"]}, "not among this server's"),
        ({"metrics": ["bleu:order=1"]}, "not among this server's"),
        ({"metrics": ["mre:model=runs/mine"]}, "not among this server's"),
        ({"references": ["a", "b"]}, "one entry per hypothesis"),
        ({"references": None}, "needs references"),
        ({"hypotheses": []}, "no hypotheses"),
        ({"hypotheses": "text"}, "hypotheses"),
        ({"hypotheses": ["\ud800"]}, "hypotheses"),
        ({"hypotheses": ["x" * 100_001]}, "limit"),
        ({"reference": ["a"]}, "body.reference"),
        ({"lang": "klingon!"}, "language code"),
    ],
)
def test_bad_requests_name_the_cause(overrides, cause):
    response = post_request(
        create_client(), content=json.dumps(REQUEST | overrides), headers={"content-type": "application/json"}
    )
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_notices_count_the_requests_own_lines():
    response = post_request(
        create_client(), json={"hypotheses": ["a b c d", ""], "references": [["a b c d", "a b c e"], "c d"]}
    ).json()
    assert [(notice["kind"], notice["lines"]) for notice in response["notices"]] == [("empty", [2])]


def test_a_token_protects_all_but_the_health_check_and_the_docs():
    client = create_client(token="sesame")
    for header, status in (("", 401), ("Bearer sesam", 401), ("Bearer sesame", 200)):
        assert post_request(client, json=REQUEST, headers={"authorization": header}).status_code == status
    statuses = [asyncio.run(client.get(path)).status_code for path in ("/metrics", "/health", "/docs")]
    assert statuses == [401, 200, 200]
    assert asyncio.run(client.get("/openapi.json")).json()["paths"]["/score"]["post"]["security"]


def test_without_a_token_only_loopback_names_are_served():
    assert post_request(create_client(), json=REQUEST, headers={"host": "other.test"}).status_code == 403


def test_a_non_loopback_address_is_never_bound_without_a_token(capsys, monkeypatch):
    monkeypatch.setenv("MTGAUGE_TOKEN", "")
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("bound"))
    assert main(["serve", "-m", "bleu", "--host", "0.0.0.0"]) == 2
    assert "needs a token" in capsys.readouterr().err


def test_a_port_in_use_is_a_clear_error(capsys):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert main(["serve", "-m", "bleu", "--port", str(listener.getsockname()[1])]) == 2
    assert "cannot listen" in capsys.readouterr().err
