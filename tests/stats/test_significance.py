import itertools

import numpy as np
import polars as pl
import pytest

from mtgauge.errors import OptionError
from mtgauge.stats import significance
from mtgauge.stats.arrays import encode_labels, sum_by_unit
from mtgauge.stats.ranks import assign_greedy_ranks, assign_separated_ranks
from mtgauge.stats.resampling import Resampling

pytestmark = pytest.mark.filterwarnings("error")

TESTS = ["randomisation", "bootstrap"]


def aggregate_mean(totals):
    return totals[..., 0] / totals[..., 1]


def compute_pair_p_values(scores, test, resamples=199, seed=0):
    """Return the p-values for every pair of the columns of `scores`."""
    totals = np.stack([scores, np.ones_like(scores)], axis=-1)
    observed = scores.mean(0)
    first, second = np.triu_indices(len(observed), 1)
    if test == "bootstrap":
        draws = significance.draw_bootstrap_scores(totals, aggregate_mean, resamples, seed)
        errors = significance.compute_bootstrap_errors(draws, observed, len(scores), seed)
        null = errors[:, second] - errors[:, first]
    else:
        null = significance.draw_permuted_differences(totals, aggregate_mean, resamples, seed)
    return significance.compute_p_values(observed[second] - observed[first], null, len(scores), 1)


@pytest.mark.parametrize("units", [10, 100])
@pytest.mark.parametrize("test", TESTS)
def test_five_percent_of_true_nulls_are_rejected(test, units):
    generator = np.random.default_rng(0)
    p_values = [
        compute_pair_p_values(generator.beta(5, 2, (units, 2)), test, 99, seed)[1][0] for seed in range(700)
    ]
    assert 0.03 <= np.mean(np.array(p_values) <= 0.05) <= 0.07


@pytest.mark.parametrize("test", TESTS)
def test_the_correction_holds_the_whole_family_at_five_percent(test):
    generator = np.random.default_rng(1)
    p_values = np.array(
        [compute_pair_p_values(generator.beta(5, 2, (60, 6)), test, 99, seed) for seed in range(500)]
    )
    uncorrected, corrected = (p_values <= 0.05).any(-1).mean(0)
    assert uncorrected > 0.25
    assert 0.025 <= corrected <= 0.075
    assert (p_values[:, 1] >= p_values[:, 0]).all()


@pytest.mark.parametrize("test", TESTS)
def test_fifteen_systems_can_all_be_separated_by_a_thousand_resamples(test):
    scores = np.random.default_rng(2).normal(np.arange(15), 1, (200, 15))
    assert compute_pair_p_values(scores, test, 1000)[1].max() < 0.01


def test_randomisation_matches_the_exact_permutation_test():
    scores = np.random.default_rng(3).normal([0, 0.6], 1, (12, 2))
    differences = scores[:, 1] - scores[:, 0]
    signs = np.array(list(itertools.product([1, -1], repeat=12)))
    exact = np.mean(np.abs(signs @ differences) >= abs(differences.sum()) - 1e-12)
    assert compute_pair_p_values(scores, "randomisation", 20_000)[0][0] == pytest.approx(exact, abs=0.01)


def test_one_changed_segment_has_p_value_one():
    scores = np.repeat(np.random.default_rng(4).random((500, 1)), 2, axis=1)
    scores[7, 1] += 0.1
    assert compute_pair_p_values(scores, "randomisation")[1][0] == 1


@pytest.mark.parametrize("units", [10, 100])
def test_intervals_cover_the_true_mean(units):
    scores = np.random.default_rng(5).normal(size=(units, 1500))
    draws = significance.draw_bootstrap_scores(
        np.stack([scores, np.ones_like(scores)], -1), aggregate_mean, 1000, 0
    )
    errors = significance.compute_bootstrap_errors(draws, scores.mean(0), units, 0)
    low, high = significance.compute_intervals(draws, errors, scores.mean(0), 0.05).T
    assert 0.93 <= np.mean((low <= 0) & (high >= 0)) <= 0.97


def test_a_rank_ends_only_where_all_above_beat_all_below():
    quality = np.array([1.0, 4, 3, 2, np.nan])
    unclear = [(1, 2), (2, 3)]
    significant = np.array([pair not in unclear for pair in itertools.combinations(range(5), 2)])
    assert assign_separated_ranks(quality, significant).tolist() == [2, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("significant_pairs", "expected"),
    [
        ([], [1, 1, 1, 1]),
        ([(0, 2), (0, 3), (1, 3)], [1, 1, 2, 2]),
        ([(0, 1), (0, 2), (0, 3), (1, 3)], [1, 2, 2, 3]),
        ([(1, 2)], [1, 1, 2, 2]),
    ],
)
def test_greedy_ranks_are_those_of_mt_metrics_eval(significant_pairs, expected):
    is_significant = np.array([pair in significant_pairs for pair in itertools.combinations(range(4), 2)])
    assert assign_greedy_ranks(np.array([4.0, 3, 2, 1]), is_significant).tolist() == expected


@pytest.mark.parametrize(("segment_count", "block_count"), [(5, 5), (100, 12), (1875, 37)])
def test_without_documents_units_are_equal_blocks_of_adjacent_segments(segment_count, block_count):
    units = Resampling().assign_units([None] * segment_count)
    assert set(np.diff(units)) <= {0, 1}
    assert len(np.bincount(units)) == block_count
    assert np.ptp(np.bincount(units)) <= 1


def test_units_are_documents_if_there_are_several():
    assert Resampling().assign_units(["b", "a", "b", "", None, ""]).tolist() == [0, 1, 0, 2, 3, 4]
    assert Resampling().assign_units(["a", "a"]).tolist() == [0, 1]
    assert Resampling(unit="segment").assign_units(["a", "a", "b"]).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "options",
    [{"alpha": 0}, {"alpha": 95}, {"resamples": 10}, {"resamples": 10**9}, {"seed": -1}, {"unit": "x"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        Resampling(**options)


def test_blocks_keep_false_findings_under_eight_percent_on_wmt22(data):
    """Two systems swap whole documents at random, so neither is better."""
    frame = pl.read_parquet(data / "test" / "wmt22-mqm.zh-en.parquet").sort("segment", "system")
    frame = frame.filter(~pl.col("system").str.starts_with("ref"))
    scores = frame["peer:COMET-22"].to_numpy().reshape(frame["segment"].n_unique(), -1)
    documents = encode_labels(frame["doc"].gather_every(scores.shape[1]))
    generator, rates = np.random.default_rng(0), {}
    for unit in ("document", "segment"):
        units = Resampling(unit=unit).assign_units([None] * len(scores))
        rejections = []
        for seed in range(400):
            pair = scores[:, generator.choice(scores.shape[1], 2, replace=False)]
            is_swapped = generator.random(documents.max() + 1)[documents, None] < 0.5
            totals = sum_by_unit(np.where(is_swapped, pair[:, ::-1], pair), units, units.max() + 1)
            rejections.append(compute_pair_p_values(totals, "randomisation", 99, seed)[1][0] <= 0.05)
        rates[unit] = np.mean(rejections)
    assert rates["document"] < 0.08 < rates["segment"]
