import multiprocessing
import os
import signal

import numpy as np
import pytest

from mtgauge.data import test_set as test_set_module
from mtgauge.data.marks import Explanation, Mark
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig
from mtgauge.io.lists import build_test_set
from mtgauge.metrics.base import ExplainingMetric, MeanMetric
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring import choose_metrics, rows, score_test_set


class LengthMetric(MeanMetric, ExplainingMetric):
    """A substitute for a neural metric that records the hypotheses it scores."""

    is_neural = True

    def __init__(self, version="1", fatal_text=None):
        self.version, self.fatal_text, self.scored_texts = version, fatal_text, []

    def build_signature(self, config):
        return {"version": self.version}

    def find_unscorable_rows(self, segments):
        return {row: "unreadable" for row, texts in enumerate(segments.references) if texts == ("?",)}

    def compute_scores(self, segments):
        if self.fatal_text in segments.hypotheses:
            os.kill(os.getpid(), signal.SIGKILL)
        self.scored_texts += segments.hypotheses
        return np.array([len(text) / 7 for text in segments.hypotheses])

    def explain_segments(self, segments):
        marks = (Mark("hypothesis", 0, 1, "stem", (2, 3), 0.5), Mark("source", 0, 1, "untranslated"))
        return [Explanation(score, 0, marks) for score in self.compute_scores(segments)]

    def find_notices(self, segments, rows):
        lines = tuple(row for row, text in enumerate(segments.hypotheses, 1) if text == "odd")
        return [Notice("odd", "odd text", lines=lines)] if lines else []


def build_spec(metric):
    return MetricSpec("length", "length", metric, {})


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))
    monkeypatch.setattr(rows, "NEURAL_BLOCK_ROWS", 200)
    return tmp_path


def run_until_killed(test_set, explain):
    metrics = [build_spec(LengthMetric(fatal_text="450"))]
    # The default start method, forkserver, cannot import a test module that pytest loaded with importlib.
    process = multiprocessing.get_context("fork").Process(
        target=lambda: score_test_set(test_set, metrics, explain=explain)
    )
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


TEXTS = list(map(str, range(600)))


@pytest.mark.parametrize("explain", [False, True])
def test_a_killed_run_resumes(cache_directory, explain):
    test_set = build_test_set({"a": TEXTS}, TEXTS)
    run_until_killed(test_set, explain)
    resumed = score_test_set(test_set, [build_spec(metric := LengthMetric())], explain=explain)["a"]["length"]
    assert metric.scored_texts == TEXTS[400:]
    assert not list(cache_directory.rglob("*.json"))
    uninterrupted = score_test_set(test_set, [build_spec(LengthMetric())], explain=explain)["a"]["length"]
    assert (resumed.segments, resumed.explanations) == (uninterrupted.segments, uninterrupted.explanations)


@pytest.mark.parametrize(("version", "references"), [("2", TEXTS), ("1", TEXTS[::-1])])
def test_a_checkpoint_requires_the_same_signature_and_texts(version, references):
    run_until_killed(build_test_set({"a": TEXTS}, TEXTS), explain=False)
    score_test_set(build_test_set({"a": TEXTS}, references), [build_spec(metric := LengthMetric(version))])
    assert metric.scored_texts == TEXTS


def test_a_cache_that_cannot_be_written_does_not_stop_scoring(cache_directory, caplog):
    (cache_directory / "resume").write_text("")
    assert score_test_set(build_test_set({"a": TEXTS}, TEXTS), [build_spec(LengthMetric())]).line_count == 600
    assert caplog.text.count("cannot be resumed") == 1


def test_the_systems_of_a_line_are_scored_together():
    score_test_set(
        build_test_set({"a": ["a1", "a2"], "b": ["b1", "b2"]}, ["r", "s"]),
        [build_spec(metric := LengthMetric())],
    )
    assert metric.scored_texts == ["a1", "b1", "a2", "b2"]


@pytest.mark.parametrize("chunk_rows", [2, 4, 100])
def test_scores_and_notices_do_not_depend_on_the_chunk_size(monkeypatch, chunk_rows):
    monkeypatch.setattr(test_set_module, "CHUNK_ROWS", chunk_rows)
    test_set = build_test_set({"a": ["x", " ", "odd"], "b": ["odd", "yy", "odd"]}, ["", "r", "r"])
    result = score_test_set(test_set, [build_spec(LengthMetric())])
    assert result["b"]["length"].segments == [3 / 7, 2 / 7, 3 / 7]
    assert result["a"]["length"].score == pytest.approx(5 / 21)
    assert {(notice.kind, notice.system, notice.lines) for notice in result.notices} == {
        ("empty", "a", (2,)),
        ("empty-reference", None, (1,)),
        ("odd", "a", (3,)),
        ("odd", "b", (1, 3)),
    }


@pytest.mark.parametrize(
    ("config", "names"),
    [
        (ScoringConfig(), ["mre", "rekha", "bleu", "chrf"]),
        (ScoringConfig(references=0, has_sources=True), ["mre"]),
    ],
)
def test_default_metrics_are_those_that_have_their_inputs(config, names):
    assert [metric.key for metric in choose_metrics(None, config)] == names


def test_a_damaged_checkpoint_is_scored_again(cache_directory, caplog):
    test_set = build_test_set({"a": TEXTS}, TEXTS)
    run_until_killed(test_set, explain=False)
    for path in cache_directory.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"0.4", b"0.9"))
    score_test_set(test_set, [build_spec(metric := LengthMetric())])
    assert metric.scored_texts == TEXTS
    assert "damaged" in caplog.text


@pytest.mark.parametrize("chunk_rows", [2, 4, 100])
@pytest.mark.parametrize("explain", [False, True])
def test_unscorable_lines_are_left_out_for_all_systems(monkeypatch, chunk_rows, explain):
    monkeypatch.setattr(test_set_module, "CHUNK_ROWS", chunk_rows)
    systems = {"a": ["odd", "x", "odd", "odd", "x"], "b": ["x", "odd", "x", "yy", "odd"]}
    result = score_test_set(
        build_test_set(systems, list("?r?r?")), [build_spec(LengthMetric())], explain=explain
    )
    scores = result["b"]["length"]
    assert scores.segments == pytest.approx([np.nan, 3 / 7, np.nan, 2 / 7, np.nan], nan_ok=True)
    assert (scores.score, scores.coverage) == pytest.approx((5 / 14, 0.4))
    assert scores.rows[:, 1].tolist() == [0, 1, 0, 1, 0]
    assert [bool(explanation.marks) for explanation in scores.explanations] == [0, 1, 0, 1, 0] * explain
    assert {(notice.kind, notice.system, notice.lines) for notice in result.notices} == {
        ("unscored", None, (1, 3, 5)),
        ("odd", "a", (4,)),
        ("odd", "b", (2,)),
    }
