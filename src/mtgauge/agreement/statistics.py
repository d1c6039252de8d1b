"""Every agreement statistic of one metric's scores, and its values on resamples."""

from functools import cached_property

import numpy as np

from mtgauge.agreement.judgement_set import JudgementSet
from mtgauge.agreement.row_scores import RowScores
from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.stats import systems
from mtgauge.stats.arrays import Estimator, compute_point_estimate, divide_or_nan, estimate_nan, sum_by_unit
from mtgauge.stats.correlation import (
    build_kendall_estimator,
    build_pearson_estimator,
    build_spearman_estimator,
)
from mtgauge.stats.pairs import Pairs

MAX_PAIRS = 30_000_000
"""Of translations of one source. WMT's largest sets have about 200,000."""
MAX_SYSTEMS = 500


def find_exceeded_limit(rows: JudgementSet) -> str | None:
    sizes = np.bincount(rows.segments)
    if (pair_count := int(sizes @ (sizes - 1)) // 2) > MAX_PAIRS:
        return f"{pair_count:,} pairs of translations share a segment, and the limit is {MAX_PAIRS:,}"
    if (system_count := len(np.unique(rows.systems))) > MAX_SYSTEMS:
        return f"there are {system_count:,} systems, and the limit is {MAX_SYSTEMS}"
    return None


class Statistics:
    """The estimators' units are segments. Rows that `column` did not score are left out."""

    def __init__(self, rows: JudgementSet, column: RowScores) -> None:
        self._rows = rows if column.is_scored.all() else rows.select_rows(column.is_scored)
        self._columns = self._rows.human_scores, column.select_rows(column.is_scored)
        self._human, self._metric = (scores.sign * scores.values for scores in self._columns)
        self._segment_count = len(rows.segment_documents)

    def compute_value(self, name: str) -> float:
        if name == "spa":
            return systems.compute_spa(*self._shared_scores)
        return compute_point_estimate(self.build_estimator(name), self._segment_count)

    def build_estimator(self, name: str) -> Estimator:
        if not len(self._metric):
            return estimate_nan
        rows = self._human, self._metric, self._rows.segments
        match name:
            case "kendall":
                return build_kendall_estimator(*rows)
            case "pearson":
                return build_pearson_estimator(*rows, self._segment_count)
            case "spearman":
                return build_spearman_estimator(*rows)
            case "acc_eq":
                return self._pairs.build_acc_eq_estimator()
            case "pair_accuracy":
                return self._pairs.build_accuracy_estimator()
            case "accuracy":
                return self._pairs.build_accuracy_estimator(tie_credit=0)
            case "span_precision":
                return self._build_span_estimator(marked_weight=1)
            case "span_recall":
                return self._build_span_estimator(marked_weight=0)
            case "span_f1":
                return self._build_span_estimator(marked_weight=0.5)
            case "document_spearman":
                return build_spearman_estimator(*self._documents)
            case "system_spearman":
                return lambda counts: systems.compute_system_spearman(*self._score_systems(counts))
            case "document_kendall":
                return build_kendall_estimator(*self._documents)
            case "document_pearson":
                return build_pearson_estimator(*self._documents, self._segment_count)
            case "system_pearson":
                return lambda counts: systems.compute_system_pearson(*self._score_systems(counts))
            case "system_accuracy":
                return lambda counts: systems.compute_system_accuracy(*self._score_systems(counts))
        estimate_spa = systems.build_spa_estimator(*self._shared_scores)
        return lambda counts: estimate_spa(counts[:, self._shared_segments])

    def _build_span_estimator(self, marked_weight: float) -> Estimator:
        """The correctly marked words, over a weighted mean of the marked and the erroneous words."""
        if (word_counts := self._columns[1].word_counts) is None:
            return estimate_nan
        correct, marked, erroneous = sum_by_unit(word_counts, self._rows.segments, self._segment_count).T
        total = marked_weight * marked + (1 - marked_weight) * erroneous
        return lambda counts: divide_or_nan(counts @ correct, counts @ total)

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(self._human, self._metric, self._rows.segments, self._segment_count)

    @cached_property
    def _documents(self) -> tuple[FloatArray, FloatArray, IndexArray]:
        """A document is resampled as often as its first segment, which is exact when it is the unit."""
        first_rows = self._rows.sum_by_level("document", self._human[:, None]).first_rows
        # Means of equal scores can differ by rounding, and Kendall's tau must treat them as tied.
        human, metric = (
            scores.sign * self._rows.compute_level_scores("document", scores).astype(np.float32).astype(float)
            for scores in self._columns
        )
        return human, metric, self._rows.segments[first_rows]

    @cached_property
    def _shared_segments(self) -> IndexArray:
        return np.unique(self._rows.segments[self._rows.find_shared_rows()])

    @cached_property
    def _shared_scores(self) -> tuple[FloatArray, FloatArray]:
        """The human and the metric's scores, each (shared segments, systems)."""
        scores = self._arrange_shared(np.column_stack([self._human, self._metric]))
        return scores[..., 0], scores[..., 1]

    @cached_property
    def _shared_statistics(self) -> list[FloatArray]:
        return [self._arrange_shared(column.statistics) for column in self._columns]

    def _arrange_shared(self, values: FloatArray) -> FloatArray:
        """Reshape (rows, k) to (shared segments, systems, k)."""
        first_rows, _, means = self._rows.sum_by_level("sentence", values)
        shape = len(np.unique(self._rows.systems)), len(self._shared_segments), values.shape[1]
        is_shared = self._rows.find_shared_rows()[first_rows]
        return np.ascontiguousarray(means[is_shared].reshape(shape).swapaxes(0, 1))

    def _score_systems(self, counts: FloatArray) -> list[FloatArray]:
        """Return the human and the metric's system scores, each (resamples, systems)."""
        counts = counts[:, self._shared_segments]
        # A resample may hold no shared segment. Its human scores are then NaN, and so is the statistic.
        with np.errstate(invalid="ignore", divide="ignore"):
            return [
                column.sign * column.aggregate_statistics(np.tensordot(counts, statistics, 1))
                for column, statistics in zip(self._columns, self._shared_statistics, strict=True)
            ]
