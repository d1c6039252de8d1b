"""What Rekha stores about the words that it scores."""

import pytest

import mtgauge
from mtgauge.encoders.labse import Labse
from mtgauge.metrics.rekha import vectors


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "get_cache_directory", lambda: tmp_path)
    vectors.get_labse_vectors.cache_clear()
    yield tmp_path
    vectors.get_labse_vectors.cache_clear()


def score_synonyms(metric):
    return mtgauge.score(["the automobile"], ["the car"], lang="en", metrics=metric)[metric].score


@pytest.mark.parametrize("metric", ["rekha", "rekha+"])
def test_vectors_are_stored_only_on_request(metric, cache_directory):
    expected = score_synonyms(metric)
    assert not list(cache_directory.iterdir())
    assert score_synonyms(f"{metric}:cache=yes") == expected
    assert len(list(cache_directory.rglob("*.sqlite"))) == 1


def test_a_process_encodes_each_word_once(cache_directory, monkeypatch):
    expected = score_synonyms("rekha")
    monkeypatch.setattr(Labse, "embed_sentences", lambda *_: pytest.fail("a word was encoded again"))
    assert score_synonyms("rekha") == expected
    assert score_synonyms("rekha+") > score_synonyms("rekha+:vectors=none")


def test_a_full_memo_is_dropped_without_changing_a_score(cache_directory, monkeypatch):
    monkeypatch.setattr(vectors, "_MAX_MEMO_SIZE", 1)
    assert score_synonyms("rekha+") == score_synonyms("rekha+")


def test_the_cache_that_was_written_by_default_is_deleted_and_other_files_are_not(cache_directory):
    directory = cache_directory / "word-vectors"
    directory.mkdir()
    for name in ("labse-77d8e1f2-int8-c64a4ca8.sqlite", "cc.hi.300.vec"):
        (directory / name).touch()
    score_synonyms("rekha")
    assert [path.name for path in directory.iterdir()] == ["cc.hi.300.vec"]
