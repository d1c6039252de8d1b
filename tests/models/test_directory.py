import json
import shutil
import socket

import pytest

from mtgauge.errors import ModelError
from mtgauge.models.directory import open_model_directory, write_manifest


def write_model(path, weights=b"weights", settings=None, training=None, architecture="joint"):
    path.mkdir(parents=True)
    (path / "head.safetensors").write_bytes(weights)
    write_manifest(
        path, architecture, settings or {"hidden": (2, 1)}, {"a": {"worst": -25, "best": 0}}, training or {}
    )
    return path


def edit_manifest(path, **changes):
    manifest = path / "mtgauge.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))


def test_the_digest_covers_what_determines_scores(tmp_path):
    variants = [{}, {"training": {"steps": 3}}, {"weights": b"other"}, {"settings": {"hidden": [3]}}]
    digests = [
        open_model_directory(write_model(tmp_path / str(n), **changes)).digest
        for n, changes in enumerate(variants)
    ]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: edit_manifest(path, format_version=2), "format version 2"),
        (lambda path: edit_manifest(path, settings={}), "edited after training"),
        (lambda path: edit_manifest(path, files=3), "mtgauge.json is damaged"),
        (lambda path: (path / "mtgauge.json").write_text('{"format'), "mtgauge.json is damaged"),
        (lambda path: (path / "mtgauge.json").write_text("[]"), "mtgauge.json is damaged"),
        (lambda path: (path / "mtgauge.json").unlink(), "it has no mtgauge.json"),
        (lambda path: (path / "head.safetensors").write_bytes(b"weighty"), "head.safetensors changed"),
        (lambda path: (path / "head.safetensors").unlink(), "lacks head.safetensors"),
        (shutil.rmtree, "no such directory"),
    ],
)
def test_a_damaged_directory_is_refused_by_name(tmp_path, damage, message):
    damage(write_model(tmp_path / "model"))
    with pytest.raises(ModelError, match=message) as refusal:
        open_model_directory(tmp_path / "model")
    assert str(tmp_path / "model") in str(refusal.value)


def test_an_unknown_architecture_is_refused(tmp_path):
    with pytest.raises(ModelError, match="unknown architecture 'future'"):
        open_model_directory(write_model(tmp_path / "model", architecture="future"))


def test_a_cached_hub_model_opens_with_no_network(tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--team--metric", "a" * 40
    snapshot = write_model(repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments: pytest.fail("the hub was contacted"))
    assert open_model_directory("team/metric").path == snapshot

    (snapshot / "head.safetensors").unlink()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=r"could not download head\.safetensors of team/metric"):
        open_model_directory("team/metric")
