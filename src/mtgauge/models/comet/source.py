"""Locates a checkpoint in COMET's layout, in a directory or on the Hugging Face hub."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import yaml

from mtgauge.encoders.hub import download_file, get_revision, is_hub_name, locate_file
from mtgauge.errors import ModelError
from mtgauge.models.comet.settings import Activation, Kind, Pool
from mtgauge.storage import compute_cached_sha256

_HPARAMS_FILE, _CHECKPOINT_FILE = "hparams.yaml", "checkpoints/model.ckpt"
_SUPPORTED_VALUES = {
    "class_identifier": get_args(Kind),
    "encoder_model": ("XLM-RoBERTa",),
    "pool": (*get_args(Pool), "default"),
    "activations": get_args(Activation),
    "final_activation": get_args(Activation),
}


@dataclass(frozen=True, slots=True)
class Source:
    """As in unbabel-comet, hparams.yaml gives `kind` and `force_softmax`, and `checkpoint` all else."""

    checkpoint: Path
    kind: Kind
    force_softmax: bool
    """True for a model that names sparsemax but was trained with softmax, such as CometKiwi."""

    @property
    def digest(self) -> str:
        identity = f"{compute_cached_sha256(self.checkpoint)} {self.kind} {self.force_softmax}"
        return hashlib.sha256(identity.encode()).hexdigest()


def find_source(model: str) -> Source:
    """`model` is a hub name, a directory, or a file in such a directory's checkpoints/."""
    path = Path(model).expanduser()
    root = path.absolute().parent.parent if path.is_file() else model
    # A copy that another tool cached may predate a correction of `layer_transformation`.
    hparams_file = locate_file(root, _HPARAMS_FILE, refresh=True)
    try:
        hparams = yaml.load(hparams_file.read_bytes(), yaml.BaseLoader)  # Reads any tag as plain data.
        kind = hparams["class_identifier"]
    except (yaml.YAMLError, TypeError, KeyError) as error:
        raise ModelError(
            f"{hparams_file} is not YAML with a class_identifier. Restore the file that COMET wrote."
        ) from error
    require_supported_settings(model, hparams)  # Before gigabytes are downloaded.
    if is_hub_name(model):
        path = download_file(model, _CHECKPOINT_FILE, revision=get_revision(hparams_file, _HPARAMS_FILE))
    elif not path.is_file():
        path = locate_file(model, _CHECKPOINT_FILE)
    return Source(path, kind, hparams.get("layer_transformation") == "sparsemax_patch")


def require_supported_settings(model: str | Path, hparams: Mapping[str, Any]) -> None:
    for name, supported in _SUPPORTED_VALUES.items():
        value = hparams.get(name, supported[0])
        if "activation" in name:  # COMET ignores their case. `yaml.BaseLoader` reads None as "null".
            value = "Identity" if value in (None, "null") else str(value).title()
        if value not in supported:
            raise ModelError(
                f"cannot use {model}: its {name} is {value}, and mtgauge runs only {', '.join(supported)}. "
                "Choose another model, such as Unbabel/wmt22-comet-da."
            )
