"""A disk cache of text vectors. SQLite's transactions protect it from concurrent and killed processes."""

import hashlib
import logging
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mtgauge.progress import track_progress

logger = logging.getLogger(__name__)

_KEYS_PER_QUERY = 900
_TEXTS_PER_TRANSACTION = 2048
_LOCK_TIMEOUT_SECONDS = 30
_CREATE_TABLE = "CREATE TABLE IF NOT EXISTS entries (key INTEGER PRIMARY KEY, vector BLOB, checksum INTEGER)"


def hash_text(text: str) -> int:
    """Return a signed 64-bit hash, so that a cache does not store `text` itself."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def fill_through_cache(
    table: NDArray[Any],
    texts: Sequence[str],
    embed: Callable[[Sequence[str]], NDArray[Any]],
    path: Path | None,
) -> None:
    """Set `table[i]` to the vector of `texts[i]`, calling `embed` only for texts that `path` lacks."""
    with VectorStore(path) as store:
        # Texts of equal length tend to have equal token counts, which gives the encoder full batches.
        if missing_rows := sorted(store.fill_table(texts, table), key=lambda row: len(texts[row])):
            with track_progress("Embedding new text", len(missing_rows)) as advance:
                for start in range(0, len(missing_rows), _TEXTS_PER_TRANSACTION):
                    rows = missing_rows[start : start + _TEXTS_PER_TRANSACTION]
                    batch = [texts[row] for row in rows]
                    table[rows] = embed(batch)
                    store.save_vectors(batch, table[rows])
                    advance(len(rows))


class VectorStore:
    """After an I/O or database error, it logs a warning and acts as an empty store that saves nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        if self._path:
            with self._close_on_error():
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._database = sqlite3.connect(self._path, timeout=_LOCK_TIMEOUT_SECONDS)
                self._database.execute(_CREATE_TABLE)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def find_vectors(self, texts: Sequence[str]) -> Iterator[tuple[int, bytes]]:
        """Yield the index and the stored bytes of each text that has an intact entry."""
        if not (database := self._database):
            return
        indices = {hash_text(text): index for index, text in enumerate(texts)}
        keys, damaged_count = sorted(indices), 0
        with self._close_on_error():
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                batch = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT * FROM entries WHERE key IN ({','.join('?' * len(batch))})"
                for key, vector, checksum in database.execute(query, batch).fetchall():
                    if isinstance(vector, bytes) and zlib.crc32(vector, key) == checksum:
                        yield indices[key], vector
                    else:
                        damaged_count += 1
        if damaged_count:
            logger.warning("Rebuilding %d damaged entries of the cache %s.", damaged_count, self._path)

    def fill_table(self, texts: Sequence[str], table: NDArray[Any]) -> list[int]:
        """Copy each stored vector to its text's row of `table`. Return the indices of the other rows."""
        missing_rows = set(range(len(texts)))
        for row, vector in self.find_vectors(texts):
            if len(vector) == table[row].nbytes:
                table[row] = np.frombuffer(vector, table.dtype)
                missing_rows.remove(row)
        return sorted(missing_rows)

    def save_vectors(self, texts: Sequence[str], vectors: Iterable[NDArray[Any]]) -> None:
        if self._database:
            pairs = zip(map(hash_text, texts), map(bytes, vectors), strict=True)
            entries = ((key, vector, zlib.crc32(vector, key)) for key, vector in pairs)
            with self._close_on_error(), self._database:
                self._database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", entries)

    @contextmanager
    def _close_on_error(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            logger.warning("Continuing without the cache %s: %s.", self._path, error)
            self.__exit__()
            error_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if self._path and error_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                with suppress(OSError):
                    self._path.unlink()
