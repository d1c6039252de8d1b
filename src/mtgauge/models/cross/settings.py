"""What a cross-encoder's manifest records, and the files of its directory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from safetensors import safe_open

from mtgauge.encoders.bert import Shape
from mtgauge.encoders.bert_weights import Precision, TensorReader
from mtgauge.encoders.hub import PinnedFile

WEIGHTS_FILE = "weights.safetensors"
CALIBRATION_FILE = "calibration.safetensors"
HEAD_GRAPH_FILE = "head.onnx"


def get_layer_graph_name(precision: Precision) -> str:
    return f"layer-{precision}.onnx"


@dataclass(frozen=True, slots=True)
class NetworkSettings:
    base_weights: PinnedFile
    tokenizer: PinnedFile
    shape: Shape
    """`shape.layers` is the number of layers in use, which may be fewer than the base model has."""
    lora_rank: int
    """0 means that each weight matrix has a dense delta."""

    @classmethod
    def from_manifest(cls, settings: Mapping[str, Any]) -> Self:
        releases = (PinnedFile(**settings[name]) for name in ("base_weights", "tokenizer"))
        return cls(next(releases), next(releases), Shape(**settings["shape"]), settings["lora_rank"])

    @contextmanager
    def open_base_weights(self) -> Iterator[TensorReader]:
        with safe_open(self.base_weights.fetch_file(), "numpy") as file:
            # A checkpoint that has a task head keeps the encoder under a prefix.
            names = {name.removeprefix("roberta."): name for name in file.keys()}  # noqa: SIM118
            yield lambda name: file.get_slice(names[name])
