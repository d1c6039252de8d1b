"""The function types and small array operations that the statistics share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mtgauge.data.arrays import FloatArray, IndexArray

Aggregate = Callable[[FloatArray], FloatArray]
"""Scores from summed statistics: (..., k) to (...)."""

Estimator = Callable[[FloatArray], FloatArray]
"""A statistic of fixed data as a function of how often each unit is counted: (resamples, units) to
(resamples,). A row of ones gives the statistic itself, and a row of bootstrap counts a resample's."""


def to_float_array(values: ArrayLike) -> FloatArray:
    return np.asarray(values, dtype=np.float64)


def encode_labels(labels: ArrayLike) -> IndexArray:
    """Return each label's rank among the distinct labels, from 0."""
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def find_run_starts(*columns: NDArray[Any]) -> IndexArray:
    """Return the index at which each run of equal rows begins."""
    starts = np.ones(len(columns[0]), dtype=bool)
    starts[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.flatnonzero(starts)


def sum_by_unit(rows: FloatArray, units: IndexArray, unit_count: int) -> FloatArray:
    """Sum rows within their units: (rows, k) to (unit_count, k)."""
    sums = [np.bincount(units, column, minlength=unit_count) for column in rows.T]
    return to_float_array(np.column_stack(sums))


def divide_or_nan(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    """Return the quotient where `denominator` is positive, and NaN elsewhere."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def estimate_nan(counts: FloatArray) -> FloatArray:
    return np.full(len(counts), np.nan)


def compute_point_estimate(estimator: Estimator, unit_count: int) -> float:
    """Return the statistic with every unit counted once."""
    return float(estimator(np.ones((1, unit_count)))[0])
