"""`comet` against unbabel-comet on WMT22 en-de, on one checkpoint that it writes. Loading is not timed."""

import json
import math
import os
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from harness import BenchmarkRun, print_header, print_row, run_command, time_once

import mtgauge
from mtgauge.scoring.api import LoadedMetric

BASE = "FacebookAI/xlm-roberta-base"
COMET_22 = {"layer_transformation": "sparsemax", "layer_norm": False}
PEER_BATCH = 16


class Peer:
    """unbabel-comet, in its own environment, with a checkpoint that it has written."""

    def __init__(self, python: Path, directory: Path, model_class: str, settings: dict[str, object]) -> None:
        self.directory, self.checkpoint = directory, directory / "checkpoints" / "model.ckpt"
        self._run = partial(run_command, python, Path(__file__).with_name("comet_peer.py"))
        self._run("write", directory, model_class, json.dumps(settings))

    def score_systems(self, systems: list[pl.DataFrame]) -> list[dict[str, Any]]:
        rows = [
            system.select(src="source", mt="hypothesis", ref="reference").to_dicts() for system in systems
        ]
        (self.directory / "rows.json").write_text(json.dumps(rows))
        return json.loads(self._run("score", self.directory, self.directory / "rows.json"))


def sample_batches(systems: list[pl.DataFrame], segment_count: int) -> list[pl.DataFrame]:
    """Take evenly spaced batches of the peer's length-sorted batches. Random rows need more padding."""
    order = systems[0]["source"].str.len_chars().arg_sort().to_numpy()
    batch_count = math.ceil(segment_count / PEER_BATCH)
    centres = ((np.arange(batch_count) + 0.5) * len(order) / batch_count).astype(int)
    rows = np.concatenate([order[centre - PEER_BATCH // 2 :][:PEER_BATCH] for centre in centres])
    return [system[rows] for system in systems]


def time_metric(metric: LoadedMetric, systems: list[pl.DataFrame]) -> float:
    hypotheses = {system["system"][0]: system["hypothesis"].to_list() for system in systems}
    references, sources = systems[0]["reference"].to_list(), systems[0]["source"].to_list()
    return time_once(partial(mtgauge.score, hypotheses, references, sources, lang="en-de", metrics=[metric]))


def main(run: BenchmarkRun) -> None:
    systems = sample_batches(run.read_test_set("wmt22-mqm.en-de").partition_by("system"), run.sample_size)
    peer = Peer(run.python, run.directory, "RegressionMetric", {"pretrained_model": BASE, **COMET_22})
    times = [result["seconds"] for result in peer.score_systems(systems)]
    print_header()
    # The converted copies of a temporary checkpoint take gigabytes.
    with patch.dict(os.environ, MTGAUGE_CACHE=str(run.directory / "cache")):
        for precision in ("fp32", "int8"):
            metric = mtgauge.load(f"comet:model={run.directory}:precision={precision}")
            for system_count in (1, len(systems)):
                job = f"`comet`, {precision}, {system_count} × {len(systems[0])} segments"
                mtgauge_seconds = time_metric(metric, systems[:system_count])
                print_row(job, mtgauge_seconds, "unbabel-comet", sum(times[:system_count]))
