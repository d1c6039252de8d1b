import itertools
import math
import warnings

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from mtgauge.stats.arrays import compute_point_estimate, encode_labels, to_float_array
from mtgauge.stats.correlation import (
    build_kendall_estimator,
    build_pearson_estimator,
    build_spearman_estimator,
    compute_kendall,
    compute_pearson,
)
from mtgauge.stats.pairs import Pairs, compute_pair_accuracy
from mtgauge.stats.systems import (
    build_spa_estimator,
    compute_spa,
    compute_system_accuracy,
    compute_system_pearson,
)

pytestmark = pytest.mark.filterwarnings("error")

rows = st.lists(st.tuples(st.integers(0, 4), st.integers(-9, 9), st.integers(0, 3)), min_size=2, max_size=30)


def compute_acc_eq(human, metric, segments):
    pairs = Pairs(to_float_array(human), to_float_array(metric), encode_labels(segments), len(segments))
    return compute_point_estimate(pairs.build_acc_eq_estimator(), pairs.segment_count)


def average_segments(*arrays):
    with np.errstate(invalid="ignore"):
        return [array.sum(0, keepdims=True) / len(array) for array in arrays]


def correlate_mean_scores(human, metric):
    return compute_system_pearson(*average_segments(human, metric))[0]


def compare_mean_scores(human, metric):
    return compute_system_accuracy(*average_segments(human, metric))[0]


def approx_exactly(expected):
    return pytest.approx(expected, abs=1e-9, nan_ok=True)


def compute_with_scipy(function, x, y):
    with warnings.catch_warnings(action="ignore"):
        return function(x, y).statistic if len(x) > 1 else math.nan


def list_pair_differences(rows, segment):
    segment_rows = [row for row in rows if row[2] == segment]
    return [(a[0] - b[0], a[1] - b[1]) for a, b in itertools.combinations(segment_rows, 2)]


@given(rows)
def test_correlations_match_scipy(rows):
    human, metric, _ = np.array(rows).T / 10
    assert compute_kendall(human, metric) == approx_exactly(
        compute_with_scipy(scipy.stats.kendalltau, human, metric)
    )
    assert compute_pearson(human, metric) == approx_exactly(
        compute_with_scipy(scipy.stats.pearsonr, human, metric)
    )


@given(rows, st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_unit_counts_are_equivalent_to_repeated_rows(rows, counts):
    human, metric, units = np.array(rows).T
    human, metric, weights = human / 10, metric / 10, np.array([counts], dtype=float)
    copies = [np.repeat(side, np.array(counts)[units]) for side in (human, metric)]
    assert build_kendall_estimator(human, metric, units)(weights) == approx_exactly(
        compute_with_scipy(scipy.stats.kendalltau, *copies)
    )
    assert build_pearson_estimator(human, metric, units, 4)(weights) == approx_exactly(
        compute_with_scipy(scipy.stats.pearsonr, *copies)
    )
    assert build_spearman_estimator(human, metric, units)(weights) == approx_exactly(
        compute_with_scipy(scipy.stats.spearmanr, *copies)
    )


@given(rows)
def test_pair_accuracy_matches_its_definition(rows):
    pairs = [pair for segment in range(4) for pair in list_pair_differences(rows, segment)]
    credits = [0.5 if metric == 0 else float(human * metric > 0) for human, metric in pairs if human]
    assert compute_pair_accuracy(*zip(*rows, strict=True)) == approx_exactly(
        np.mean(credits) if credits else math.nan
    )


@given(rows)
def test_acc_eq_is_the_best_of_all_epsilons(rows):
    segments = [pairs for segment in range(4) if (pairs := list_pair_differences(rows, segment))]

    def compute_accuracy(epsilon):
        return np.mean(
            [np.mean([h == 0 if abs(m) <= epsilon else h * m > 0 for h, m in s]) for s in segments]
        )

    assert compute_acc_eq(*zip(*rows, strict=True)) == approx_exactly(
        max(map(compute_accuracy, range(19))) if segments else math.nan
    )


def test_system_statistics_use_mean_scores():
    human = np.array([[1.0, 2, 3], [1, 2, 5]])
    metric = np.array([[0.1, 0.9, 0.2], [0.1, 0.3, 0.6]])
    assert compare_mean_scores(human, metric) == pytest.approx(2 / 3)
    assert correlate_mean_scores(human, metric) == approx_exactly(
        scipy.stats.pearsonr([1, 2, 4], [0.1, 0.6, 0.4]).statistic
    )


def test_rounding_does_not_break_a_tie_between_systems():
    assert compare_mean_scores(np.array([[0.1, 0.3], [0.2, 0.0]]), np.ones((2, 2))) == 1


def test_spa_matches_exact_permutation_tests_and_its_normal_limit():
    generator = np.random.default_rng(1)
    human = generator.normal(size=(12, 4)) + np.arange(4) / 4
    metric = human + generator.normal(size=(12, 4))
    signs = np.array(list(itertools.product([1, -1], repeat=12)))

    def compute_p_values(scores):
        differences = [a - b for a, b in itertools.combinations(scores.T, 2)]
        return np.array(
            [np.mean(signs @ difference >= difference.sum() - 1e-12) for difference in differences]
        )

    exact = 1 - np.abs(compute_p_values(human) - compute_p_values(metric)).mean()
    assert compute_spa(human, metric) == pytest.approx(exact, abs=0.015)
    assert build_spa_estimator(human, metric)(np.ones((1, 12))) == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize("shape", [(0, 3), (5, 1), (0, 0)])
@pytest.mark.parametrize("statistic", [correlate_mean_scores, compare_mean_scores, compute_spa])
def test_system_statistics_need_two_systems_and_a_segment(statistic, shape):
    assert math.isnan(statistic(np.ones(shape), np.ones(shape)))


def test_no_rows_give_no_statistic():
    assert np.isnan(
        [
            compute_kendall([], []),
            compute_pearson(to_float_array([]), to_float_array([])),
            compute_pair_accuracy([], [], []),
            compute_acc_eq([], [], []),
        ]
    ).all()
