"""Stores trained tensors compactly, and merges them into the base model without PyTorch."""

import shutil
from pathlib import Path
from typing import Literal

import numpy as np
from safetensors.numpy import load_file

from mtgauge.encoders.bert_weights import (
    LINEAR_NAMES,
    Precision,
    Tensors,
    convert_weights,
    quantise_rows,
    write_tensors,
)
from mtgauge.encoders.cache import prepare_cache_directory
from mtgauge.encoders.smoothing import quantise_layer
from mtgauge.encoders.xlm_roberta import FIRST_POSITION
from mtgauge.models.cross.settings import CALIBRATION_FILE, WEIGHTS_FILE, NetworkSettings
from mtgauge.models.directory import ModelDirectory

Storage = Literal["fp32", "int8"]
TOKENIZER_FILE = "tokenizer.json"
OUTER_WEIGHTS_FILE = "outer.safetensors"
"""The segment embeddings and the head, in the prepared directory."""

_CONVERSION_VERSION = 1
"""Increment when the prepared directory's contents change."""
_ROW_SCALES = ".row_scales"


def save_weights(tensors: Tensors, path: Path, storage: Storage) -> None:
    """With `storage="int8"`, the layers' matrices have one scale per row. Other tensors stay in fp32."""
    stored = dict(tensors)
    for name, tensor in tensors.items():
        if storage == "int8" and name.startswith("layers.") and tensor.ndim == 2:
            # A rank-32 factor is quantised along its long axis, so that the scales take little space.
            is_tall = name.endswith("lora_down")
            levels, stored[name + _ROW_SCALES] = quantise_rows(tensor.T if is_tall else tensor, 127)
            stored[name] = levels.T if is_tall else levels
    write_tensors(stored, path)


def load_weights(path: Path) -> Tensors:
    """Return `network.CrossEncoder`'s state dictionary in fp32."""
    stored = load_file(path)
    tensors = {name: tensor for name, tensor in stored.items() if not name.endswith(_ROW_SCALES)}
    for name in tensors:
        if (scales := stored.get(name + _ROW_SCALES)) is not None:
            tensors[name] = tensors[name] * (scales if name.endswith("lora_down") else scales[:, None])
    return tensors


def select_prefix(tensors: Tensors, prefix: str) -> Tensors:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def prepare_encoder(model_directory: ModelDirectory, precision: Precision) -> Path:
    """Return the cache directory that `bert.Bert` runs, building it on first use."""
    settings = NetworkSettings.from_manifest(model_directory.settings)
    return prepare_cache_directory(
        f"mre-{model_directory.digest}-{precision}-v{_CONVERSION_VERSION}",
        lambda output_directory: _build_encoder(model_directory, precision, output_directory),
        (settings.base_weights, settings.tokenizer),
    )


def _build_encoder(model_directory: ModelDirectory, precision: Precision, output_directory: Path) -> None:
    settings = NetworkSettings.from_manifest(model_directory.settings)
    trained = load_weights(model_directory.get_file(WEIGHTS_FILE))
    calibration = load_file(model_directory.get_file(CALIBRATION_FILE))

    def prepare_layer(index: int, base: Tensors) -> Tensors:
        prefix = f"layers.{index}."
        layer = _merge_layer(base, select_prefix(trained, prefix))
        if precision == "int8":
            return quantise_layer(layer, select_prefix(calibration, prefix))
        return {name: tensor.astype(np.float32) for name, tensor in layer.items()}

    norm = {f"embeddings.LayerNorm.{k}": v for k, v in select_prefix(trained, "embedding_norm.").items()}
    with settings.open_base_weights() as read_base:
        convert_weights(
            lambda name: norm[name] if name in norm else read_base(name),
            output_directory,
            layers=settings.shape.layers,
            vocabulary=read_base("embeddings.word_embeddings.weight").get_shape()[0],
            precision=precision,
            first_position=FIRST_POSITION,
            prepare_layer=prepare_layer,
        )
    outer = {name: tensor for name, tensor in trained.items() if name.startswith(("head.", "segment_"))}
    write_tensors(outer, output_directory / OUTER_WEIGHTS_FILE)
    shutil.copyfile(settings.tokenizer.fetch_file(), output_directory / TOKENIZER_FILE)


def _merge_layer(base: Tensors, trained: Tensors) -> Tensors:
    """Trained biases and normalisation parameters replace the base model's; matrices are added to it."""
    layer = {name: trained.get(name, tensor) for name, tensor in base.items()}
    for name in LINEAR_NAMES:
        if (delta := trained.get(f"{name}.delta")) is None:
            delta = trained[f"{name}.lora_down"].astype(np.float64) @ trained[f"{name}.lora_up"]
        layer[f"{name}.weight"] = base[f"{name}.weight"] + delta
    return layer
