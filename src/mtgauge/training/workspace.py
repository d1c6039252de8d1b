"""A run's working directory, which makes the run resumable and replaces its output atomically."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from mtgauge.errors import InputError


class Workspace:
    """The directory `OUTPUT.partial`. It holds every temporary file, so a killed run leaves no others.

    `marker_file` identifies an earlier output of the same command. `list_output_files` takes such an output
    and returns glob patterns for the other files that its run wrote.
    """

    def __init__(
        self,
        output_directory: Path,
        marker_file: str,
        overwrite: bool,
        list_output_files: Callable[[Path], Iterable[str]] = lambda _: (),
    ) -> None:
        self.output_directory = output = output_directory.expanduser().resolve()
        self._marker_file, self._list_output_files = marker_file, list_output_files
        self._overwrite = overwrite
        self.path = output.parent / f"{output.name}.partial"
        self.resume_directory = self.path / "saved"
        self.curves_directory = self.path / "curves"
        self.cache_directory = self.path / "encoder-cache"
        self.translations_path = self.path / "translations.jsonl"
        self._staging_directory = self.path / "staging"
        self._record_path, self._lock_path = self.path / "run.json", self.path / "lock"
        self._check_replaceable()

    @contextmanager
    def claim_for_run(self, record: dict[str, Any]) -> Iterator[None]:
        """Lock the workspace. Saved work is reused only if the run that saved it had the same `record`."""
        if self.path.exists() and not self._record_path.exists() and any(self.path.iterdir()):
            raise InputError(
                f"{self.path} exists, and this command did not write it. Move it, or choose another --output."
            )
        self.path.mkdir(parents=True, exist_ok=True)
        self._record_path.touch()
        try:
            lock = FileLock(self._lock_path).acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"another run is writing {self.output_directory}. Wait, or choose another --output."
            ) from None
        try:
            with lock:
                self._update_record(json.loads(json.dumps(record)))
                yield
        except BaseException as error:
            # Encoding can take hours before the first checkpoint, so an interrupted run keeps its cache.
            keeps_cache = isinstance(error, KeyboardInterrupt) and self.cache_directory.exists()
            if not (keeps_cache or self._has_saved_work()):
                self._delete_workspace()
            raise
        self._delete_workspace()

    @contextmanager
    def publish_output(self) -> Iterator[Path]:
        """Yield an empty directory, which replaces the output directory if the block succeeds."""
        shutil.rmtree(self._staging_directory, ignore_errors=True)
        (directory := self._staging_directory / "new").mkdir(parents=True)
        yield directory
        self._check_replaceable()
        if self.output_directory.exists():
            self.output_directory.replace(self._staging_directory / "old")
        directory.replace(self.output_directory)

    def _check_replaceable(self) -> None:
        output = self.output_directory
        if not output.exists() or (output.is_dir() and not any(output.iterdir())):
            return
        if not (output / self._marker_file).is_file():
            raise InputError(f"{output} exists, and this command did not write it. Choose another --output.")
        if not self._overwrite:
            raise InputError(
                f"{output} holds an earlier result. Choose another --output, or add --overwrite."
            )
        patterns = (self._marker_file, *self._list_output_files(output))
        written_paths = {path for pattern in patterns for path in output.glob(pattern)}
        for path in output.rglob("*"):
            if path not in written_paths and (path.is_symlink() or not path.is_dir()):
                raise InputError(
                    f"{output} holds {path.relative_to(output)}, which this command did not write and "
                    "--overwrite would delete. Move it, or choose another --output."
                )

    def _update_record(self, record: dict[str, Any]) -> None:
        saved_record = json.loads(self._record_path.read_bytes() or "{}")
        if changed_keys := [key for key in record if saved_record.get(key) != record[key]]:
            if self._has_saved_work() and not self._overwrite:
                raise InputError(
                    f"{self.path} holds an unfinished run that differs in its {' and '.join(changed_keys)}. "
                    "Repeat that run's command to resume it, or add --overwrite to discard it."
                )
            self._delete_work()
            self._record_path.write_text(json.dumps(record, indent=1), encoding="utf-8")
        self.resume_directory.mkdir(exist_ok=True)

    def _has_saved_work(self) -> bool:
        return any(self.resume_directory.glob("[!.]*"))

    def _delete_work(self) -> None:
        self.translations_path.unlink(missing_ok=True)
        directories = self.resume_directory, self.curves_directory, self.cache_directory
        for directory in filter(Path.exists, (*directories, self._staging_directory)):
            shutil.rmtree(directory)

    def _delete_workspace(self) -> None:
        self._delete_work()
        # Any other file is the user's, such as a copy of the translations with scores.
        if set(self.path.iterdir()) <= {self._record_path, self._lock_path}:
            shutil.rmtree(self.path)


def compute_frame_digest(*frames: pl.DataFrame) -> str:
    digest = hashlib.sha256()
    for frame in frames:
        for chunk in frame.iter_slices():
            digest.update(chunk.write_csv().encode())
    return digest.hexdigest()
