"""Model directories and checkpoints of format 1 open and give the scores that their release gave."""

import hashlib
import json
import shutil
import tomllib
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import mtgauge
from mtgauge.cli import main
from mtgauge.models.aligned import texts
from mtgauge.training.pretrained import Encoder, EncoderSettings

STORED = Path(__file__).with_name("format-1")
RELEASED = json.loads((STORED / "scores.json").read_bytes())


def assert_released_scores(model, released_name):
    metric = mtgauge.load(f"mre:model={model}:precision=fp32:device=cpu")
    rows = RELEASED["rows"]
    for inputs, expected in RELEASED["models"][released_name].items():
        references = rows["reference"] if "ref" in inputs else None
        sources = rows["source"] if "src" in inputs else None
        scores = metric.score(rows["hypothesis"], references, sources).segments
        assert scores == pytest.approx(expected, abs=1e-4), inputs


@pytest.mark.parametrize("architecture", ["aligned", "joint"])
def test_a_model_directory_gives_the_released_scores(architecture):
    assert_released_scores(STORED / architecture, architecture)


def test_the_released_bundled_model_gives_the_released_scores():
    assert_released_scores("aligned", "bundled")


def test_a_pretrained_encoder_loads_with_all_its_weights():
    stored = load_file(STORED / "contrastive" / "model.safetensors")
    loaded = Encoder(EncoderSettings(encoder=str(STORED / "contrastive"))).model.state_dict()
    torch.testing.assert_close(loaded, stored, atol=0, rtol=0)


@pytest.mark.parametrize(("architecture", "step"), [("joint", 3), ("aligned", 12)])
def test_a_checkpoint_resumes_to_the_released_result(architecture, step, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    output_directory = f"{architecture}-interrupted"
    assert main(["train", f"{architecture}.toml", "--output", output_directory]) == 0
    assert f"after step {step}" in capsys.readouterr().err
    assert_released_scores(Path(output_directory).resolve(), architecture)


def test_the_negation_list_of_the_aligned_architecture_is_the_released_one():
    # Format 1 does not store the list, though scores depend on it. The rows above use few of its entries.
    entries = tomllib.loads(Path(texts.__file__).with_name("negations.toml").read_text(encoding="utf-8"))
    digest = hashlib.sha256(json.dumps(entries, sort_keys=True).encode()).hexdigest()
    assert digest[:16] == "d9afe9a14f8fa4ac"
