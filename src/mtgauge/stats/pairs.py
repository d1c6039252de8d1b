"""Agreement on the order of translations of one source. `segments` labels each row's source."""

import numpy as np
from numpy.typing import ArrayLike

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.stats.arrays import (
    Estimator,
    compute_point_estimate,
    divide_or_nan,
    encode_labels,
    find_run_starts,
    to_float_array,
)


def compute_pair_accuracy(human: ArrayLike, metric: ArrayLike, segments: ArrayLike) -> float:
    """Return the fraction of same-source pairs, untied by people, that the metric orders as they did.
    A metric tie counts half. NaN if there is no such pair."""
    labels = encode_labels(segments)
    pairs = Pairs(to_float_array(human), to_float_array(metric), labels, len(labels))
    return compute_point_estimate(pairs.build_accuracy_estimator(), len(labels))


def _list_same_source_pairs(segments: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return the row indices of every pair of rows that share a segment, each pair once."""
    order = np.argsort(segments, kind="stable")
    later_counts = np.searchsorted(segments[order], segments[order], side="right") - np.arange(len(order)) - 1
    first = np.repeat(np.arange(len(order)), later_counts)
    step = np.arange(len(first)) - np.repeat(np.cumsum(later_counts) - later_counts, later_counts) + 1
    return order[first], order[first + step]


class Pairs:
    """Score differences between translations of one source. The estimators' units are segments."""

    def __init__(
        self, human: FloatArray, metric: FloatArray, segments: IndexArray, segment_count: int
    ) -> None:
        first, second = _list_same_source_pairs(segments)
        self.human, self.metric = human[first] - human[second], metric[first] - metric[second]
        self.segments, self.segment_count = segments[first], segment_count

    def build_accuracy_estimator(self, tie_credit: float = 0.5) -> Estimator:
        """`tie_credit` is what a pair earns if people ranked it and the metric ties it."""
        is_ranked, is_concordant = self.human != 0, np.sign(self.human) * np.sign(self.metric) > 0
        credit = self._sum_by_segment(is_concordant + tie_credit * (is_ranked & (self.metric == 0)))
        credit += self._sum_by_segment(0 * self.metric)  # A NaN score makes the result NaN.
        total = self._sum_by_segment(is_ranked)
        return lambda counts: divide_or_nan(counts @ credit, counts @ total)

    def build_acc_eq_estimator(self) -> Estimator:
        """`acc_eq` (Deutsch et al. 2023): within each source, the fraction of pairs that metric and people
        order alike or both tie, averaged over sources. The metric ties within one epsilon, which is
        chosen to maximise the result on all the data and fixed in every resample."""
        sizes = self._sum_by_segment(np.ones(len(self.segments)))
        weight, differences = 1 / sizes[self.segments], np.abs(self.metric)
        concordant, tied = np.sign(self.human) * np.sign(self.metric) > 0, self.human == 0
        epsilon = _find_best_epsilon(differences, weight * (tied.astype(float) - concordant))
        accuracies = self._sum_by_segment(weight * np.where(differences <= epsilon, tied, concordant))
        return lambda counts: divide_or_nan(counts @ accuracies, counts @ np.sign(sizes))

    def _sum_by_segment(self, values: ArrayLike) -> FloatArray:
        return to_float_array(np.bincount(self.segments, to_float_array(values), self.segment_count))


def _find_best_epsilon(differences: FloatArray, gains: FloatArray) -> float:
    """Return the threshold, 0 or one of `differences`, that maximises the sum of the gains up to it."""
    order = np.argsort(differences)
    differences, gains = np.append(0.0, differences[order]), np.append(0.0, gains[order])
    runs = find_run_starts(differences)
    return float(differences[runs[np.cumsum(np.add.reduceat(gains, runs)).argmax()]])
