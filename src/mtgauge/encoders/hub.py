"""Finds a model's files in a directory or on the Hugging Face hub, and repairs the hub's cache."""

import hashlib
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mtgauge.encoders.cache import is_full_verification
from mtgauge.errors import ModelError
from mtgauge.storage import compute_file_stamp, compute_sha256, create_marker, get_cache_directory

logger = logging.getLogger(__name__)

_REMEDY = (
    "Check the name, the network, any proxy variables and the free disk space, then try again. "
    "A gated or private model needs access on the hub, and `hf auth login`."
)


class RepositoryUnavailableError(ModelError):
    """The hub has no such repository, denies access to it, or cannot be reached."""


@dataclass(frozen=True, slots=True)
class PinnedFile:
    """One exact file of a public model or, if `revision` is empty, of the directory `repository`."""

    repository: str
    revision: str
    name: str
    size: str
    """Such as "1.9 GB". Model manifests store it."""
    sha256: str

    @classmethod
    def pin_file(cls, model: str, name: str, revision: str | None = None) -> Self:
        """Record the current content of a file of `model`, which is a hub name or a directory."""
        path = locate_file(model, name, revision)
        if is_hub_name(model):
            revision = get_revision(path, name)
        else:
            model, revision = str(Path(model).expanduser().resolve()), ""
        return cls(model, revision, name, _format_size(path.stat().st_size), compute_sha256(path))

    def fetch_file(self) -> Path:
        if self.revision:
            return download_file(self.repository, self.name, revision=self.revision, sha256=self.sha256)
        if compute_sha256(path := locate_file(self.repository, self.name)) != self.sha256:
            raise ModelError(f"{path} has changed since training. Restore the file that was trained on.")
        return path

    def repair_cached_copy(self) -> None:
        """Do nothing if the hub's cache lacks the file: users may delete it once it is converted."""
        if self.revision and _find_cached_file(self.repository, self.name, self.revision):
            self.fetch_file()


def is_hub_name(name: str | Path) -> bool:
    """Return whether `name` has the form `owner/repository`, where `owner` is not a local directory."""
    match = re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", str(name))
    # The docs put trained models in runs/, so a mistyped one must never resolve to a stranger's model.
    return match is not None and match[1] != "runs" and not Path(match[1]).is_dir()


def locate_file(model: str | Path, name: str, revision: str | None = None, *, refresh: bool = False) -> Path:
    """Return the file `name` of `model`, which is a directory or a hub name. See `download_file`."""
    if is_hub_name(model):
        try:
            return download_file(str(model), name, revision=revision, refresh=refresh)
        except RepositoryUnavailableError as error:
            raise ModelError(f"{model}: there is no such directory. As a hub name: {error}") from error
    directory = Path(model).expanduser()
    if not (directory / name).is_file():
        cause = f"there is no {directory / name}"
        raise ModelError(
            f"{cause if directory.exists() else f'{model}: there is no such directory'}. "
            f"Name a directory that contains {name}, or a Hugging Face model as OWNER/REPOSITORY."
        )
    return directory / name


def get_revision(cached_file: Path, name: str) -> str:
    """Return the commit of a downloaded file. The hub's cache stores it as snapshots/COMMIT/NAME."""
    return cached_file.parents[name.count("/")].name


def download_file(
    repository: str,
    name: str,
    *,
    revision: str | None = None,
    sha256: str | None = None,
    refresh: bool = False,
) -> Path:
    """Return a file of a hub repository, downloading it if the cached copy is absent or damaged.

    With `refresh`, a cached copy is replaced by the hub's latest revision on its first use by mtgauge,
    and in a full verification.
    """
    path, is_downloaded = _find_cached_file(repository, name, revision), False
    if path is None or (refresh and _can_refresh(repository, name, path)):
        path, is_downloaded = _request_file(repository, name, revision)
        create_marker(_get_refresh_marker(path))
    if not is_downloaded:
        if _verify_cached_file(path, sha256):
            return path
        logger.warning("The cache file %s is damaged. Downloading it again.", path)
        path, _ = _request_file(repository, name, revision, force=True)
    if sha256 and compute_sha256(path) != sha256:
        raise ModelError(
            f"{path} is not the published {name} of {repository}: its SHA-256 is not {sha256}. "
            "Check HF_ENDPOINT and any proxy, then run `mtgauge download`."
        )
    # A mirror may name blobs by another kind of hash, which would never match.
    create_marker(_get_verification_marker(path))
    return path


def _request_file(repository: str, name: str, revision: str | None, force: bool = False) -> tuple[Path, bool]:
    """Return the file's path, and whether its content was transferred."""
    from huggingface_hub import errors, hf_hub_download

    metadata = None
    try:
        metadata = hf_hub_download(repository, name, revision=revision, dry_run=True)
        if metadata.will_download:
            # A warning, so that it is shown in a program that has not configured logging.
            size = _format_size(metadata.file_size or 0)
            logger.warning("Downloading %s of %s (%s, once).", name, repository, size)
        path = hf_hub_download(repository, name, revision=revision, force_download=force)
    except errors.RemoteEntryNotFoundError as error:
        raise ModelError(f"the hub repository {repository} has no {name}. Name another model.") from error
    except Exception as error:  # The hub client propagates its HTTP library's exceptions.
        cause = " ".join(str(error.__cause__ or error).split()).rstrip(".")
        error_class = ModelError if metadata else RepositoryUnavailableError
        raise error_class(f"could not download {name} of {repository}: {cause}. {_REMEDY}") from error
    return Path(path), metadata.will_download


def _can_refresh(repository: str, name: str, path: Path) -> bool:
    """Return whether the cached `path` is due for a refresh, and the hub is reachable."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    if _get_refresh_marker(path).exists() and not is_full_verification.get():
        return False
    try:
        get_hf_file_metadata(hf_hub_url(repository, name))  # `hf_hub_download` would hide a failure.
    except Exception:
        logger.warning("Using %s, which may be outdated: the hub gave no current version of it.", path)
        return False
    return True


def _find_cached_file(repository: str, name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        path = try_to_load_from_cache(repository, name, revision=revision)
    except ValueError:  # The request reports an invalid name.
        return None
    return Path(path) if isinstance(path, str) else None


def _verify_cached_file(path: Path, sha256: str | None) -> bool:
    """A file that is not pinned is compared with its blob's name: a SHA-256, or Git's SHA-1 if small."""
    if sha256:
        return compute_sha256(path) == sha256
    if _get_verification_marker(path).exists() and not is_full_verification.get():
        return True
    blob_name = path.readlink().name if path.is_symlink() else ""
    if len(blob_name) == 64 and compute_sha256(path) != blob_name:
        return False
    git_header = b"blob %d\0" % path.stat().st_size
    if len(blob_name) == 40 and hashlib.sha1(git_header + path.read_bytes()).hexdigest() != blob_name:
        return False
    create_marker(_get_verification_marker(path))
    return True


def _get_verification_marker(path: Path) -> Path:
    return get_cache_directory() / "verified" / compute_file_stamp(path)


def _get_refresh_marker(path: Path) -> Path:
    """A snapshot's path includes its commit."""
    return get_cache_directory() / "refreshed" / hashlib.sha256(bytes(path)).hexdigest()[:16]


def _format_size(byte_count: int) -> str:
    if byte_count >= 1e9:
        return f"{byte_count / 1e9:.1f} GB"
    return f"{byte_count / 1e6:.0f} MB" if byte_count >= 1e6 else f"{byte_count / 1e3:.0f} kB"
