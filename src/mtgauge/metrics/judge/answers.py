"""Finished answers on disk, so that no request is paid for twice."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import starmap

from mtgauge.errors import ModelError
from mtgauge.metrics.judge.prompt import LocatedError
from mtgauge.storage import get_cache_directory


class AnswerStore:
    """Maps the hash of a request to severities and offsets. It holds no text."""

    def __init__(self) -> None:
        self._path, self._lock = get_cache_directory() / "judge" / "answers.sqlite", threading.Lock()
        with self._lock_database():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                self._path, timeout=60, autocommit=True, check_same_thread=False
            )
            self._connection.execute("CREATE TABLE IF NOT EXISTS answers (request BLOB PRIMARY KEY, errors)")
            # A write, so that a read-only file fails before the first request.
            self._connection.execute("PRAGMA user_version = 1")

    def read_errors(self, request: object) -> list[LocatedError] | None:
        with self._lock_database():
            query = "SELECT errors FROM answers WHERE request = ?"
            row = self._connection.execute(query, [_hash_request(request)]).fetchone()
        return row and list(starmap(LocatedError, json.loads(row[0])))

    def write_errors(self, request: object, errors: list[LocatedError]) -> None:
        with self._lock_database():
            values = _hash_request(request), json.dumps(errors)
            self._connection.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", values)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _lock_database(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (OSError, sqlite3.Error) as error:
            raise ModelError(
                f"judge cannot save its answers in {self._path}: {error}. "
                "Delete the file if it is damaged, or set MTGAUGE_CACHE to a writable directory."
            ) from error


def _hash_request(request: object) -> bytes:
    return hashlib.sha256(ascii(request).encode()).digest()
