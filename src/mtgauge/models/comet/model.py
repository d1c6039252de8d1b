"""Runs a converted checkpoint: tokens, the mix of the encoder's layers, pooling and the head."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.encoders.batches import map_sequences
from mtgauge.encoders.bert import Bert, IdArray, States
from mtgauge.encoders.bert_weights import Precision
from mtgauge.encoders.cache import prepare_cache_directory
from mtgauge.encoders.xlm_roberta import END, PAD, START, load_tokenizer
from mtgauge.models.comet.convert import convert_checkpoint
from mtgauge.models.comet.settings import CONVERSION_VERSION, Activation, Settings
from mtgauge.models.comet.source import find_source

TokenIds = tuple[int, ...]
Row = tuple[str, ...]
"""A hypothesis, then its source, its reference, or both in that order."""

_ACTIVATIONS: dict[Activation, Callable[[FloatArray], FloatArray]] = {
    "Tanh": np.tanh,
    "Sigmoid": lambda values: (1 + np.tanh(values / 2)) / 2,
    "Identity": lambda values: values,
}
_HEAD_BATCH_ROWS = 512


def open_model(name: str, precision: Precision) -> Model:
    """Return the model for a path or hub name, converting it on first use."""
    source = find_source(name)
    cache_name = f"comet-{source.digest[:16]}-{precision}-v{CONVERSION_VERSION}"
    return Model(prepare_cache_directory(cache_name, partial(convert_checkpoint, source, precision)))


class Model:
    def __init__(self, directory: Path) -> None:
        self.settings = Settings.read_json(directory)
        self._directory = directory
        self._bert = Bert(directory, self.settings.shape, directory / "layer.onnx")
        # COMET reserves the start and end tokens, and leaves two more positions unused.
        self._max_text_tokens = self.settings.window - 4

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return load_tokenizer(self._directory / "tokenizer.json")

    @cached_property
    def _head(self) -> dict[str, FloatArray]:
        # BLAS's summation order depends on the batch size. With float64, no float32 score changes.
        tensors = load_file(self._directory / "head.safetensors")
        return {name: tensor.astype(np.float64) for name, tensor in tensors.items()}

    def score_rows(self, rows: Sequence[Row]) -> FloatArray:
        tokens = self._tokenise_rows(rows)
        inputs = [self._build_sequences([tokens[text] for text in row]) for row in rows]
        sequences = list(dict.fromkeys(ids for row in inputs for ids in row))
        index_by_sequence = {ids: index for index, ids in enumerate(sequences)}
        vectors = np.array(map_sequences(self._embed_batch, sequences, "Encoding"))
        indices = np.array([[index_by_sequence[ids] for ids in row] for row in inputs])
        return self.score_embeddings(vectors, indices)

    def embed_texts(self, texts: Sequence[str]) -> States:
        """Return each text's sentence embedding. A unified metric has none, since it joins a row's texts."""
        tokens = self._tokenise_rows([tuple(texts)])
        sequences = self._build_sequences([tokens[text] for text in texts])
        return np.array(map_sequences(self._embed_batch, sequences, "Encoding"))

    def score_embeddings(self, vectors: States, indices: IndexArray) -> FloatArray:
        """`indices` has a row of indices into `vectors` for each score."""
        blocks = np.split(indices, range(_HEAD_BATCH_ROWS, len(indices), _HEAD_BATCH_ROWS))
        scores = np.concatenate([self._estimate_scores(vectors[block]) for block in blocks])
        return scores.astype(np.float32).astype(np.float64)

    def is_truncated(self, rows: Sequence[Row]) -> list[bool]:
        """Return whether the model truncates each row."""
        lengths = {text: len(ids) for text, ids in self._tokenise_rows(rows).items()}
        is_joined = self.settings.kind == "unified_metric"
        return [
            any(lengths[text] > self._max_text_tokens for text in row)
            or (is_joined and sum(lengths[text] + 2 for text in row) - 1 > self.settings.window)
            for row in rows
        ]

    def _tokenise_rows(self, rows: Iterable[Row]) -> dict[str, list[int]]:
        texts = list(dict.fromkeys(text for row in rows for text in row))
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return {text: encoding.ids for text, encoding in zip(texts, encodings, strict=True)}

    def _build_sequences(self, texts: list[list[int]]) -> list[TokenIds]:
        """Return the encoder's input sequences for one row."""
        texts = [ids[: self._max_text_tokens] for ids in texts]
        if self.settings.kind != "unified_metric":
            return [(START, *ids, END) for ids in texts]
        hypothesis, *others = ([token for token in ids if token != PAD] for ids in texts)
        # Given both source and reference, there is one pass for each and a third for both.
        if len(others) == 2:
            others.append([*others[0], END, END, *others[1]])
        return [(START, *hypothesis, END, END, *other, END)[: self.settings.window] for other in others]

    def _embed_batch(self, ids: IdArray) -> States:
        settings = self.settings
        # A "<pad>" in the text is attended to, but takes no position and adds nothing to the pool.
        is_text = ids != PAD
        mixed = np.zeros((*ids.shape, settings.shape.width), np.float32)
        layers = self._bert.iterate_states(ids, is_text.cumsum(1) * is_text)
        for weight, states in zip(settings.mix, layers, strict=True):
            if weight and settings.normalise_layers:
                states = states - states.mean((1, 2), keepdims=True)
                states /= np.sqrt(np.square(states).mean((1, 2), keepdims=True) + 1e-12)
            mixed += weight * states
        if settings.pool == "cls":
            return mixed[:, 0].copy()
        mixed[~is_text] = 0 if settings.pool == "avg" else -np.inf
        return mixed.mean(1) if settings.pool == "avg" else mixed.max(1)

    def _estimate_scores(self, vectors: States) -> FloatArray:  # (rows, inputs, width)
        if self.settings.kind == "unified_metric":
            return self._apply_head(vectors.reshape(-1, vectors.shape[2])).reshape(len(vectors), -1).mean(1)
        hypothesis, *others = vectors.swapaxes(0, 1)
        features = [hypothesis, others[-1]]
        for other in reversed(others):
            features += [hypothesis * other, np.abs(hypothesis - other)]
        return self._apply_head(np.hstack(features))

    def _apply_head(self, features: States) -> FloatArray:
        values = features.astype(np.float64)
        for layer, activation in enumerate(self.settings.activations):
            weight, bias = self._head[f"{layer}.weight"], self._head[f"{layer}.bias"]
            values = _ACTIVATIONS[activation](values @ weight.T + bias)
        return values[:, 0]
