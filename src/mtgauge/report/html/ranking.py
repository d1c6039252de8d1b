"""One metric's ranking, with each system's interval and its distribution of segment scores."""

from dataclasses import dataclass

import numpy as np

from mtgauge.metrics.registry import MetricSpec
from mtgauge.report.html.axes import Axis
from mtgauge.significance.results import Comparison, Difference, MultiComparison, Standing

_MAX_BINS = 30


@dataclass(frozen=True, slots=True)
class RankingRow:
    standing: Standing
    test: Difference | None
    """This system minus the ranking's `baseline`."""
    scores: dict[str, float]
    """By metric key."""


@dataclass(frozen=True, slots=True)
class Histograms:
    paths: dict[str, str]
    """By system, an SVG path in a box of `bin_count` by 100."""
    axis: Axis
    bin_count: int


@dataclass(frozen=True, slots=True)
class Ranking:
    rows: list[RankingRow]
    baseline: str
    """The comparison's baseline, or else the best system."""
    has_baseline: bool
    score_axis: Axis
    histograms: Histograms | None
    """None for the average of several language pairs."""


def build_ranking(comparison: Comparison | MultiComparison, metric_spec: MetricSpec) -> Ranking | None:
    """Return the ranking of one test set or by the average of several, or None if the metric has none."""
    if isinstance(comparison, MultiComparison):
        all_standings, differences = comparison.average_standings, comparison.average_comparisons
    else:
        all_standings, differences = comparison.standings, comparison.comparisons
    if not (standings := all_standings.get(metric_spec.key)):
        return None
    baseline = comparison.baseline or standings[0].system
    differences = tuple(test for test in differences if test.metric == metric_spec.key)
    tests = {test.system: test for test in differences if test.baseline == baseline}
    tests |= {test.baseline: test.swap_systems() for test in differences if test.system == baseline}
    rows = {row.system: RankingRow(row, tests.get(row.system), {}) for row in standings}
    for key, others in all_standings.items():
        for standing in others:
            rows[standing.system].scores[key] = standing.score
    # The margin keeps the axis's ends apart from those of the intervals.
    axis = Axis.from_values([(standing.score, *standing.interval) for standing in standings], margin=0.1)
    histograms = _build_histograms(comparison, metric_spec) if isinstance(comparison, Comparison) else None
    return Ranking(list(rows.values()), baseline, bool(comparison.baseline), axis, histograms)


def _build_histograms(comparison: Comparison, metric_spec: MetricSpec) -> Histograms:
    evaluation = comparison.evaluation
    segment_scores = np.array([result.segment_scores for result in evaluation.list_results(metric_spec)])
    # An outlier of an unbounded metric would put every other segment in the first bin.
    axis = Axis.from_values(segment_scores, trim=0.002 if evaluation.line_count > 100 else 0)
    bin_count = int(np.clip(2 * evaluation.line_count**0.5, 8, _MAX_BINS))
    fractions = axis.compute_fraction(segment_scores)
    counts = np.array([np.histogram(row, bin_count, (0, 1))[0] for row in fractions])
    paths = map(_build_bar_path, (100 * counts / counts.max()).tolist())
    return Histograms(dict(zip(evaluation, paths, strict=True)), axis, bin_count)


def _build_bar_path(heights: list[float]) -> str:
    return "".join(f"M{left} 100h.85v-{height:.0f}h-.85z" for left, height in enumerate(heights) if height)
