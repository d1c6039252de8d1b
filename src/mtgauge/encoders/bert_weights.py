"""Converts the weights of a Hugging Face BERT or XLM-R to the directory that `bert.Bert` runs.

It contains `words.npy` (memory-mapped: a run reads few of its rows), `embeddings.safetensors`
and one `layer-N.safetensors` per layer, named as in `bert_network.Layer`.
"""

from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from mtgauge.progress import track_progress

Precision = Literal["int8", "fp32"]
Tensors = dict[str, NDArray[Any]]
TensorReader = Callable[[str], Any]
"""Maps a name such as `encoder.layer.0.output.dense.bias` to an fp32 array or a lazy slice of one."""

# Without VNNI, x86 adds two unsigned-by-signed products in 16 bits. 2 * 255 * 64 fits there and
# 2 * 255 * 127 does not, so this limit gives every processor the same, exact sums.
WEIGHT_LIMIT = 64
_CHUNK_ROWS = 16_384
LINEAR_NAMES = {
    "query_key_value": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention_output": ("attention.output.dense",),
    "expand": ("intermediate.dense",),
    "contract": ("output.dense",),
}
_NORM_NAMES = {"attention_norm": ("attention.output.LayerNorm",), "output_norm": ("output.LayerNorm",)}


def convert_weights(
    read_tensor: TensorReader,
    directory: Path,
    *,
    layers: int,
    vocabulary: int,
    precision: Precision,
    first_position: int = 0,
    prepare_layer: Callable[[int, Tensors], Tensors] | None = None,
) -> None:
    """Write the weights into `directory`. XLM-R counts positions from 2.

    `prepare_layer` takes a layer's index and fp32 tensors, and replaces the default quantisation.
    """
    directory.mkdir(parents=True, exist_ok=True)
    with track_progress("Preparing the encoder", layers + 1) as advance:
        _convert_embeddings(read_tensor, directory, vocabulary, precision, first_position)
        advance(1)
        for layer in range(layers):
            tensors = read_layer(read_tensor, layer)
            if prepare_layer:
                tensors = prepare_layer(layer, tensors)
            elif precision == "int8":
                for name in LINEAR_NAMES:
                    levels, scale = quantise_rows(tensors[f"{name}.weight"].T, WEIGHT_LIMIT)
                    tensors |= {f"{name}.weight": levels.T, f"{name}.scale": scale}
            write_tensors(tensors, get_layer_path(directory, layer))
            advance(1)


def get_layer_path(directory: Path, layer: int) -> Path:
    return directory / f"layer-{layer}.safetensors"


def write_tensors(tensors: Tensors, path: Path) -> None:
    # Written by Python, so that a full disk is an OSError.
    path.write_bytes(save({name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}))


def quantise_rows(rows: NDArray[np.float32], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return integers in [-limit, limit], and one scale per row."""
    scales = np.maximum(np.abs(rows).max(axis=-1), np.float32(1e-12)) / np.float32(limit)
    return np.rint(rows / scales[..., None]).astype(np.int8), scales


def _convert_embeddings(
    read_tensor: TensorReader, directory: Path, vocabulary: int, precision: Precision, first_position: int
) -> None:
    positions = read_tensor("embeddings.position_embeddings.weight")[first_position:]
    scales = np.ones(vocabulary, np.float32)
    header = {"descr": "|i1" if precision == "int8" else "<f4", "fortran_order": False}
    with (directory / "words.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {**header, "shape": (vocabulary, positions.shape[1])})
        for start in range(0, vocabulary, _CHUNK_ROWS):
            rows = slice(start, min(start + _CHUNK_ROWS, vocabulary))
            words = read_tensor("embeddings.word_embeddings.weight")[rows]
            if precision == "int8":
                words, scales[rows] = quantise_rows(words, 127)
            file.write(words.tobytes())
    embeddings = {
        "word_scales": scales,
        "positions": positions + read_tensor("embeddings.token_type_embeddings.weight")[:1],
        "norm.weight": read_tensor("embeddings.LayerNorm.weight")[:],
        "norm.bias": read_tensor("embeddings.LayerNorm.bias")[:],
    }
    write_tensors(embeddings, directory / "embeddings.safetensors")


def read_layer(read_tensor: TensorReader, index: int) -> Tensors:
    """Return the state dictionary of an fp32 `bert_network.Layer`. Matrices are (inputs, outputs)."""
    tensors: Tensors = {}
    for (name, source_names), parameter in product((LINEAR_NAMES | _NORM_NAMES).items(), ("weight", "bias")):
        parts = [read_tensor(f"encoder.layer.{index}.{source}.{parameter}")[:] for source in source_names]
        tensors[f"{name}.{parameter}"] = np.concatenate(parts).T
    return tensors
