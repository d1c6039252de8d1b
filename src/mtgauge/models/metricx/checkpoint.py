"""Locates a MetricX checkpoint's files, in a directory or on the Hugging Face hub."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtgauge.encoders.hub import get_revision, is_hub_name, locate_file
from mtgauge.errors import ModelError
from mtgauge.storage import compute_cached_sha256

SCORE_TOKEN = 250089
"""The token whose logit is the score."""
_WEIGHT_FILES = ("pytorch_model.bin", "model.safetensors")
_INDEX_SUFFIX = ".index.json"
_REMEDY = "Name a MetricX-24 checkpoint, such as google/metricx-24-hybrid-large-v2p6."


@dataclass(frozen=True, slots=True)
class Checkpoint:
    config: dict[str, Any]
    weight_files: list[Path]

    def compute_digest(self) -> str:
        return hashlib.sha256(" ".join(map(compute_cached_sha256, self.weight_files)).encode()).hexdigest()[
            :12
        ]


def find_checkpoint(model: str) -> Checkpoint:
    if "metricx-23" in Path(model).name.lower():
        raise ModelError(f"{model} reads another input format than MetricX-24. {_REMEDY}")
    config_file = locate_file(model, "config.json")
    config = _read_json(config_file)
    if config.get("feed_forward_proj") != "gated-gelu" or config.get("vocab_size", 0) <= SCORE_TOKEN:
        raise ModelError(f"{model} has not mT5's architecture and vocabulary. {_REMEDY}")
    revision = get_revision(config_file, "config.json") if is_hub_name(model) else None
    errors = []
    for name in (name + suffix for name in _WEIGHT_FILES for suffix in ("", _INDEX_SUFFIX)):
        try:
            path = locate_file(model, name, revision)
        except ModelError as error:
            errors.append(error)
            continue
        names = (
            sorted(set(_read_json(path).get("weight_map", {}).values())) if _INDEX_SUFFIX in name else [name]
        )
        return Checkpoint(config, [locate_file(model, name, revision) for name in names])
    # A failed download has a cause to report, which an absent file has not.
    raise next((error for error in errors if "could not download" in str(error)), errors[0])


def _read_json(path: Path) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    raise ModelError(f"{path} is not a JSON object. Restore the checkpoint's file.")
