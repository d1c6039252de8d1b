"""Cache directories that are built once, and rebuilt if a file in them is damaged."""

import json
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from mtgauge.errors import MtgaugeError
from mtgauge.storage import compute_sha256, get_cache_directory, write_atomically

if TYPE_CHECKING:
    from mtgauge.encoders.hub import PinnedFile

logger = logging.getLogger(__name__)

CHECKSUM_FILE = "checksums.json"
is_full_verification: ContextVar[bool] = ContextVar("is_full_verification", default=False)


@contextmanager
def enable_full_verification() -> Iterator[None]:
    """Hash every cached file that the block uses. Otherwise an unchanged size and mtime are trusted."""
    token = is_full_verification.set(True)
    try:
        yield
    finally:
        is_full_verification.reset(token)


def prepare_cache_directory(
    name: str, build: Callable[[Path], None], pinned_files: Iterable[PinnedFile] = ()
) -> Path:
    """Return the cache directory `name`. If it is absent or damaged, `build` fills an empty one first.

    `pinned_files` are the hub files that `build` reads. A full verification repairs them too.
    """
    directory = get_cache_directory() / "encoders" / name
    for pinned_file in pinned_files if is_full_verification.get() else ():
        pinned_file.repair_cached_copy()
    if directory.exists() and not find_damaged_file(directory):
        return directory
    from filelock import FileLock

    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_name(f"{name}.lock")):
            _rebuild_directory(directory, build)
    except (MtgaugeError, OSError) as error:
        # Version 0.1.0 wrote no checksums, and an offline machine may lack the hub files or write access.
        if not directory.exists() or (directory / CHECKSUM_FILE).exists() or is_full_verification.get():
            raise
        logger.warning("Using %s without verification: %s", directory, error)
    return directory


def _rebuild_directory(directory: Path, build: Callable[[Path], None]) -> None:
    """The caller holds the lock, so any staging directory belongs to a process that was killed."""
    for staging_directory in directory.parent.glob(f".{directory.name}.*"):
        shutil.rmtree(staging_directory)
    if directory.exists():
        if not (damaged_file := find_damaged_file(directory)):
            return
        logger.warning("The cache file %s is damaged or missing. Rebuilding its directory.", damaged_file)
    with write_atomically(directory) as staged:
        staged.mkdir()
        build(staged)
        write_checksums(staged)
        with suppress(FileNotFoundError):
            shutil.rmtree(directory)


def write_checksums(directory: Path) -> None:
    """Record the size, mtime and SHA-256 of each file in `directory`, for `find_damaged_file`."""
    # Archives and container images keep whole seconds. It is in the past, so that any write changes it.
    mtime = int(time.time()) - 2
    records = {}
    for path in directory.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())  # After a power failure, the size and mtime could outlast the content.
        os.utime(path, (mtime, mtime))
        records[path.name] = (path.stat().st_size, mtime, compute_sha256(path))
    (directory / CHECKSUM_FILE).write_text(json.dumps(records), encoding="utf-8")


def find_damaged_file(directory: Path) -> Path | None:
    """Return a file that does not match `write_checksums`'s record, or None."""
    path = directory / CHECKSUM_FILE
    try:
        for name, (size, mtime, sha256) in json.loads(path.read_bytes()).items():
            path = directory / name
            status = path.stat()
            if status.st_size != size:
                return path
            if status.st_mtime != mtime or is_full_verification.get():
                if compute_sha256(path) != sha256:
                    return path
                with suppress(OSError):  # A copy of the cache is hashed once, unless it is read-only.
                    os.utime(path, (mtime, mtime))
    except FileNotFoundError, ValueError, TypeError, AttributeError:
        return path
    return None
