"""Temporary storage for a table's batches, so that any input is parsed once and held in bounded memory."""

import io
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from mtgauge.errors import InputError

BATCH_BYTES = 2**21
"""The size of a batch: its text, and `CELL_BYTES` per cell, which bounds the number of blank cells."""
CELL_BYTES = 2

_MAX_MEMORY_BYTES = 2**23


class Spool:
    """A sequence of frames. Beyond `_MAX_MEMORY_BYTES` they move to an anonymous temporary file."""

    def __init__(self, batches: Iterable[pl.DataFrame]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MAX_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets = [0]
        for batch in batches:
            batch.write_ipc_stream(buffer := io.BytesIO())
            try:
                self._offsets.append(self._offsets[-1] + self._file.write(buffer.getbuffer()))
                self._file.flush()
            except OSError as error:
                raise InputError(
                    f"cannot buffer a large table in a temporary file: {error.strerror}. "
                    "Set TMPDIR to a directory with more free space."
                ) from None

    def __getitem__(self, index: int) -> pl.DataFrame:
        self._file.seek(self._offsets[index])
        return pl.read_ipc_stream(self._file.read(self._offsets[index + 1] - self._offsets[index]))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self.__getitem__, range(len(self._offsets) - 1))


Batches = Spool | Sequence[pl.DataFrame]
