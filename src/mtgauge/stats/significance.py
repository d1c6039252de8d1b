"""Intervals and p-values from resampled statistics. Draws are (resamples, statistics)."""

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.stats.arrays import Aggregate
from mtgauge.stats.resampling import draw_bootstrap_counts, draw_swap_masks

_RELATIVE_TOLERANCE = 1e-11


def draw_bootstrap_scores(totals: FloatArray, aggregate: Aggregate, resamples: int, seed: int) -> FloatArray:
    """Return every system's score on the same resamples of units. `totals` is (units, systems, k)."""
    batches = draw_bootstrap_counts(len(totals), resamples, seed)
    return np.concatenate([aggregate(np.tensordot(counts, totals, 1)) for counts in batches])


def draw_permuted_differences(
    totals: FloatArray, aggregate: Aggregate, resamples: int, seed: int
) -> FloatArray:
    """Return, for each system pair in `triu_indices` order, the second's score minus the first's after
    they swap a random half of their units. `totals` is (units, systems, k)."""
    batches = draw_swap_masks(len(totals), resamples, seed)
    return np.concatenate([compute_swapped_differences(totals, aggregate, masks) for masks in batches])


def compute_swapped_differences(totals: FloatArray, aggregate: Aggregate, masks: FloatArray) -> FloatArray:
    """`masks` is (resamples, units), with 1 where the two systems swap a unit."""
    swapped = np.tensordot(masks, totals, 1)  # (resamples, systems, k)
    unswapped = totals.sum(0) - swapped
    differences = [
        aggregate(unswapped[:, first + 1 :] + swapped[:, first, None])
        - aggregate(unswapped[:, first, None] + swapped[:, first + 1 :])
        for first in range(totals.shape[1] - 1)
    ]
    return np.concatenate(differences, axis=1)


def compute_minimum_p_value(unit_count: int) -> float:
    """Of the 2 ** unit_count ways to swap units, at least two give the observed absolute difference."""
    return 2.0 ** (1 - unit_count)


def compute_bootstrap_errors(
    draws: FloatArray, observed: FloatArray, unit_count: int, seed: int
) -> FloatArray:
    """Return `draws - observed`, scaled by the random factor that turns a normal into Student's t.

    A bootstrap of few units underestimates the variance: with 10 it would reject a tenth of true nulls at
    the 5% level. The scale tends to 1 as units grow.
    """
    if unit_count < 2:
        return np.full_like(draws, np.nan)
    scale = np.sqrt(unit_count / np.random.default_rng([seed, 1]).chisquare(unit_count - 1, len(draws)))
    return (draws - observed) * scale[:, None]


def compute_intervals(
    draws: FloatArray, errors: FloatArray, observed: FloatArray, alpha: float
) -> FloatArray:
    """Return percentile intervals, (statistics, 2), clipped to the range of `draws`."""
    bounds = np.full((len(observed), 2), np.nan)
    for column, value in enumerate(observed):
        if (is_defined := np.isfinite(errors[:, column])).any():
            low, high = value + np.quantile(errors[is_defined, column], [alpha / 2, 1 - alpha / 2])
            sampled = draws[is_defined, column]
            bounds[column] = min(value, max(low, sampled.min())), max(value, min(high, sampled.max()))
    return bounds


def compute_p_values(
    observed: FloatArray, null: FloatArray, unit_count: int, magnitude: float
) -> tuple[FloatArray, FloatArray]:
    """Return two-sided p-values of `observed` differences against `null`: uncorrected, and corrected for
    the family by the step-down maximum of Romano and Wolf (2005).

    Holm's correction would multiply the smallest possible p-value, 1 / (resamples + 1), by the number
    of pairs, and so could never separate 15 systems with 1,000 resamples.
    `magnitude` is the scale of the scores, which sets the tolerance for ties.
    """
    tolerance = _RELATIVE_TOLERANCE * magnitude
    is_defined = np.isfinite(null)
    magnitudes = np.where(is_defined & (np.abs(null) > tolerance), np.abs(null), 0)
    deviations = np.sqrt((magnitudes**2).mean(0))
    deviations[deviations == 0] = tolerance or 1
    # A resample with no value counts as extreme, so that it can only raise a p-value.
    extremes = np.where(is_defined, magnitudes / deviations, np.inf)
    threshold = (np.abs(observed) - tolerance) / deviations
    testable = np.flatnonzero(np.isfinite(observed))
    order = testable[np.argsort(threshold[testable])]

    def compute_tail_fraction(draws: FloatArray) -> FloatArray:
        fractions = (1 + (draws >= threshold[order]).sum(0)) / (len(null) + 1)
        return np.maximum(fractions, compute_minimum_p_value(unit_count))

    uncorrected, corrected = np.full((2, len(observed)), np.nan)
    uncorrected[order] = compute_tail_fraction(extremes[:, order])
    step_down = compute_tail_fraction(np.maximum.accumulate(extremes[:, order], 1))
    corrected[order[::-1]] = np.maximum.accumulate(step_down[::-1])
    return uncorrected, corrected
