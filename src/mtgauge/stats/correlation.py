"""Correlations over pooled rows. In the estimators, `units` holds each row's unit index."""

import numpy as np
from numpy.typing import ArrayLike

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.stats.arrays import (
    Estimator,
    compute_point_estimate,
    divide_or_nan,
    encode_labels,
    estimate_nan,
    find_run_starts,
    sum_by_unit,
    to_float_array,
)


def compute_kendall(human: ArrayLike, metric: ArrayLike) -> float:
    """Return Kendall's tau-b: concordant minus discordant pairs, over the geometric mean of each side's
    untied pairs. NaN if either side is constant."""
    x, y = to_float_array(human), to_float_array(metric)
    return compute_point_estimate(build_kendall_estimator(x, y, np.zeros(len(x), dtype=np.intp)), 1)


def compute_pearson(x: FloatArray, y: FloatArray) -> FloatArray:
    """Return Pearson's r along the last axis."""
    if x.shape[-1] < 2:
        return np.full(x.shape[:-1], np.nan)
    x, y = _subtract_mean(x), _subtract_mean(y)
    return np.clip(divide_or_nan((x * y).sum(-1), np.sqrt((x * x).sum(-1) * (y * y).sum(-1))), -1, 1)


def build_pearson_estimator(x: FloatArray, y: FloatArray, units: IndexArray, unit_count: int) -> Estimator:
    if len(x) < 2:
        return estimate_nan
    x, y = _subtract_mean(x), _subtract_mean(y)
    moments = sum_by_unit(np.column_stack([np.ones(len(x)), x, y, x * x, y * y, x * y]), units, unit_count)

    def estimate_pearson(counts: FloatArray) -> FloatArray:
        n, sx, sy, sxx, syy, sxy = (counts @ moments).T
        variance_x, variance_y = n * sxx - sx * sx, n * syy - sy * sy
        # A resample that is constant leaves rounding error here, not zero.
        has_variance = (variance_x > 1e-12 * n * sxx) & (variance_y > 1e-12 * n * syy)
        scale = np.sqrt(np.where(has_variance, variance_x * variance_y, 0))
        return np.clip(divide_or_nan(n * sxy - sx * sy, scale), -1, 1)

    return estimate_pearson


def build_spearman_estimator(x: FloatArray, y: FloatArray, units: IndexArray) -> Estimator:
    """Pearson's r of the ranks, where equal values share their mean rank. Each resample is ranked anew."""
    if len(x) < 2 or np.isnan(x).any() or np.isnan(y).any():
        return estimate_nan
    dense_ranks = encode_labels(x), encode_labels(y)

    def compute_centred_ranks(ranks: IndexArray, weights: FloatArray) -> FloatArray:
        totals = np.bincount(ranks, weights)
        return (np.cumsum(totals) - (totals + totals.sum()) / 2)[ranks]

    def compute_rho_terms(counts: FloatArray) -> tuple[float, float]:
        weights = counts[units]
        first, second = (compute_centred_ranks(ranks, weights) for ranks in dense_ranks)
        return weights @ (first * second), np.sqrt((weights @ first**2) * (weights @ second**2))

    return lambda counts: divide_or_nan(*np.array([compute_rho_terms(row) for row in counts]).T)


def build_kendall_estimator(x: FloatArray, y: FloatArray, units: IndexArray) -> Estimator:
    """All sorting is done once, so a resample costs a few passes over the rows per bit of a rank."""
    if len(x) < 2 or np.isnan(x).any() or np.isnan(y).any():
        return estimate_nan
    coarse, fine = sorted((encode_labels(x), encode_labels(y)), key=np.max)
    order = np.lexsort((coarse, fine))
    coarse, fine, units = coarse[order], fine[order], units[order]
    by_coarse = np.argsort(coarse, kind="stable")
    coarse_units, coarse_runs = units[by_coarse], find_run_starts(coarse[by_coarse])
    fine_runs, joint_runs = find_run_starts(fine), find_run_starts(fine, coarse)
    levels = [_find_inversions_at_bit(coarse, units, bit) for bit in range(int(coarse.max()).bit_length())]

    def count_tied_pairs(weights: FloatArray, runs: IndexArray) -> float:
        totals = np.add.reduceat(weights, runs)
        return float(totals @ totals)

    def compute_tau_terms(counts: FloatArray) -> tuple[float, float]:
        # These count ordered pairs, each row with itself too, so two copies of a row are simply tied.
        weights = counts[units]
        pairs = weights.sum() ** 2
        tied_fine = count_tied_pairs(weights, fine_runs)
        tied_coarse = count_tied_pairs(counts[coarse_units], coarse_runs)
        discordant = 0.0
        for high, low, first, last in levels:
            cumulative = np.concatenate([[0.0], np.cumsum(counts[high])])
            discordant += 2 * counts[low] @ (cumulative[last] - cumulative[first])
        untied = pairs - tied_fine - tied_coarse + count_tied_pairs(weights, joint_runs)
        return untied - 2 * discordant, np.sqrt((pairs - tied_fine) * (pairs - tied_coarse))

    return lambda counts: divide_or_nan(*np.array([compute_tau_terms(row) for row in counts]).T)


def _find_inversions_at_bit(ranks: IndexArray, units: IndexArray, bit: int) -> tuple[IndexArray, ...]:
    """Return the inversions between ranks that first differ at `bit`: the units of the rows with the bit set,
    those of the rows without, and for each of the latter the slice of the former that precedes it."""
    order = np.argsort(ranks >> (bit + 1), kind="stable")
    prefix, is_high = ranks[order] >> (bit + 1), (ranks[order] >> bit) & 1 == 1
    first = np.searchsorted(prefix[is_high], prefix[~is_high])
    return units[order[is_high]], units[order[~is_high]], first, np.cumsum(is_high)[~is_high]


def _subtract_mean(values: FloatArray) -> FloatArray:
    # Shifting by a value first makes a constant exactly zero, which its rounded mean would not.
    shifted = values - values[..., :1]
    return shifted - shifted.mean(-1, keepdims=True)
