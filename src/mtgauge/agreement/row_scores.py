"""One metric's or column's scores of judged rows."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from mtgauge.data.arrays import BoolArray, FloatArray
from mtgauge.stats.arrays import Aggregate, divide_or_nan

Aggregation = Literal["corpus", "mean"]
"""A document's or system's score: the metric's own on those segments, or the mean of its segment scores."""


@dataclass(frozen=True, slots=True)
class RowScores:
    values: FloatArray
    """One per row, on the scorer's own scale; NaN where there is none."""
    sign: int
    """-1 where lower is better."""
    statistics: FloatArray
    """(rows, k), additive."""
    aggregate_statistics: Aggregate
    word_counts: FloatArray | None = None
    """From `span_counts.count_words`, if the metric's marks were compared with error spans."""

    @classmethod
    def from_values(cls, values: FloatArray, sign: int) -> RowScores:
        """Build scores that are aggregated by their mean."""
        statistics = np.column_stack([values, np.ones(len(values))])
        return cls(values, sign, statistics, lambda totals: divide_or_nan(totals[..., 0], totals[..., 1]))

    @property
    def is_scored(self) -> BoolArray:
        return np.isfinite(self.values)

    def select_rows(self, rows: Any) -> RowScores:
        """`rows` is a mask or indices."""
        word_counts = None if self.word_counts is None else self.word_counts[rows]
        return replace(
            self, values=self.values[rows], statistics=self.statistics[rows], word_counts=word_counts
        )

    def restrict_to(self, mask: BoolArray) -> RowScores:
        """Return a copy in which the rows outside `mask` are unscored."""
        return replace(self, values=np.where(mask, self.values, np.nan))

    def compute_total_score(self) -> float:
        rows = self.statistics[self.is_scored]
        return float(self.aggregate_statistics(rows.sum(axis=0, keepdims=True))[0]) if len(rows) else np.nan


def find_common_rows(columns: tuple[RowScores, ...]) -> BoolArray:
    """Return the mask of the rows that every column scored, ignoring columns that scored none."""
    is_scored = np.array([column.is_scored for column in columns])
    return is_scored[is_scored.any(axis=1)].all(axis=0)
