"""Runs the bundled network, which `benchmarks/filter_fit.py` fits."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from mtgauge.data.arrays import FloatArray
from mtgauge.encoders.onnx_graph import Graph
from mtgauge.models.bitext.features import compute_features

GRAPH_PATH = Path(__file__).with_name("network.onnx")
WEIGHTS_PATH = Path(__file__).with_name("weights.safetensors")


def compute_log_odds(pairs: Sequence[tuple[str, str]], is_known: Sequence[bool]) -> FloatArray:
    """Return, for each pair of normalised texts, the log-odds that they translate each other.

    `is_known` says for each pair whether LaBSE knows both languages. If not, few matches are expected.
    """
    graph = _load_graph()
    log_odds = np.empty(len(pairs))
    for index, windows in enumerate(compute_features(pairs)):
        flag = np.full((1, 1), is_known[index], np.float32)
        outputs = [
            graph(first=first[None], second=second[None], is_known=flag)[0].item()
            for first, second in windows
        ]
        log_odds[index] = sum(outputs) / len(outputs)
    return log_odds


@functools.cache
def _load_graph() -> Graph:
    return Graph(GRAPH_PATH.read_bytes(), load_file(WEIGHTS_PATH))
