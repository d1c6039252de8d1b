"""The bundled model on WMT22 en-de, against unbabel-comet at COMET-22's shape. Loading is not timed."""

import json
from pathlib import Path

from checkpoints import BASE, COMET_22, Peer, sample_batches, time_metric
from harness import BenchmarkRun, print_header, print_row
from huggingface_hub import hf_hub_download

import mtgauge

LARGE = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16, "num_hidden_layers": 24}


def build_comet_22_peer(run: BenchmarkRun) -> Peer:
    """XLM-R large with random weights, which do not affect the time."""
    encoder = run.directory / "encoder"
    encoder.mkdir()
    config = json.loads(Path(hf_hub_download(BASE, "config.json")).read_bytes())
    (encoder / "config.json").write_text(json.dumps(config | LARGE))
    (encoder / "tokenizer.json").write_bytes(Path(hf_hub_download(BASE, "tokenizer.json")).read_bytes())
    settings = {"pretrained_model": str(encoder), "load_pretrained_weights": False, **COMET_22}
    return Peer(run.python, run.directory, "RegressionMetric", settings)


def main(run: BenchmarkRun) -> None:
    systems = run.read_test_set("wmt22-mqm.en-de").partition_by("system")
    sampled = sample_batches(systems, run.sample_size)
    scale = systems[0]["source"].str.len_chars().sum() / sampled[0]["source"].str.len_chars().sum()
    # A second system is timed too, because the peer's cache may make later ones cheaper.
    results = build_comet_22_peer(run).score_systems(sampled[:2])
    first, later = (result["seconds"] * scale for result in results)
    metric, peer = mtgauge.load("mre"), f"unbabel-comet, scaled by length from {len(sampled[0])} segments"
    print_header()
    for system_count in (1, len(systems)):
        job = f"`mre`, {system_count} × {len(systems[0]):,} segments"
        print_row(job, time_metric(metric, systems[:system_count]), peer, first + (system_count - 1) * later)
