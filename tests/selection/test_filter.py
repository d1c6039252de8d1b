import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mtgauge
from mtgauge.metrics.base import MeanMetric, NoOptions
from mtgauge.metrics.registry import MetricSpec
from mtgauge.selection.filter import run
from mtgauge.selection.filter.threshold import find_threshold

SOURCE = "The library opens at nine in the morning."
TARGET = "पुस्तकालय सुबह नौ बजे खुलता है।"


class LastDigit(MeanMetric):
    """Scores a tenth of the target's last digit, or 1. It raises once it has scored `row_limit` rows."""

    required_inputs = ("sources",)
    row_count, row_limit = 0, math.inf

    def find_unscorable_rows(self, segments):
        return {index: "it is a question" for index, text in enumerate(segments.sources) if "?" in text}

    def compute_scores(self, segments):
        if self.row_count >= self.row_limit:
            raise KeyboardInterrupt
        self.row_count += len(segments)
        return np.array([int(text[-1]) / 10 if text[-1].isdigit() else 1 for text in segments.hypotheses])


@pytest.fixture
def scorer(monkeypatch, tmp_path):
    monkeypatch.setenv("MTGAUGE_CACHE", str(tmp_path))
    return MetricSpec("digit", "digit", LastDigit(NoOptions()), {})


def build_pairs(digits):
    return ((f"one {index}", f"eins {digit}") for index, digit in enumerate(digits))


def list_reasons(pairs, **options):
    return [result.reason for result in mtgauge.filter(pairs, **options)]


@pytest.mark.parametrize(
    ("source", "target", "expected_reason"),
    [
        (SOURCE, TARGET, None),
        (SOURCE, " \u200b", "empty"),
        (None, TARGET, "empty"),
        (SOURCE, "12 ...", "junk"),
        (SOURCE, SOURCE.upper().rstrip("."), "untranslated"),
        (SOURCE, "Die Bibliothek öffnet um neun Uhr.", "language"),
        (SOURCE, "ग्रंथालय सकाळी नऊ वाजता उघडते आणि संध्याकाळी बंद होते.", "language"),
        ("Die Bibliothek öffnet jeden Morgen um neun Uhr.", TARGET, "language"),
        (SOURCE * 4, TARGET, "length"),
        (SOURCE, TARGET * 4000, "too-long"),
        (SOURCE, TARGET + "\udc80", "encoding"),
        (SOURCE, 3.5, "malformed"),
        ("When does the library open?", TARGET, "unscorable"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_pair_that_fails_a_check_is_not_scored(scorer, source, target, expected_reason):
    assert list_reasons([(source, target)], lang="en-hi", keep="100%", metric=scorer) == [expected_reason]
    assert scorer.metric.row_count == (expected_reason is None)


def test_a_skipped_check_drops_nothing(scorer):
    pairs = [(SOURCE, SOURCE), (SOURCE * 4, TARGET)]
    skipped = ["untranslated", "language", "length"]
    assert list_reasons(pairs, lang="en-hi", min_score=0, metric=scorer, skip_checks=skipped) == [None, None]


@pytest.mark.parametrize(
    ("keep", "expected"), [("50%", [1, 2, 3]), (0.34, [1, 3]), ("0%", []), (1.0, range(6))]
)
def test_the_best_fraction_is_kept_and_earlier_rows_win_ties(scorer, monkeypatch, keep, expected):
    monkeypatch.setattr(run, "_CHUNK_ROWS", 2)
    results = list(mtgauge.filter(build_pairs("175955"), keep=keep, metric=scorer))
    assert [result.score for result in results] == [0.1, 0.7, 0.5, 0.9, 0.5, 0.5]
    assert [result.index for result in results if result.is_kept] == list(expected)


def test_the_fraction_counts_failed_rows_but_not_blank_ones(scorer):
    pairs = [*build_pairs("123"), ("one", ""), ("", ""), ("", "")]
    assert list_reasons(pairs, keep="50%", metric=scorer) == ["score", None, None, *["empty"] * 3]


def test_a_minimum_score_is_inclusive_and_reads_lazily(scorer, monkeypatch):
    monkeypatch.setattr(run, "_CHUNK_ROWS", 4)
    results = mtgauge.filter(build_pairs(itertools.cycle("456")), min_score=0.5, metric=scorer)
    assert [result.reason for result in itertools.islice(results, 3)] == ["score", None, None]


@given(st.lists(st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 0.5]), min_size=1), st.data())
def test_the_threshold_agrees_with_sorting(scores, data):
    keep_count = data.draw(st.integers(1, len(scores)))
    kept = sorted(scores, reverse=True)[:keep_count]
    threshold = find_threshold(np.array_split(np.array(scores), 3), keep_count)
    assert (threshold.score, threshold.tie_count) == (kept[-1], kept.count(kept[-1]))


def test_an_interrupted_run_resumes_to_the_same_results(scorer, monkeypatch, tmp_path):
    monkeypatch.setattr(run, "_CHUNK_ROWS", 200)
    pairs = [*build_pairs("0123456789" * 20), ("one", "one"), *build_pairs("9876543210" * 40)]
    expected = list(mtgauge.filter(pairs, keep="33%", metric=scorer))
    scorer.metric.row_count, scorer.metric.row_limit = 0, 300
    with pytest.raises(KeyboardInterrupt):
        list(mtgauge.filter(pairs, keep="33%", metric=scorer))
    resumed_scorer = replace(scorer, metric=LastDigit(NoOptions()))
    assert list(mtgauge.filter(pairs, keep="33%", metric=resumed_scorer)) == expected
    assert resumed_scorer.metric.row_count == 600 - 399
    assert not list(tmp_path.glob("resume/*"))


def test_exchanged_sides_are_refused(scorer):
    with pytest.raises(mtgauge.InputError, match="seem to be exchanged"):
        list_reasons([(TARGET, SOURCE)] * 3, lang="en-hi", keep="50%", metric=scorer)


def test_dropping_most_rows_is_reported(scorer, caplog):
    assert list_reasons([(SOURCE, TARGET)] * 3, lang="en-ta", keep="50%", metric=scorer) == ["language"] * 3
    assert "3 of the first 3 rows are dropped as 'language'" in caplog.text
    assert "only 0 rows pass the checks" in caplog.text
    list_reasons(build_pairs("119"), min_score=0.5, metric=scorer)
    assert "most rows score below 0.5" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give either"),
        ({"keep": "5%", "min_score": 0.5}, "give either"),
        ({"keep": 80}, "such as 80%"),
        ({"keep": "1"}, "such as 80%"),
        ({"keep": "101%"}, "such as 80%"),
        ({"min_score": math.nan}, "Give a number"),
        ({"min_score": 80}, "would drop every row"),
        ({"keep": "5%", "metric": "bleu"}, "needs no reference"),
        ({"keep": "5%", "metric": "mre,bitext"}, "one metric"),
        ({"keep": "5%", "skip_checks": "language"}, "Give a list"),
    ],
)
def test_bad_options_are_refused_at_the_call(options, message):
    with pytest.raises(mtgauge.OptionError, match=message):
        mtgauge.filter([], **options)


def test_two_lists_in_place_of_pairs_are_refused(scorer):
    with pytest.raises(mtgauge.InputError, match=r"pairs\[0\] is str"):
        list_reasons([SOURCE, TARGET], keep="50%", metric=scorer)
