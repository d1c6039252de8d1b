"""Converts a COMET checkpoint to the directory that `model.Model` runs."""

import functools
import hashlib
import json
import pickle
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.encoders.bert import Bert, States
from mtgauge.encoders.bert_weights import Precision, Tensors, convert_weights, write_tensors
from mtgauge.encoders.calibration import NumpyLayer, summarise_inputs
from mtgauge.encoders.hub import download_file, locate_file
from mtgauge.encoders.layer_graphs import locate_layer_graph
from mtgauge.encoders.smoothing import quantise_layer
from mtgauge.encoders.torch_file import TorchFile, UnsafePickleError
from mtgauge.encoders.xlm_roberta import END, FIRST_POSITION, PAD, START, load_tokenizer, read_shape
from mtgauge.errors import ModelError
from mtgauge.models.comet.settings import Settings
from mtgauge.models.comet.source import Source, require_supported_settings

_DEFAULT_HPARAMS = {
    "pool": "avg",
    "layer": "mix",
    "sent_layer": "mix",
    "layer_norm": True,
    "activations": "Tanh",
    "final_activation": None,
    "input_segments": ["mt", "src", "ref"],
}
_FORMAT_ERRORS = (pickle.UnpicklingError, zipfile.BadZipFile, EOFError)
_CONTENT_ERRORS = (OverflowError, ValueError, LookupError, TypeError, AttributeError)


class _Checkpoint:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._translate_errors():
            self._file = TorchFile(path)
            self.hparams: Mapping[str, Any] = {**_DEFAULT_HPARAMS, **self._file.contents["hyper_parameters"]}
            self._tensors = self._file.contents["state_dict"]
        require_supported_settings(path, self.hparams)

    def read_tensor(self, name: str) -> States:
        if name not in self._tensors:
            raise self.create_error(f"it lacks the tensor {name}")
        with self._translate_errors():
            return self._file.read_tensor(self._tensors[name])

    def get_setting(self, name: str) -> Any:
        if name not in self.hparams:
            raise self.create_error(f"it lacks the setting {name}")
        return self.hparams[name]

    def create_error(self, cause: str) -> ModelError:
        return ModelError(
            f"cannot use {self._path}: {cause}. Download it again, or choose another checkpoint."
        )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except UnsafePickleError as error:
            raise self.create_error(f"loading it would run code ({error})") from error
        except _FORMAT_ERRORS + _CONTENT_ERRORS as error:
            cause = f"it is truncated, damaged or not a COMET checkpoint ({error})"
            raise self.create_error(cause) from error


def convert_checkpoint(source: Source, precision: Precision, directory: Path) -> None:
    checkpoint = _Checkpoint(source.checkpoint)
    encoder = checkpoint.get_setting("pretrained_model")
    # Older checkpoints give a hub name without an owner, such as xlm-roberta-large.
    get_file = locate_file if Path(encoder).name != encoder or Path(encoder).is_dir() else download_file
    config = json.loads(get_file(encoder, "config.json").read_bytes())
    tokenizer_file = shutil.copyfile(get_file(encoder, "tokenizer.json"), directory / "tokenizer.json")
    identity = hashlib.sha256(source.digest.encode() + tokenizer_file.read_bytes()).hexdigest()[:12]
    settings = _read_settings(checkpoint, source, config, identity)
    settings.write_json(directory)
    write_tensors(_read_head(checkpoint), directory / "head.safetensors")
    graph = locate_layer_graph(settings.shape, "smoothed-int8" if precision == "int8" else "fp32")
    shutil.copyfile(graph, directory / "layer.onnx")
    convert_weights(
        # The word embeddings are requested once per chunk of rows.
        functools.lru_cache(1)(lambda name: checkpoint.read_tensor(f"encoder.model.{name}")),
        directory,
        layers=settings.shape.layers,
        vocabulary=config["vocab_size"],
        precision="fp32",
        first_position=PAD,
        prepare_layer=_create_quantiser(directory, settings) if precision == "int8" else None,
    )


def _create_quantiser(directory: Path, settings: Settings) -> Callable[[int, Tensors], Tensors]:
    """Return a `prepare_layer` that calibrates each layer on the previous layer's outputs."""
    sequences: list[FloatArray] = []

    def calibrate_and_quantise(index: int, tensors: Tensors) -> Tensors:
        if index == 0:  # The embeddings have been written by now.
            sequences[:] = _embed_calibration_texts(directory, settings)
        layer = NumpyLayer(tensors, settings.shape)
        sequences[:] = map(layer.forward, sequences)
        return quantise_layer(tensors, summarise_inputs(layer.inputs))

    return calibrate_and_quantise


def _embed_calibration_texts(directory: Path, settings: Settings) -> Iterator[FloatArray]:
    tokenizer = load_tokenizer(directory / "tokenizer.json")
    bert = Bert(directory, settings.shape, directory / "layer.onnx")
    for text in Path(__file__).with_name("calibration.txt").read_text(encoding="utf-8").splitlines():
        ids = [START, *tokenizer.encode(text, add_special_tokens=False).ids, END][: settings.window]
        yield bert.embed_tokens(np.array([ids]), 1 + np.arange(len(ids))).astype(np.float64)


def _read_settings(
    checkpoint: _Checkpoint, source: Source, config: Mapping[str, Any], identity: str
) -> Settings:
    layer_count, is_unified = config["num_hidden_layers"], source.kind == "unified_metric"
    pool: Any = "cls" if is_unified else checkpoint.get_setting("pool")
    layer = checkpoint.get_setting("sent_layer" if is_unified else "layer")
    if layer not in ("mix", *range(layer_count + 1)):
        raise checkpoint.create_error(f"it pools layer {layer}, but its encoder has {layer_count} layers")
    if pool == "default":
        pool, layer = "cls", layer_count
    mix = _compute_mix(checkpoint, source, layer_count) if layer == "mix" else np.eye(layer_count + 1)[layer]
    # Sparsemax gives some layers zero weight, and those above the last nonzero one need not run.
    mix = np.trim_zeros(mix, "b")
    inputs = ["src"] if source.kind == "referenceless_regression_metric" else ["src", "ref"]
    activations = [checkpoint.get_setting("activations")] * len(checkpoint.get_setting("hidden_sizes"))
    activations.append(checkpoint.get_setting("final_activation") or "Identity")
    return Settings(
        kind=source.kind,
        inputs=[name for name in inputs if not is_unified or name in checkpoint.hparams["input_segments"]],
        shape=read_shape(config, len(mix) - 1),
        window=config["max_position_embeddings"] - FIRST_POSITION,
        mix=mix.tolist(),
        normalise_layers=layer == "mix" and bool(checkpoint.get_setting("layer_norm")),
        pool=pool,
        activations=[name.title() for name in activations],
        identity=identity,
    )


def _compute_mix(checkpoint: _Checkpoint, source: Source, layer_count: int) -> FloatArray:
    names = (f"layerwise_attention.scalar_parameters.{layer}" for layer in range(layer_count + 1))
    logits = np.concatenate([checkpoint.read_tensor(name) for name in names], dtype=np.float64)
    default = "sparsemax" if source.kind == "unified_metric" else "softmax"
    if checkpoint.hparams.get("layer_transformation", default) == "sparsemax" and not source.force_softmax:
        # The Euclidean projection onto the simplex (Martins and Astudillo, 2016).
        thresholds = (np.sort(logits)[::-1].cumsum() - 1) / np.arange(1, layer_count + 2)
        weights = np.maximum(logits - thresholds.max(), 0)
    else:
        weights = np.exp(logits - np.logaddexp.reduce(logits))
    return checkpoint.read_tensor("layerwise_attention.gamma") * weights


def _read_head(checkpoint: _Checkpoint) -> Tensors:
    # In the checkpoint, an activation and a dropout follow each linear layer.
    return {
        f"{layer}.{parameter}": checkpoint.read_tensor(f"estimator.ff.{3 * layer}.{parameter}")
        for layer in range(len(checkpoint.get_setting("hidden_sizes")) + 1)
        for parameter in ("weight", "bias")
    }
