"""Agreement on systems. SPA takes (segments, systems) scores, with every system on every segment."""

import math

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.stats.arrays import Estimator, divide_or_nan
from mtgauge.stats.correlation import compute_pearson
from mtgauge.stats.resampling import draw_swap_masks

SPA_PERMUTATIONS = 1000


def compute_spa(human: FloatArray, metric: FloatArray) -> float:
    """Soft pairwise accuracy (Thompson et al. 2024): 1 minus the mean absolute difference between the
    human and the metric p-value over system pairs. Each p-value is from a one-sided paired permutation
    test, and all tests share 1,000 sets of sign flips."""
    if not len(human) or human.shape[1] < 2:
        return math.nan
    p_values = np.zeros((2, math.comb(human.shape[1], 2)))
    for masks in draw_swap_masks(len(human), SPA_PERMUTATIONS, seed=0):
        # The permuted difference is at least the observed one exactly when the swapped part is not positive.
        for side, scores in enumerate((human, metric)):
            p_values[side] += (_compute_total_differences(masks, scores) <= 0).sum(0) / SPA_PERMUTATIONS
    return float(1 - np.abs(p_values[0] - p_values[1]).mean())


def compute_system_pearson(human: FloatArray, metric: FloatArray) -> FloatArray:
    """Return Pearson's r between system scores: (resamples, systems) to (resamples,)."""
    return compute_pearson(*(_subtract_scores(scores, scores[:, :1]) for scores in (human, metric)))


def compute_system_spearman(human: FloatArray, metric: FloatArray) -> FloatArray:
    """Return Spearman's rho between system scores: (resamples, systems) to (resamples,)."""

    def compute_ranks(scores: FloatArray) -> FloatArray:
        # Wins minus losses is linear in the mean rank.
        return sum((np.sign(_subtract_scores(scores, other[:, None])) for other in scores.T), 0 * scores)

    return compute_pearson(compute_ranks(human), compute_ranks(metric))


def compute_system_accuracy(human: FloatArray, metric: FloatArray) -> FloatArray:
    """Return the fraction of system pairs that the metric orders as people do (Kocmi et al. 2021):
    (resamples, systems) to (resamples,)."""
    first, second = np.triu_indices(human.shape[1], 1)
    human_signs, metric_signs = (
        np.sign(_subtract_scores(scores[:, first], scores[:, second])) for scores in (human, metric)
    )
    agreements = 1 - np.sign(np.abs(human_signs - metric_signs))  # NaN stays NaN, which == would not keep.
    return divide_or_nan(agreements.sum(1), np.full(len(human), float(len(first))))


def _subtract_scores(first: FloatArray, second: FloatArray) -> FloatArray:
    """Equal scores can differ by rounding, which would turn a tie into a preference."""
    return np.where(np.isclose(first, second, rtol=1e-12, atol=1e-14), 0, first - second)


def build_spa_estimator(human: FloatArray, metric: FloatArray) -> Estimator:
    """SPA with each permutation test replaced by its normal limit, which avoids nested resampling."""
    first, second = np.triu_indices(human.shape[1], 1)

    def compute_p_values(counts: FloatArray, scores: FloatArray) -> FloatArray:
        relative = scores - scores[:, :1]
        products = np.array([(relative.T * row) @ relative for row in counts])
        squares = products[:, first, first] + products[:, second, second] - 2 * products[:, first, second]
        z = divide_or_nan(_compute_total_differences(counts, scores), np.sqrt(np.maximum(squares, 0)))
        return np.nan_to_num(_compute_normal_cdf(-z), nan=1.0)

    def estimate_spa(counts: FloatArray) -> FloatArray:
        agreements = 1 - abs(compute_p_values(counts, human) - compute_p_values(counts, metric))
        return divide_or_nan(agreements.sum(1), len(first) * np.sign(counts.sum(1)))

    return estimate_spa


def _compute_total_differences(counts: FloatArray, scores: FloatArray) -> FloatArray:
    """Return the difference in total score for each pair of systems: (resamples, pairs)."""
    first, second = np.triu_indices(scores.shape[1], 1)
    totals = counts @ scores
    differences = totals[:, first] - totals[:, second]
    # Equal totals can differ by rounding, which would turn a tie into a preference.
    return np.where(np.abs(differences) <= 1e-13 * np.abs(scores).sum(0).max(initial=0), 0, differences)


def _compute_normal_cdf(values: FloatArray) -> FloatArray:
    # Interpolated, accurate to 1e-6: NumPy has no erf, and SciPy would add a quarter to the install.
    grid = np.linspace(-8, 8, 4001)
    return np.interp(values, grid, [(1 + math.erf(point / math.sqrt(2))) / 2 for point in grid])
