"""Scores with a trained regressor: through ONNX Runtime on a CPU, or through PyTorch on another device."""

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from mtgauge.data.findings import Translation
from mtgauge.encoders.batches import map_sequences
from mtgauge.encoders.labse import Labse
from mtgauge.encoders.onnx_graph import Graph
from mtgauge.errors import require_extra
from mtgauge.models.directory import ModelDirectory
from mtgauge.models.joint.prompts import (
    Embed,
    Texts,
    Vectors,
    build_windows,
    compute_hints,
    compute_window_weights,
    configure_tokenizer,
    is_unreadable,
    select_required_texts,
)
from mtgauge.models.runtime import Runtime

Network = Callable[[Sequence[Sequence[int]], Vectors | None], Vectors]

_CHUNK_ROWS = 4096
_BATCH_TOKENS = 512


class Model(Runtime):
    cpu_precisions = ("fp32",)
    can_mark_words = False

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer:
        return configure_tokenizer(Tokenizer.from_file(str(self.directory.get_file("tokenizer.json"))))

    @functools.cached_property
    def _network(self) -> Network:
        if self.device == "cpu":
            return _OnnxNetwork(self.directory)
        with require_extra("train", f"Scoring on {self.device}"):
            from mtgauge.models.joint.torch_runtime import TorchNetwork
        return TorchNetwork(self.directory, self.device, self.precision)

    @functools.cached_property
    def embed(self) -> Embed | None:
        return Labse.get_shared().embed_sentences if self.directory.settings["labse"] else None

    def find_unreadable_cause(self, row: Translation) -> str | None:
        texts = select_required_texts(Texts(row.source, row.reference, row.hypothesis))
        if any(is_unreadable(self._tokenizer, text) for text in texts):
            return "the model's encoder has no tokens for the script"
        return None

    def score_rows(self, rows: Sequence[Translation]) -> list[float]:
        scores: list[float] = []
        for chunk in itertools.batched(rows, _CHUNK_ROWS, strict=False):
            texts = (Texts(row.source, row.reference, row.hypothesis) for row in chunk)
            windows = build_windows(self._tokenizer, texts, self.directory.settings["max_tokens"])
            hints = self.embed and compute_hints(windows, self.embed)
            values = self._network([window.ids for window in windows], hints) * compute_window_weights(
                windows
            )
            scores += np.bincount([window.row for window in windows], values).tolist()
        return scores


class _OnnxNetwork:
    def __init__(self, directory: ModelDirectory) -> None:
        self.encoder, self.head = (
            Graph(
                directory.get_file(f"{name}.onnx").read_bytes(),
                load_file(directory.get_file(f"{name}.safetensors")),
            )
            for name in ("encoder", "head")
        )

    def __call__(self, sequences: Sequence[Sequence[int]], vectors: Vectors | None) -> Vectors:
        pooled = map_sequences(lambda ids: self.encoder(ids=ids)[0], sequences, "Encoding", _BATCH_TOKENS)
        inputs = {"pooled": np.stack(pooled)} | ({} if vectors is None else {"hints": vectors})
        return self.head(**inputs)[0]
