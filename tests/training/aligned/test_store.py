import numpy as np
import pytest

from mtgauge.encoders.labse import END, START, Labse
from mtgauge.training.aligned.store import StateStore

SENTENCES = [(20_000, 20_001, 20_002), (20_003,), (20_000, 20_001, 20_002)]


@pytest.fixture
def store(tmp_path):
    store = StateStore(Labse.get_shared(), [1, 2], tmp_path)
    store.add_sentences(SENTENCES)
    return store


def test_cached_states_equal_the_encoders_within_int8_rounding(store, monkeypatch):
    bert = Labse.get_shared().bert
    sequences = (np.array([(START, *sentence, END)]) for sentence in SENTENCES)
    expected = np.concatenate([bert.compute_layers(ids, [1, 2])[0, 1:-1] for ids in sequences])
    monkeypatch.delattr(StateStore, "_encode_batch")
    store.add_sentences(SENTENCES)
    errors = np.abs(store.load_states(SENTENCES) - expected)
    assert (errors.max(-1) <= np.abs(expected).max(-1) / 253).all()


def test_a_truncated_cache_file_is_encoded_again(store, tmp_path, caplog):
    expected = store.load_states(SENTENCES)
    [path] = tmp_path.rglob("*.sqlite")
    path.write_bytes(path.read_bytes()[:200])
    store.add_sentences(SENTENCES)
    np.testing.assert_array_equal(store.load_states(SENTENCES), expected)
    assert str(path) in caplog.text
