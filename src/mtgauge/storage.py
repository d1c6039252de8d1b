"""The cache's location, file hashes and atomic writes."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs


def get_cache_directory() -> Path:
    """Return `MTGAUGE_CACHE`, or else the platform's cache directory."""
    return Path(os.environ.get("MTGAUGE_CACHE") or platformdirs.user_cache_path("mtgauge"))


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_cached_sha256(path: Path) -> str:
    """Hashing takes seconds, so the result is cached, as a file name that cannot be truncated."""
    directory, stamp = get_cache_directory() / "digests", compute_file_stamp(path)
    for marker in directory.glob(f"{stamp}.*"):
        return marker.suffix[1:]
    digest = compute_sha256(path)
    create_marker(directory / f"{stamp}.{digest}")
    return digest


def compute_file_stamp(path: Path) -> str:
    """Return a hash of the file's path, size, mtime and ctime. Its content is not read."""
    status = path.stat()
    state = f"{path.resolve().as_uri()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return hashlib.sha256(state.encode()).hexdigest()[:16]


def create_marker(path: Path) -> None:
    """Create an empty file, unless the directory is read-only, as a container image's cache may be."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a path for a new file or directory, which replaces `target` only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as staging_directory:
        staged = Path(staging_directory) / target.name
        yield staged
        staged.replace(target)
