"""A pytest plugin whose `hub` fixture replaces the Hugging Face hub with a server on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

LFS_SUFFIXES = (".safetensors", ".ckpt", ".bin")


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.command, self.path))
        repository, _, suffix = self.path[1:].partition("/resolve/")
        name = suffix.partition("/")[2]
        content = hub.repositories.get(repository, {}).get(name)
        self.send_response(404 if content is None else hub.status)
        self.send_header("Content-Length", str(len(content or b"")))
        if repository not in hub.repositories:
            self.send_header("X-Error-Code", "RepoNotFound")
        elif content is None:
            self.send_header("X-Error-Code", "EntryNotFound")
        else:
            self.send_header("X-Repo-Commit", hub.commit)
            self.send_header("ETag", f'"{hub.compute_etag(name, content)}"')
        self.end_headers()
        return content or b""

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(content[:100])
        self.server.on_transfer()
        self.wfile.write(content[100:])

    def log_message(self, *arguments):
        pass


class MockHub(ThreadingHTTPServer):
    def __init__(self, cache_directory):
        super().__init__(("127.0.0.1", 0), HubHandler)
        self.cache_directory, self.url = cache_directory, f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.requests = {}, []
        self.status, self.commit = 200, "a" * 40
        self.on_transfer = lambda: None

    def compute_etag(self, name, content):
        if name.endswith(LFS_SUFFIXES):
            return hashlib.sha256(content).hexdigest()
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()

    def add_directory(self, repository, directory):
        paths = filter(lambda path: path.is_file(), directory.rglob("*"))
        self.repositories[repository] = {
            path.relative_to(directory).as_posix(): path.read_bytes() for path in paths
        }

    def list_downloads(self):
        return [path.rpartition("/")[2] for method, path in self.requests if method == "GET"]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The hub of this process and of its children, with an empty cache."""
    from huggingface_hub import constants

    with MockHub(tmp_path / "hub") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(server.cache_directory))
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        for name, value in {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(server.cache_directory),
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        yield server
        server.shutdown()
