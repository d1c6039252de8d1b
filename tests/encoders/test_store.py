import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mtgauge.encoders.labse import Labse
from mtgauge.encoders.store import VectorStore
from mtgauge.metrics.rekha import vectors

WORDS = ["राम", "secret", "車"]
ROWS = np.arange(12, dtype=np.int8).reshape(3, 4)


def save_vectors(path, words=WORDS):
    with VectorStore(path) as store:
        store.save_vectors(words, ROWS)


def read_vectors(path, words=WORDS):
    table = np.zeros((len(words), 4), np.int8)
    with VectorStore(path) as store:
        return store.fill_table(words, table), table


def test_vectors_round_trip_and_texts_are_not_stored(tmp_path):
    save_vectors(tmp_path / "cache")
    missing_rows, table = read_vectors(tmp_path / "cache", ["new", *WORDS])
    assert missing_rows == [0]
    assert (table[1:] == ROWS).all()
    assert b"secret" not in (tmp_path / "cache").read_bytes()


def test_concurrent_writers_lose_nothing(tmp_path):
    batches = [[f"{word}{index}" for word in WORDS] for index in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda words: save_vectors(tmp_path / "cache", words), batches))
    assert [read_vectors(tmp_path / "cache", words)[0] for words in batches] == [[]] * 8


def test_a_run_killed_while_writing_leaves_what_was_saved(tmp_path):
    save_vectors(tmp_path / "cache")
    script = (
        "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]); "
        "database.execute('PRAGMA cache_size = 1'); "
        "database.execute('UPDATE entries SET vector = zeroblob(500000)'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "cache"], check=False)
    assert (tmp_path / "cache-journal").exists()
    assert (read_vectors(tmp_path / "cache")[1] == ROWS).all()


def test_a_damaged_cache_is_replaced(tmp_path, caplog):
    (tmp_path / "cache").write_bytes(b"not a database" * 100)
    assert read_vectors(tmp_path / "cache")[0] == [0, 1, 2]
    assert "Continuing without" in caplog.text
    save_vectors(tmp_path / "cache")
    assert read_vectors(tmp_path / "cache")[0] == []


def test_a_damaged_entry_is_reported_as_missing_and_can_be_replaced(tmp_path, caplog):
    path = tmp_path / "cache"
    save_vectors(path)
    assert path.read_bytes().count(bytes(ROWS[1])) == 1
    path.write_bytes(path.read_bytes().replace(bytes(ROWS[1]), bytes(ROWS[2])))
    assert read_vectors(path)[0] == [1]
    assert "Rebuilding 1 damaged entries" in caplog.text
    save_vectors(path)
    assert (read_vectors(path)[1] == ROWS).all()


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(tmp_path):
    (tmp_path / "file").touch()
    save_vectors(tmp_path / "file" / "cache")
    assert read_vectors(tmp_path / "file" / "cache")[0] == [0, 1, 2]


def test_labse_encodes_a_word_once_and_gives_the_same_vector_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "get_cache_directory", lambda: tmp_path)
    words = ["उद्यान", "ᱥᱟᱱᱛᱟᱲᱤ", "park"]
    uncached = vectors.LabseVectors(cache=False).get_vectors(words)
    assert uncached.any(axis=1).tolist() == [True, False, True]
    assert not list(tmp_path.iterdir())
    vectors.LabseVectors(cache=True).get_vectors(words[::-1])
    monkeypatch.setattr(Labse, "tokenise_texts", lambda *_: pytest.fail("encoded again"))
    assert (vectors.LabseVectors(cache=True).get_vectors(words) == uncached).all()
