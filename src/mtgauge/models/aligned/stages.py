"""Loads the aligned model's networks on ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mtgauge.encoders.onnx_graph import Graph
from mtgauge.models.aligned.examples import Array

STAGES = ("views", "aligner", "head")
WEIGHTS = "weights.safetensors"


def load_stage(graph: Path, weights: Mapping[str, Array]) -> Graph:
    """`weights` are those of the whole `network.Network`."""
    prefix = f"{graph.stem}."
    stage_weights = {
        name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)
    }
    return Graph(
        graph.read_bytes(), {name: value.astype(np.float32) for name, value in stage_weights.items()}
    )
