"""Runs the directory that `bert_weights.convert_weights` wrote, loading each layer on first use."""

import functools
import itertools
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from mtgauge.encoders.batches import BATCH_TOKENS
from mtgauge.encoders.bert_weights import get_layer_path
from mtgauge.encoders.onnx_graph import Graph
from mtgauge.errors import require_extra

if TYPE_CHECKING:
    from mtgauge.encoders.bert_torch import TorchBert

IdArray = NDArray[np.int64]
States = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Shape:
    layers: int
    width: int
    inner_width: int
    heads: int
    epsilon: float


class Bert:
    """`graph` is `bert_network.export_layer`'s file for this shape and the directory's precision."""

    batch_tokens = BATCH_TOKENS

    def __init__(self, directory: Path, shape: Shape, graph: Path) -> None:
        self.directory, self.shape = directory, shape
        self._graph = graph.read_bytes()
        self._word_embeddings = np.load(directory / "words.npy", mmap_mode="r")
        self._embeddings = load_file(directory / "embeddings.safetensors")
        self._layers: dict[int, Graph] = {}
        self._lock = threading.Lock()

    def move_to_device(self, device: str, precision: str, layer_count: int) -> Bert | TorchBert:
        """Return this encoder for "cpu", and otherwise its first `layer_count` layers in PyTorch."""
        if device == "cpu":
            return self
        with require_extra("train", f"Scoring on {device}"):
            from mtgauge.encoders.bert_torch import TorchBert
        return TorchBert(self, layer_count, device, bf16=precision == "bf16")

    def iterate_states(self, ids: IdArray, positions: IdArray | None = None) -> Iterator[States]:
        """Yield the embeddings of (batch, length) `ids`, then each layer's output, computed lazily."""
        embeddings = self.embed_tokens(ids, positions)
        return itertools.accumulate(range(self.shape.layers), self._run_layer, initial=embeddings)

    def compute_layers(self, ids: IdArray, layers: Sequence[int]) -> States:
        """Return (batch, length, layers, width), where layer 0 is the embeddings."""
        states = list(itertools.islice(self.iterate_states(ids), max(layers) + 1))
        return np.stack([states[layer] for layer in layers], 2)

    def compute_last_layer(self, embeddings: States) -> States:
        """Return the last layer's output for the result of `embed_tokens`."""
        return functools.reduce(self._run_layer, range(self.shape.layers), embeddings)

    def embed_tokens(
        self, ids: IdArray, positions: IdArray | None = None, segments: States | None = None
    ) -> States:
        """`segments` holds a vector for each token, which is added before normalisation."""
        tables = self._embeddings
        states = self._word_embeddings[ids] * tables["word_scales"][ids][..., None]
        states += tables["positions"][slice(ids.shape[1]) if positions is None else positions]
        if segments is not None:
            states += segments
        states -= states.mean(-1, keepdims=True)
        states /= np.sqrt(np.square(states).mean(-1, keepdims=True) + np.float32(self.shape.epsilon))
        states *= tables["norm.weight"]
        states += tables["norm.bias"]
        return states

    def _run_layer(self, states: States, index: int) -> States:
        with self._lock:
            if index not in self._layers:
                self._layers[index] = Graph(self._graph, load_file(get_layer_path(self.directory, index)))
        return self._layers[index](states=states)[0]
