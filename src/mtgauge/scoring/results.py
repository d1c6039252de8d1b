"""The result types of scoring."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mtgauge.data.arrays import FloatArray, IndexArray
from mtgauge.data.marks import Explanation
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig
from mtgauge.data.test_set import TestSet
from mtgauge.metrics.registry import MetricSpec
from mtgauge.stats.arrays import sum_by_unit


@dataclass(frozen=True, eq=False)
class MetricResult:
    """One metric's scores for one system."""

    score: float
    signature: str
    coverage: float
    """The fraction of lines that the metric could score. They are the same lines for every system."""
    equivalent: str | None = field(repr=False)
    """Another tool's signature for the same score."""
    segment_scores: FloatArray = field(repr=False)
    """One per line, NaN where unscored; empty if the run kept only totals."""
    rows: FloatArray = field(repr=False)
    """The additive statistics, shape (lines, k), zero where unscored; empty unless the run kept rows."""
    explanations: Sequence[Explanation] = field(repr=False)
    """One per line if requested and the metric marks words; otherwise empty."""

    @cached_property
    def segments(self) -> list[float]:
        return self.segment_scores.tolist()


@dataclass(frozen=True, eq=False)
class SystemResult(Mapping[str, MetricResult]):
    """One system's results, keyed by the metric as the user typed it."""

    name: str
    metrics: Mapping[str, MetricResult]
    notices: tuple[Notice, ...] = ()
    """The notices about this system and about the whole test set."""

    def __getitem__(self, key: str) -> MetricResult:
        return self.metrics[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)


@dataclass(frozen=True, eq=False)
class Evaluation(Mapping[str, SystemResult]):
    """Several systems scored on the same lines, keyed by system name."""

    systems: tuple[SystemResult, ...]
    metrics: tuple[MetricSpec, ...] = field(repr=False)
    """The metrics that scored at least one line."""
    config: ScoringConfig
    line_count: int
    notices: tuple[Notice, ...]
    test_set: TestSet | None = field(repr=False)
    """The texts and their labels; None if they were streamed."""

    def __getitem__(self, name: str) -> SystemResult:
        return {system.name: system for system in self.systems}[name]

    def __iter__(self) -> Iterator[str]:
        return (system.name for system in self.systems)

    def __len__(self) -> int:
        return len(self.systems)

    def list_results(self, metric_spec: MetricSpec) -> list[MetricResult]:
        """Return each system's result for one metric."""
        return [system[metric_spec.key] for system in self.systems]

    def score_groups(self, metric_spec: MetricSpec, groups: IndexArray, group_count: int) -> FloatArray:
        """Return the scores of groups of lines, (groups, systems), with NaN where no line was scored.

        `groups` has each line's group index. The run must have kept rows.
        """
        results = self.list_results(metric_spec)
        totals = np.stack([sum_by_unit(result.rows, groups, group_count) for result in results], axis=1)
        has_lines = np.bincount(groups[np.isfinite(results[0].segment_scores)], minlength=group_count) > 0
        scores = np.full(totals.shape[:2], np.nan)
        scores[has_lines] = metric_spec.metric.aggregate_statistics(totals[has_lines])
        return scores
