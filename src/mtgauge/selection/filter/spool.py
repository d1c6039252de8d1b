"""Temporary storage for a corpus's chunks, between scoring them and writing them."""

import io
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from compression import zstd

from mtgauge.errors import InputError


class ChunkSpool[T]:
    """A sequence in an anonymous, compressed temporary file, which a killed process does not leave behind."""

    def __init__(self, chunks: Iterable[T] = ()) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets = [0]
        for chunk in chunks:
            self.append_chunk(chunk)

    def append_chunk(self, chunk: T) -> None:
        try:
            self._file.seek(0, io.SEEK_END)
            self._offsets.append(self._offsets[-1] + self._file.write(zstd.compress(pickle.dumps(chunk))))
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"cannot buffer the corpus in a temporary file: {error.strerror}. "
                "Set TMPDIR to a directory with more free space."
            ) from None

    def __getitem__(self, index: int) -> T:
        self._file.seek(self._offsets[index])
        return pickle.loads(zstd.decompress(self._file.read(self._offsets[index + 1] - self._offsets[index])))

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self._offsets) - 1))
