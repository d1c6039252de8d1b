import hashlib
import os
import re
import select
import socket
import socketserver
import subprocess
import sys
import threading
from dataclasses import replace

import huggingface_hub
import pytest

from mtgauge.cli import main
from mtgauge.encoders.cache import enable_full_verification, prepare_cache_directory
from mtgauge.encoders.hub import PinnedFile, download_file, locate_file
from mtgauge.errors import ModelError

CONTENT = bytes(range(256)) * 64
WEIGHTS = PinnedFile(
    "some/model", "a" * 40, "model.safetensors", "16 kB", hashlib.sha256(CONTENT).hexdigest()
)


@pytest.fixture(autouse=True)
def publish_model(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    hub.repositories["some/model"] = {"model.safetensors": CONTENT, "config.json": CONTENT[1:]}


def fetch_in_subprocess():
    script = f"from mtgauge.encoders.hub import PinnedFile; print({WEIGHTS!r}.fetch_file().stat().st_size)"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_a_download_states_its_size_and_is_then_used_without_a_request(hub, caplog):
    assert WEIGHTS.fetch_file().read_bytes() == CONTENT
    assert "Downloading model.safetensors of some/model (16 kB, once)" in caplog.text
    hub.requests.clear()
    assert WEIGHTS.fetch_file().read_bytes() == CONTENT
    assert hub.requests == []


def test_timeouts_above_the_limit_of_epoll_do_not_fail_a_download(monkeypatch):
    for variable in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        monkeypatch.setenv(variable, "1500000000")
    assert fetch_in_subprocess().stdout == f"{len(CONTENT)}\n"


def test_a_failed_download_names_the_cause_and_a_rerun_succeeds(hub):
    hub.status = 403
    with pytest.raises(ModelError, match=r"could not download model\.safetensors of some/model.*403"):
        WEIGHTS.fetch_file()
    hub.status = 200
    assert WEIGHTS.fetch_file().read_bytes() == CONTENT


def test_a_download_with_another_hash_is_refused():
    with pytest.raises(ModelError, match="is not the published model"):
        replace(WEIGHTS, sha256="0" * 64).fetch_file()


@pytest.mark.parametrize("damage_content", [lambda content: content[:100], lambda content: content[::-1]])
@pytest.mark.parametrize(
    "fetch_file",
    [
        WEIGHTS.fetch_file,
        lambda: download_file("some/model", "model.safetensors"),
        lambda: download_file("some/model", "config.json"),
    ],
)
def test_a_damaged_file_in_the_hub_cache_is_downloaded_again(fetch_file, damage_content, caplog):
    path = fetch_file()
    expected = path.read_bytes()
    path.write_bytes(damage_content(expected))
    assert fetch_file().read_bytes() == expected
    assert f"{path} is damaged" in caplog.text


def test_a_file_is_downloaded_once_from_a_mirror_with_other_etags(hub):
    hub.compute_etag = lambda name, content: hashlib.sha1(content).hexdigest()
    assert download_file("some/model", "config.json") == download_file("some/model", "config.json")
    assert hub.list_downloads() == ["config.json"]


def test_full_verification_repairs_pinned_files_but_does_not_restore_deleted_ones(hub):
    def prepare_model():
        with enable_full_verification():
            prepare_cache_directory("model", lambda _: WEIGHTS.fetch_file(), [WEIGHTS])

    prepare_model()
    path = WEIGHTS.fetch_file()
    os.truncate(path, 100)
    prepare_model()
    assert path.read_bytes() == CONTENT
    path.unlink()
    prepare_model()
    assert not path.exists()


@pytest.mark.parametrize(
    "model", ["runs/typo", "./other/typo", "typo", "a/b/typo", "~/typo", "existing/typo"]
)
def test_a_missing_directory_is_reported_without_a_request(model, hub, tmp_path):
    (tmp_path / "existing").mkdir()
    with pytest.raises(ModelError, match=f"^{model}: there is no such directory"):
        locate_file(model, "config.json")
    assert hub.requests == []


@pytest.mark.parametrize(("is_offline", "cause"), [(False, "404"), (True, "offline")])
def test_an_ambiguous_name_is_reported_as_a_directory_and_as_a_hub_name(
    is_offline, cause, monkeypatch, caplog
):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", is_offline)
    with pytest.raises(ModelError, match=f"^other/typo: there is no such directory.*{cause}"):
        locate_file("other/typo", "config.json")
    assert "Downloading" not in caplog.text


def test_a_repository_that_lacks_the_file_is_not_reported_as_missing():
    with pytest.raises(ModelError, match=r"^the hub repository some/model has no mtgauge\.json"):
        locate_file("some/model", "mtgauge.json")


def test_a_download_goes_through_a_socks_proxy(hub, monkeypatch):
    requested_ports = []

    class SocksHandler(socketserver.StreamRequestHandler):
        """RFC 1928, for an IPv4 address without authentication. It connects only to the mock hub."""

        def handle(self):
            self.rfile.read(self.rfile.read(2)[1])
            self.wfile.write(b"\5\0")
            requested_ports.append(int.from_bytes(self.rfile.read(10)[-2:]))
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            with socket.create_connection(hub.server_address) as upstream:
                peers = {upstream: self.request, self.request: upstream}
                while data := (sender := select.select(peers, [], [])[0][0]).recv(1 << 16):
                    peers[sender].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SocksHandler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(variable)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        result = fetch_in_subprocess()
        proxy.shutdown()
    assert result.stdout == f"{len(CONTENT)}\n", result.stderr
    assert set(requested_ports) == {hub.server_port}


@pytest.mark.parametrize("metric", ["mre:model={}", "comet:model={}", "rekha:vectors={}"])
@pytest.mark.parametrize("model", ["runs/typo", "other/typo"])
def test_every_model_option_reports_a_missing_path(metric, model, faults, capsys):
    files = [str(faults / "missing-model-directory" / name) for name in ("mt.txt", "reference.txt")]
    assert main(["score", files[0], "-r", files[1], "-s", files[1], "-m", metric.format(model)]) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert re.search(f"{model}.*no such directory|no word vectors at '{model}'", message)


def test_sigterm_during_a_download_leaves_no_partial_file(hub, tmp_path):
    hub.repositories["some/vectors"] = {"model.bin": CONTENT}
    is_transferring, is_terminated = threading.Event(), threading.Event()
    hub.on_transfer = lambda: is_transferring.set() or is_terminated.wait(60)
    command = [sys.executable, "-m", "mtgauge", "download", "-m", "rekha:vectors=some/vectors"]
    with subprocess.Popen(command) as process:
        assert is_transferring.wait(60)
        assert list(tmp_path.rglob("*.incomplete"))
        process.terminate()
    is_terminated.set()
    assert process.returncode == 143
    assert not list(tmp_path.rglob("*.incomplete"))
