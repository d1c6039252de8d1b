"""The directory that holds a trained model of any architecture: a JSON manifest beside the files it lists."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtgauge.encoders.hub import download_file, is_hub_name, locate_file
from mtgauge.errors import ModelError
from mtgauge.parallel import map_in_parallel
from mtgauge.storage import compute_sha256

FORMAT_VERSION = 1
MANIFEST = "mtgauge.json"
_BUNDLED = Path(__file__).with_name("bundled")
BUNDLED_MODELS = {"bundled": _BUNDLED, "fast": _BUNDLED / "fast", "aligned": _BUNDLED / "aligned"}
ARCHITECTURES = ("ensemble", "cross", "aligned", "joint")
PRETRAINED_ENCODER = "contrastive"

_REMEDY = "Copy or download the directory again, or train it again."


@dataclass(frozen=True, slots=True)
class ModelDirectory:
    """A model whose files have all been checked against its manifest."""

    path: Path
    architecture: str
    settings: Mapping[str, Any]
    """The hyperparameters that the architecture's runtime reads."""
    scaling: Mapping[str, Any]
    """For each training set, the human scores that were mapped to 0 and to 1."""
    training: Mapping[str, Any]
    """The recipe and the development figures. They have no effect on scores."""
    files: Mapping[str, str]
    """SHA-256 by relative path."""

    @property
    def digest(self) -> str:
        """A short hash of all that determines the model's scores, for signatures."""
        identity = json.dumps([self.architecture, self.settings, self.files], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:12]

    def get_file(self, name: str) -> Path:
        if name not in self.files:
            raise ModelError(f"the model in {self.path} has no {name}. {_REMEDY}")
        return self.path / name


def write_manifest(
    path: Path,
    architecture: str,
    settings: Mapping[str, Any],
    scaling: Mapping[str, Any],
    training: Mapping[str, Any],
) -> None:
    """Write the manifest of every file now in `path`, which comes from `storage.write_atomically`."""
    names = sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
    files = {name: compute_sha256(path / name) for name in names if name != MANIFEST}
    manifest = {
        "format_version": FORMAT_VERSION,
        "digest": ModelDirectory(path, architecture, settings, scaling, training, files).digest,
        "architecture": architecture,
        "settings": settings,
        "files": files,
        "scaling": scaling,
        "training": training,
    }
    (path / MANIFEST).write_text(json.dumps(manifest, indent=1, allow_nan=False) + "\n", encoding="utf-8")
    for name in files:
        # safetensors makes files that only their owner can read.
        shutil.copymode(path / MANIFEST, path / name)


def open_model_directory(model: str | Path = "bundled") -> ModelDirectory:
    """Open a model by bundled name, path or Hugging Face name. A cached one needs no network."""
    path = _locate_model(model)
    directory = _read_manifest(path)
    if missing := [name for name in directory.files if not (path / name).is_file()]:
        raise ModelError(f"the model in {path} is damaged: it lacks {', '.join(missing)}. {_REMEDY}")
    hashes = dict(
        zip(
            directory.files,
            map_in_parallel(compute_sha256, map(directory.get_file, directory.files)),
            strict=True,
        )
    )
    if changed := [name for name in hashes if hashes[name] != directory.files[name]]:
        raise ModelError(
            f"the model in {path} is damaged: {', '.join(changed)} changed since training. {_REMEDY}"
        )
    return directory


def open_member(directory: ModelDirectory, architecture: str) -> ModelDirectory:
    """Return an ensemble's member of `architecture`. Any other model is returned as it is."""
    if directory.architecture != "ensemble":
        return directory
    # The ensemble's manifest lists the members' files, so they are already verified.
    return _read_manifest(
        directory.get_file(f"{directory.settings['members'][architecture]}/{MANIFEST}").parent
    )


def list_files(path: Path) -> list[str]:
    """Return the relative paths that the manifest of a model or of a pretrained encoder lists."""
    return list(_parse_manifest(path).files)


def _locate_model(model: str | Path) -> Path:
    if model not in BUNDLED_MODELS:
        return _download_model(str(model)) if is_hub_name(model) else Path(model).expanduser()
    if model != "bundled" and Path(model, MANIFEST).is_file():
        raise ModelError(
            f"{model!r} names both a bundled model and a model in the current directory. "
            f"Write ./{model} for the latter, or rename it to use the former."
        )
    return BUNDLED_MODELS[str(model)]


def _parse_manifest(path: Path) -> ModelDirectory:
    if not (path / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if path.is_dir() else "there is no such directory"
        raise ModelError(f"{path} is not a model: {cause}. Name a directory that `mtgauge train` wrote.")
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if (version := manifest["format_version"]) != FORMAT_VERSION:
            raise ModelError(
                f"the model in {path} has format version {version!r}, and this mtgauge reads version "
                f"{FORMAT_VERSION}. Use the mtgauge that trained it."
            )
        fields = (dict(manifest[key]) for key in ("settings", "scaling", "training", "files"))
        directory = ModelDirectory(path, manifest["architecture"], *fields)
        if directory.digest != manifest["digest"]:
            raise ValueError("it was edited after training")
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise ModelError(f"{path / MANIFEST} is damaged: {cause}. {_REMEDY}") from error
    if outside := [name for name in directory.files if Path(name).anchor or ".." in Path(name).parts]:
        raise ModelError(f"{path / MANIFEST} lists {outside[0]}, which is outside the directory. {_REMEDY}")
    return directory


def _read_manifest(path: Path) -> ModelDirectory:
    directory = _parse_manifest(path)
    if directory.architecture == PRETRAINED_ENCODER:
        raise ModelError(
            f"{path} is a pretrained encoder, not yet a metric. "
            f"Train one on it: mtgauge train RECIPE --set model.encoder={path}"
        )
    if directory.architecture not in ARCHITECTURES:
        raise ModelError(
            f"the model in {path} has the unknown architecture {directory.architecture!r}. "
            "Use the mtgauge that trained it."
        )
    return directory


def _download_model(name: str) -> Path:
    # The manifest comes first, so that another tool's model is refused before its weights are fetched.
    path = locate_file(name, MANIFEST).parent
    for file in _read_manifest(path).files:
        download_file(name, file, revision=path.name)  # The hub's cache names a snapshot by its commit.
    return path
